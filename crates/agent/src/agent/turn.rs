//! The loop: one message, and rounds with the model until it stops calling tools.

use serde_json::{Value, json};

use super::{Agent, JobError};
use crate::compaction::{self, Reason};
use crate::conversation::Record;
use crate::provider::{Progress, ProviderError, Remedy, Reply, Request};
use crate::{Activity, Author, Event};
use menshen_tools::EventKind;
use menshen_tools::text::head;

/// Both events' hooks run before any plugin hears of either, so that what an `input` hook redacts
/// is also kept from those that watch `before_agent_start`.
const OPENING: [EventKind; 2] = [EventKind::BeforeAgentStart, EventKind::Input];
const MAX_MESSAGE_BYTES: usize = 4 << 20;
const MAX_RESPONSE_BYTES: usize = 16 << 10;

impl Agent {
    pub(super) async fn turn(&mut self, author: Author, text: String) -> Result<(), JobError> {
        let turn = self.conversation.turns().saturating_add(1);
        self.in_flight.turn = true;
        self.emit(Event::Busy(Activity::Turn));
        self.parts
            .shared
            .inbox
            .set_turn_starter(Some(author.clone()));

        let prompt = self.admit(&OPENING, turn, author, text).await?;
        let warn = self.parts.events.warner();
        self.lifecycle()
            .show_prompt(&OPENING, turn, &prompt, &warn)
            .await;
        let system = self.parts.shared.contexts.fold_into(&self.instructions);

        let max_rounds = self.parts.settings.max_rounds;
        let mut iteration = 0;
        let (response, is_answered) = loop {
            let about = json!({"turn_count": turn, "iteration": iteration});
            self.turn_event(EventKind::TurnStart, turn, about.clone())
                .await;
            let (response, had_tool_calls) = self.round(&system).await?;

            iteration += 1;
            let is_last = !had_tool_calls || iteration == max_rounds;
            if is_last {
                self.parts.shared.inbox.set_turn_starter(None);
            }
            let mut about = about;
            about["had_tool_calls"] = had_tool_calls.into();
            self.turn_event(EventKind::TurnEnd, turn, about).await;
            if is_last {
                break (response, !had_tool_calls);
            }
            self.take_steering(turn).await?;
        };

        let shown = head(&response, MAX_RESPONSE_BYTES);
        let about = json!({
            "turn_count": turn,
            "response": shown,
            "response_length": response.len(),
            "response_truncated": shown.len() < response.len(),
        });
        self.turn_event(EventKind::MessageEnd, turn, about).await;
        is_answered.then_some(()).ok_or_else(|| {
            JobError::Other(format!(
                "the turn stopped at its limit of {max_rounds} rounds (send another message to go on, or raise max_rounds)"
            ))
        })
    }

    /// Adds a message to the conversation as the hooks of `events` leave it, and returns that.
    async fn admit(
        &mut self,
        events: &[EventKind],
        turn: u32,
        author: Author,
        original: String,
    ) -> Result<String, JobError> {
        // A plugin's was echoed when it was accepted.
        if author == Author::Person {
            let (author, text) = (Author::Person, original.clone());
            self.emit(Event::Message { author, text });
        }
        if original.trim().is_empty() {
            return Err(JobError::Other("the message is empty".into()));
        }
        if original.len() > MAX_MESSAGE_BYTES {
            let limit = MAX_MESSAGE_BYTES >> 20;
            return Err(JobError::Other(format!("the message exceeds {limit} MiB")));
        }
        let warn = self.parts.events.warner();
        let prompt = self
            .lifecycle()
            .vet_prompt(events, turn, original.clone(), &warn)
            .await?;
        if prompt != original {
            self.emit(Event::Notice("a hook rewrote the message".into()));
        }
        let text = prompt.clone();
        self.record(Record::User { author, text, turn })?;
        Ok(prompt)
    }

    /// Steering passes the `input` hooks too, or typing during a turn would be a way round them.
    async fn take_steering(&mut self, turn: u32) -> Result<(), JobError> {
        while let Some((author, text)) = self.parts.shared.inbox.pop_steering() {
            match self.admit(&[EventKind::Input], turn, author, text).await {
                Ok(_) => {}
                Err(error @ JobError::Save(_)) => return Err(error),
                Err(refused) => self.emit(Event::Warning(refused.to_string())),
            }
        }
        Ok(())
    }

    /// One reply and its tool calls. Returns its text, and whether it had any.
    async fn round(&mut self, system: &str) -> Result<(String, bool), JobError> {
        let context_tokens = self.conversation.usage().context_tokens;
        if compaction::is_due(context_tokens, self.parts.settings.context_window) {
            self.try_to_make_room().await;
        }
        let reply = match self.stream_reply(system).await {
            Err(error) if error.remedy == Remedy::Compact && self.try_to_make_room().await => {
                self.stream_reply(system).await?
            }
            reply => reply?,
        };

        let Reply {
            answer,
            calls,
            tokens,
            cut_short,
        } = reply;
        let text = answer.text.clone();
        self.record(Record::Assistant { answer, tokens })?;
        self.in_flight.reply = None;
        self.emit(Event::ReplyEnd);
        self.show_usage();
        if let Some(cause) = cut_short {
            self.emit(Event::Warning(format!(
                "the reply was cut short by {cause}"
            )));
        } else if calls.is_empty() && text.trim().is_empty() {
            self.emit(Event::Warning("the model's reply was empty".into()));
        }

        let had_tool_calls = !calls.is_empty();
        for call in calls {
            self.call_tool(call).await?;
        }
        Ok((text, had_tool_calls))
    }

    async fn try_to_make_room(&mut self) -> bool {
        self.compact(Reason::Threshold)
            .await
            .unwrap_or_else(|error| {
                self.emit(Event::Warning(error.to_string()));
                false
            })
    }

    async fn stream_reply(&mut self, system: &str) -> Result<Reply, ProviderError> {
        let request = Request {
            model: &self.parts.settings.model,
            system,
            messages: self.conversation.messages(),
            tools: &self.tools,
        };
        let events = &self.parts.events;
        let so_far = self.in_flight.reply.insert(String::new());
        let mut show = |progress| {
            match &progress {
                Progress::Text(text) => so_far.push_str(text),
                Progress::Reasoning(_) => {}
                Progress::Retry { .. } => so_far.clear(),
            }
            events.emit(progress.into());
        };
        self.parts.provider.reply(request, &mut show).await
    }

    async fn turn_event(&self, event: EventKind, turn: u32, arguments: Value) {
        let warn = self.parts.events.warner();
        self.lifecycle().turn(event, turn, arguments, &warn).await;
    }
}

impl From<Progress> for Event {
    fn from(progress: Progress) -> Self {
        match progress {
            Progress::Text(text) => Self::Text(text),
            Progress::Reasoning(text) => Self::Reasoning(text),
            Progress::Retry {
                attempt,
                attempts,
                delay,
                reason,
            } => Self::Retry {
                attempt,
                attempts,
                delay,
                reason,
            },
        }
    }
}
