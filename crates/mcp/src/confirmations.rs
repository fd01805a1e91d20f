//! Carries the gate's questions to the MCP request that caused them.

use menshen::{Answer, Consent, Question};
use tokio::sync::{mpsc, oneshot};

/// A question, and where its answer goes. Dropping it means that nobody answered.
pub(crate) struct Asked {
    pub(crate) question: Question,
    pub(crate) answer: oneshot::Sender<Answer>,
}

/// The client's user. They can be asked only during a request of theirs.
pub(crate) struct ClientUser(pub(crate) Option<mpsc::Sender<Asked>>);

impl Consent for ClientUser {
    async fn ask(&self, question: &Question) -> Option<Answer> {
        let (question, (answer, answered)) = (question.clone(), oneshot::channel());
        self.0
            .as_ref()?
            .send(Asked { question, answer })
            .await
            .ok()?;
        answered.await.ok()
    }
}
