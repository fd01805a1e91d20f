//! The model's tool calls. Whatever goes wrong with one becomes its result.

use menshen::Answer;
use menshen_tools::text::{abridge, preview};
use menshen_tools::{BuiltIn, MAX_OUTPUT_BYTES, Ran, Requester, Tool};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Agent, JobError};
use crate::conversation::Record;
use crate::{Change, Event, Subject, ToolCall, ToolResult};

impl Agent {
    pub(super) async fn call_tool(&mut self, asked: ToolCall) -> Result<(), JobError> {
        self.in_flight.call = Some(asked.clone());
        self.emit(Event::ToolStart(asked.clone()));
        let mut call = menshen_tools::ToolCall::new(asked.id, asked.name, asked.arguments);
        let (result, change) = match self.run_tool(&mut call).await {
            Ok(ran) => {
                // A hook may have made it longer again.
                let mut content = abridge(&ran.output.content, 2 * MAX_OUTPUT_BYTES).into_owned();
                content.extend(call.rewrite_notice().map(|notice| format!("\n[{notice}]")));
                let is_error = ran.output.is_error;
                (
                    ToolResult { content, is_error },
                    ran.change.map(Change::from),
                )
            }
            Err(refusal) => {
                self.record(Record::Call((&call).into()))?;
                (ToolResult::error(refusal), None)
            }
        };
        self.record(Record::Result(result.clone()))?;
        self.in_flight.call = None;
        self.emit(Event::ToolEnd {
            call: (&call).into(),
            result,
            change,
        });
        Ok(())
    }

    /// An error says why the tool did not run.
    async fn run_tool(&mut self, call: &mut menshen_tools::ToolCall) -> Result<Ran, String> {
        let (toolbox, host) = (self.parts.toolbox.clone(), self.parts.host.clone());
        let (plugins, name) = (self.plugins.clone(), call.name());
        let tool = BuiltIn::named(name)
            .map(Tool::BuiltIn)
            .or_else(|| Some(Tool::Plugin(plugins.tool(name)?.0)))
            .filter(|_| self.tools.iter().any(|offered| offered.name == name))
            .ok_or_else(|| self.unknown_tool(name))?;
        match call.arguments() {
            Value::Object(_) => {}
            Value::String(text) => return Err(malformed(text)),
            other => return Err(malformed(&other.to_string())),
        }
        let ran = toolbox.run(&host, tool, call, self).await;
        ran.map_err(|refused| refused.to_string())
    }

    fn unknown_tool(&self, name: &str) -> String {
        let names: Vec<_> = self.tools.iter().map(|tool| tool.name.as_str()).collect();
        let (name, names) = (preview(name, 100), names.join(", "));
        format!("unknown tool {name:?}; the tools are: {names}")
    }

    async fn ask_about(&mut self, call: &ToolCall) -> Result<(), &'static str> {
        let has_effects = BuiltIn::named(&call.name).is_some_and(BuiltIn::has_effects);
        if !self.parts.settings.ask || !has_effects || self.allowed_tools.contains(&call.name) {
            return Ok(());
        }
        let subject = Subject::Tool(call.clone());
        match self.parts.events.question(subject, None).await {
            Some(Answer::Once) => Ok(()),
            Some(Answer::ThisRun | Answer::Always) => {
                self.allowed_tools.insert(call.name.clone());
                Ok(())
            }
            Some(_) => Err("the user declined this call"),
            None => Err("this call needs the user's approval (--ask), and there is nobody to ask"),
        }
    }
}

impl Requester for Agent {
    const MAX_PLUGIN_OUTPUT_BYTES: usize = MAX_OUTPUT_BYTES;

    fn warn(&self, warning: String) {
        self.emit(Event::Warning(warning));
    }

    /// A call is saved before it runs, so that a crash cannot hide one that did.
    async fn confirm(&mut self, call: &menshen_tools::ToolCall) -> Result<(), String> {
        let call = ToolCall::from(call);
        self.ask_about(&call).await?;
        let saved = self.record(Record::Call(call));
        saved.map_err(|error| error.to_string())
    }
}

fn malformed(arguments: &str) -> String {
    let why = match menshen::json::parse::<IgnoredAny>(arguments) {
        Ok(_) => "are not a JSON object".to_owned(),
        Err(error) => format!("are not valid JSON ({error})"),
    };
    format!("the arguments {why}: {}", abridge(arguments, 1000))
}
