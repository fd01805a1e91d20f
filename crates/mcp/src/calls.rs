//! Calls in progress, and how they put a question to the client's user.
//!
//! Up to protocol 2025-11-25 the server sends the client a request while the call waits. From
//! 2026-07-28 it may not: it answers "input required", and the client repeats the call with the
//! reply. A guest cannot be run again from the start, so its call is parked until then.

use std::collections::HashMap;
use std::ops::ControlFlow::{Break, Continue};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use menshen::{Answer, Progress, ToolOutput};
use parking_lot::Mutex;
use rmcp::model::{
    CallToolResponse, CallToolResult, ElicitRequest, ElicitResult, InputRequest, InputRequests,
    InputRequiredResult, InputResponses, ProgressNotificationParam,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use crate::confirmations::Asked;
use crate::question;

const MAX_CALLS: u32 = 256;
/// The plugin takes no other call while a question is open, and a client may never answer.
const TIME_TO_ANSWER: Duration = Duration::from_secs(300);
const MAX_UNSENT_REPORTS: usize = 128;
const INPUT_KEY: &str = "confirmation";

/// A call that has started. Dropping it stops the guest.
pub(crate) struct Call {
    tool: String,
    output: Pin<Box<dyn Future<Output = ToolOutput> + Send>>,
    questions: mpsc::Receiver<Asked>,
    reports: mpsc::Receiver<Progress>,
    /// The progress that the client last heard of.
    done: f64,
    _place: OwnedSemaphorePermit,
}

type Parked = HashMap<String, (Call, oneshot::Sender<Answer>)>;

pub(crate) struct Calls {
    places: Arc<Semaphore>,
    parked: Arc<Mutex<Parked>>,
    tickets: AtomicU64,
}

impl Calls {
    pub(crate) fn new() -> Self {
        let places = Arc::new(Semaphore::new(MAX_CALLS as usize));
        Self {
            places,
            parked: Arc::default(),
            tickets: AtomicU64::new(0),
        }
    }

    /// `run` is given the places to send its questions and its progress.
    pub(crate) fn start<F: Future<Output = ToolOutput> + Send + 'static>(
        &self,
        tool: &str,
        run: impl FnOnce(mpsc::Sender<Asked>, mpsc::Sender<Progress>) -> F,
    ) -> Result<Call, ErrorData> {
        let place = Arc::clone(&self.places).try_acquire_owned().map_err(|_| {
            ErrorData::internal_error(format!("{MAX_CALLS} calls are already in progress"), None)
        })?;
        let (ask, questions) = mpsc::channel(1);
        let (report, reports) = mpsc::channel(MAX_UNSENT_REPORTS);
        Ok(Call {
            tool: tool.to_owned(),
            output: Box::pin(run(ask, report)),
            questions,
            reports,
            done: f64::NEG_INFINITY,
            _place: place,
        })
    }

    /// Hands a parked call its answer.
    pub(crate) fn resume(
        &self,
        tool: &str,
        ticket: &str,
        responses: Option<&InputResponses>,
    ) -> Result<Call, ErrorData> {
        let parked = self
            .parked
            .lock()
            .remove(ticket)
            .filter(|(call, _)| call.tool == tool);
        let (call, answer) = parked.ok_or_else(|| {
            ErrorData::invalid_params("the confirmation has expired; call the tool again", None)
        })?;
        let reply = responses.and_then(|all| ElicitResult::deserialize(all.get(INPUT_KEY)?).ok());
        pass_on(reply, answer);
        Ok(call)
    }

    /// Runs a call until it ends or has to be parked.
    pub(crate) async fn drive(
        &self,
        mut call: Call,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let elicitation = context
            .client_capabilities()
            .and_then(|client| client.elicitation);
        let can_ask = elicitation.is_some_and(|modes| modes.supports_form());
        let may_send_requests = context
            .protocol_version()
            .is_none_or(|it| it.has_initialize());
        loop {
            // Beside the guest, so that a client that is slow to read does not hold it up.
            let reporting = async {
                report(&mut call.reports, &mut call.done, context).await;
                std::future::pending().await
            };
            let event = tokio::select! {
                output = &mut call.output => Break(output),
                Some(asked) = call.questions.recv() => Continue(asked),
                never = reporting => never,
            };
            let Asked { question, answer } = match event {
                Continue(asked) => asked,
                Break(output) => {
                    call.reports.close();
                    report(&mut call.reports, &mut call.done, context).await;
                    return Ok(result_of(&output)?.into());
                }
            };
            if !can_ask {
                continue;
            }
            let form = question::form(&question)
                .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
            if !may_send_requests {
                return Ok(self.park(call, ElicitRequest::new(form), answer).into());
            }
            let reply = context
                .peer
                .create_elicitation_with_timeout(form, Some(TIME_TO_ANSWER));
            pass_on(reply.await.ok(), answer);
        }
    }

    fn park(
        &self,
        call: Call,
        form: ElicitRequest,
        answer: oneshot::Sender<Answer>,
    ) -> InputRequiredResult {
        let ticket = self.tickets.fetch_add(1, Relaxed).to_string();
        self.parked.lock().insert(ticket.clone(), (call, answer));
        let (parked, expiring) = (Arc::clone(&self.parked), ticket.clone());
        tokio::spawn(async move {
            tokio::time::sleep(TIME_TO_ANSWER).await;
            let expired = parked.lock().remove(&expiring);
            drop(expired);
        });
        let input = InputRequests::from([(INPUT_KEY.to_owned(), InputRequest::Elicitation(form))]);
        InputRequiredResult::new(Some(input), Some(ticket))
    }

    /// Drops the parked calls, and waits for the others to be dropped.
    pub(crate) async fn stopped(&self) {
        let parked = std::mem::take(&mut *self.parked.lock());
        drop(parked);
        let _ = self.places.acquire_many(MAX_CALLS).await;
    }
}

fn pass_on(reply: Option<ElicitResult>, answer: oneshot::Sender<Answer>) {
    if let Some(chosen) = reply.as_ref().and_then(question::answer) {
        // The guest may have stopped waiting.
        let _ = answer.send(chosen);
    }
}

/// Sends each report to a client that has asked for them. MCP wants each to be further along.
async fn report(
    reports: &mut mpsc::Receiver<Progress>,
    done: &mut f64,
    context: &RequestContext<RoleServer>,
) {
    while let Some(progress) = reports.recv().await {
        if let Some(token) = context
            .meta
            .get_progress_token()
            .filter(|_| progress.done > *done)
        {
            *done = progress.done;
            let mut notification = ProgressNotificationParam::new(token, progress.done);
            (notification.total, notification.message) = (progress.total, progress.message);
            // The call goes on whether or not the client hears of it.
            let _ = context.peer.notify_progress(notification).await;
        }
    }
}

pub(crate) fn result_of(output: &ToolOutput) -> Result<CallToolResult, ErrorData> {
    let mut whole = output.to_mcp();
    let content = serde_json::from_value(whole["content"].take())
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
    let mut result = match output.is_error {
        true => CallToolResult::error(content),
        false => CallToolResult::success(content),
    };
    result.structured_content = whole
        .get_mut("structuredContent")
        .map(serde_json::Value::take);
    Ok(result)
}
