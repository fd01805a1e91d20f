//! The agent's three operations, which every standard host has whether or not it has an agent.

use menshen_policy::{Catalog, Failure, Need, Spec, standard};
use serde_json::Value;

use crate::{Caller, Field, Operation, Permit, Request, Signature, Type};

/// The signature of `context.set`, `tool.call` or `message.send`. Every standard host has these
/// operations, so one that implements them shares their description.
pub fn agent_signature(operation: &str) -> Option<Signature> {
    let takes_text = |doc| Signature::new(doc).param("text", Type::String);
    Some(match operation {
        "context.set" => takes_text(
            "Replaces this plugin's part of the agent's prompt: 4096 bytes at most, and `\"\"` clears it.",
        ),
        "message.send" => takes_text("Steers the agent's turn in progress, or starts the next."),
        "tool.call" => {
            let fields = [
                Field::new("content", Type::String, "Its text."),
                Field::new("is_error", Type::Boolean, "Whether it failed."),
            ];
            let output = Type::record("ToolOutput", "The result of a tool that ran.", fields);
            Signature::new("Runs a built-in tool. `args` is an object.")
                .param("name", Type::String)
                .param("args", Type::Any)
                .returns(output)
        }
        _ => return None,
    })
}

pub(crate) fn withhold(catalog: Catalog) -> Catalog {
    let only_in_the_agent = "only the agent has a conversation";
    catalog
        .withhold("context:set", only_in_the_agent)
        .withhold("tool:call", "this host has no built-in tools")
        .withhold("message:send", only_in_the_agent)
}

pub(crate) struct StandIn {
    name: &'static str,
    spec: fn() -> Spec,
    unavailable: &'static str,
}

impl StandIn {
    pub(crate) const ALL: [Self; 3] = [
        Self {
            name: "context.set",
            spec: standard::context_set,
            unavailable: "setting context is not available right now",
        },
        Self {
            name: "tool.call",
            spec: standard::tool_call,
            unavailable: "tool calls are not available right now",
        },
        Self {
            name: "message.send",
            spec: standard::message_send,
            unavailable: "sending a message is not available right now",
        },
    ];
}

impl Operation for StandIn {
    type Args = (String, Value);
    type Target = ();
    type Reply = ();

    fn name(&self) -> &'static str {
        self.name
    }

    fn signature(&self) -> Option<Signature> {
        agent_signature(self.name)
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![(self.spec)()]
    }

    fn request(&self, (first, _): Self::Args, caller: &Caller) -> Result<Request<()>, Failure> {
        let spec = (self.spec)();
        let request = match spec.params().first() {
            Some(param) => (Need::new(spec.name()).with(param.name(), &first), first),
            None => (Need::new(spec.name()), String::new()),
        };
        let (need, about) = request;
        // Said here, so that nobody is asked to confirm what cannot happen.
        match caller.grants().decide(&need) {
            Some(_) => Err(Failure::unavailable(self.unavailable)),
            None => Ok(Request::new(need, ()).about(about)),
        }
    }

    async fn run(&self, _: Permit<'_, ()>) -> Result<(), Failure> {
        Err(Failure::unavailable(self.unavailable))
    }
}
