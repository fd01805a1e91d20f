//! `tool:call`: the built-in tools, run for a plugin.

use std::time::Duration;

use menshen::{
    Caller, Failure, Need, Operation, Permit, Request, Signature, Spec, TimeLimit, ToolOutput,
    effects, standard,
};
use serde_json::{Value, json};

use crate::builtin::Scope;
use crate::text::{abridge, preview};
use crate::{BuiltIn, Requester, Tool, ToolCall, Toolbox};

const DEADLINE: Duration = Duration::from_secs(30);
/// Each is a line for the operator, and a plugin in a loop would queue those without end.
const MAX_CALLS_PER_MINUTE: u32 = 30_000;

pub(crate) struct CallTool(pub Toolbox);

/// Tells the operator of each call that a plugin makes.
struct Disclosure<'a>(&'a Caller, BuiltIn);

impl Requester for Disclosure<'_> {
    fn warn(&self, warning: String) {
        self.0.announce(&warning);
    }

    async fn confirm(&mut self, call: &ToolCall) -> Result<(), String> {
        self.0.announce(&format!("called {}", describe(self.1, call)));
        Ok(())
    }
}

impl Operation for CallTool {
    type Args = (String, Value);
    type Target = (String, Value);
    type Reply = ToolOutput;

    fn name(&self) -> &'static str {
        "tool.call"
    }

    fn signature(&self) -> Option<Signature> {
        effects::agent_signature(self.name())
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![standard::tool_call()]
    }

    fn time_limit(&self) -> Option<TimeLimit> {
        let message = "tool call exceeded the 30s plugin deadline";
        Some(TimeLimit::new(DEADLINE, message))
    }

    fn request(&self, args: Self::Args, _: &Caller) -> Result<Request<Self::Target>, Failure> {
        let (name, arguments) = args;
        // Such a name cannot be granted, so the usual hint to grant it would mislead.
        if let Some(plugins) = self.0.plugins()
            && let Some((owner, _)) = plugins.tool(&name)
        {
            return Err(Failure::denied(format!(
                "tool {name:?} belongs to the extension {:?}, and a plugin can call built-in tools only",
                owner.name()
            )));
        }
        let asking = match &arguments {
            Value::String(json) => format!("run {name} {json}"),
            arguments => format!("run {name} {arguments}"),
        };
        let need = Need::new("tool:call").with("name", &name);
        let about = preview(&name, 100);
        Ok(Request::new(need, (name, arguments))
            .about(about)
            .asking(asking))
    }

    async fn run(&self, permit: Permit<'_, Self::Target>) -> Result<ToolOutput, Failure> {
        let caller = permit.caller();
        let (name, arguments) = permit.into_target();
        if self.0.plugins().is_none() {
            return Err(Failure::unavailable("tool calls are not available right now"));
        }
        let scope = Scope::Plugin {
            workspace: caller.workspace().clone(),
            protected: self.0.protected(),
        };
        let tool = BuiltIn::named(&name);
        let tool =
            tool.ok_or_else(|| Failure::invalid(format!("{name:?} is not a built-in tool")))?;
        let mut call = ToolCall::by("plugin", &name, object(arguments)?);

        caller.meter("tool calls", MAX_CALLS_PER_MINUTE)?;
        let mut disclosure = Disclosure(caller, tool);
        let ran = self.0.run_in(&scope, Tool::BuiltIn(tool), &mut call, &mut disclosure);
        let ran = ran.await.map_err(|refused| {
            caller.announce(&format!("tried {}, {refused}", describe(tool, &call)));
            Failure::denied(refused)
        })?;
        Ok(ran.output)
    }
}

/// The named import passes its JSON as a string, and `host-invoke` passes the object itself.
fn object(arguments: Value) -> Result<Value, Failure> {
    let invalid = |why: &dyn std::fmt::Display| {
        Failure::invalid(format!("args-json is not valid JSON: {why}"))
    };
    let arguments = match arguments {
        Value::String(json) => serde_json::from_str(&json).map_err(|error| invalid(&error))?,
        arguments => arguments,
    };
    match arguments {
        Value::Null => Ok(json!({})),
        Value::Object(_) => Ok(arguments),
        _ => Err(invalid(&"a tool's arguments are an object")),
    }
}

/// What the call acts on comes from the field that the tool reads, so padding cannot hide it.
fn describe(tool: BuiltIn, call: &ToolCall) -> String {
    let fields = match tool {
        BuiltIn::Bash => ["command"].as_slice(),
        BuiltIn::Find | BuiltIn::Grep => &["pattern", "path"],
        BuiltIn::Edit | BuiltIn::Ls | BuiltIn::Read | BuiltIn::Write => &["path"],
    };
    let mut description = tool.name().to_owned();
    for text in fields
        .iter()
        .filter_map(|field| call.arguments[field].as_str())
    {
        description += &format!(" {:?}", abridge(text, 4096));
    }
    description
}
