//! A line for the operator.

use menshen_policy::{Failure, Spec};

use crate::{Caller, Operation, Permit, Request, Signature, Type};

/// `ui.notify(text)`: shows one line. It has a rate instead of a grant.
#[derive(Debug, Clone, Copy)]
pub struct Notify;

impl Operation for Notify {
    type Args = (String,);
    type Target = String;
    type Reply = ();

    fn name(&self) -> &'static str {
        "ui.notify"
    }

    fn signature(&self) -> Option<Signature> {
        let doc = "Shows the operator one line. A plugin has ten lines a turn.";
        Some(Signature::new(doc).param("text", Type::String))
    }

    fn capabilities(&self) -> Vec<Spec> {
        Vec::new()
    }

    fn request(&self, (text,): Self::Args, _: &Caller) -> Result<Request<String>, Failure> {
        Ok(Request::with_need(None, text))
    }

    async fn run(&self, permit: Permit<'_, String>) -> Result<(), Failure> {
        permit.caller().notify(&permit)
    }
}
