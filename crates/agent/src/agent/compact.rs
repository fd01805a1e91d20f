//! Has the model summarise the older part of the conversation.

use super::{Agent, JobError};
use crate::Event;
use crate::compaction::{self, Reason};
use crate::conversation::Record;
use crate::provider::{Progress, Request};
use menshen_tools::EventKind;

impl Agent {
    /// Returns whether there was anything to summarise. A failure changes nothing.
    pub(super) async fn compact(&mut self, reason: Reason) -> Result<bool, JobError> {
        let window = self.parts.settings.context_window;
        let messages = self.conversation.messages();
        let Some(older) = compaction::older_part(messages, reason, window) else {
            return Ok(false);
        };
        if reason == Reason::Threshold {
            let notice = "the conversation nears the model's limit, so it is being summarised";
            self.emit(Event::Notice(notice.into()));
        }
        self.session_event(EventKind::SessionBeforeCompact, reason.name())
            .await;

        let request = Request {
            model: &self.parts.settings.model,
            system: compaction::INSTRUCTIONS,
            messages: &[compaction::request(&messages[..older], window)],
            tools: &[],
        };
        let mut show_retries = |progress| {
            if let Progress::Retry { .. } = progress {
                self.emit(progress.into());
            }
        };
        let failed = |why: &dyn std::fmt::Display| {
            JobError::Other(format!("the conversation was not compacted: {why}"))
        };
        let reply = self.parts.provider.reply(request, &mut show_retries).await;
        let reply = reply.map_err(|error| failed(&error))?;
        if reply.answer.text.trim().is_empty() {
            return Err(failed(&"the model's summary was empty"));
        }

        let before = self.conversation.usage().context_tokens;
        self.record(Record::Compaction {
            summary: reply.answer.text,
            kept: messages.len() - older,
            tokens: reply.tokens,
        })?;
        let after = self.conversation.usage().context_tokens;
        self.emit(Event::Notice(format!(
            "compacted the conversation from about {before} to {after} tokens"
        )));
        self.show_usage();
        self.session_event(EventKind::SessionCompact, reason.name())
            .await;
        Ok(true)
    }
}
