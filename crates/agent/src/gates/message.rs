//! `message:send`: a plugin's text in the person's place.

use std::sync::Arc;

use menshen::{
    Caller, Failure, Need, Operation, Permit, Request, Signature, Spec, effects, standard,
};

use crate::event::Emitter;
use crate::inbox::{Inbox, Refusal};
use crate::{Author, Event};

const MAX_CHARS: usize = 65_536;

pub(crate) struct SendMessage {
    pub inbox: Arc<Inbox>,
    pub events: Emitter,
}

impl SendMessage {
    /// A message is shown in full or not sent at all, so a long one is refused and never cut.
    pub(crate) fn check(text: &str) -> Result<(), Failure> {
        match text.chars().count() {
            _ if text.trim().is_empty() => Err(Failure::invalid("the message is empty")),
            chars if chars > MAX_CHARS => Err(Failure::limit(format!(
                "message too long ({chars} chars, limit {MAX_CHARS})"
            ))),
            _ => Ok(()),
        }
    }
}

impl Operation for SendMessage {
    type Args = (String,);
    type Target = String;
    type Reply = ();

    fn name(&self) -> &'static str {
        "message.send"
    }

    fn signature(&self) -> Option<Signature> {
        effects::agent_signature(self.name())
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![standard::message_send()]
    }

    fn request(&self, (text,): Self::Args, caller: &Caller) -> Result<Request<String>, Failure> {
        let need = Need::new("message:send");
        // Said here, so that nobody is asked to confirm what cannot happen.
        if caller.grants().decide(&need).is_some() && !self.inbox.takes_plugin_messages() {
            return Err(Failure::unavailable(Refusal::Unavailable));
        }
        let asking = format!("send the model this message: {text}");
        Ok(Request::new(need, text).asking(asking))
    }

    async fn run(&self, permit: Permit<'_, String>) -> Result<(), Failure> {
        Self::check(&permit)?;
        let plugin = permit.caller().name();
        let echo = |text: &str| {
            let (author, text) = (Author::Plugin(plugin.to_owned()), text.to_owned());
            self.events.emit(Event::Message { author, text });
        };
        let offered = self.inbox.offer(plugin, permit.into_parts().1, echo);
        offered.map_err(|refusal| match refusal {
            Refusal::Unavailable => Failure::unavailable(refusal),
            Refusal::OwnTurn | Refusal::Pending | Refusal::TooMany => Failure::limit(refusal),
        })
    }
}
