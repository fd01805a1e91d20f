//! Carries a call from an export's strings to the plugin's typed function and back.

use std::fmt::Display;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Action, log};

/// A plugin's function with its types erased: text in, and text or a message out.
type Run = fn(&str) -> Result<String, String>;

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: fn() -> Value,
    /// More keys for its listing, such as `title`.
    pub details: fn() -> Vec<(&'static str, Value)>,
    pub run: Run,
}

pub struct Command {
    pub name: &'static str,
    pub description: &'static str,
    pub run: Run,
}

/// An event's or a hook's function.
pub struct Handler {
    pub name: &'static str,
    pub run: Run,
}

/// Everything that `plugin!` lists. It has a method for each export.
pub struct Plugin {
    pub load: &'static [fn() -> crate::Result],
    pub tools: &'static [Tool],
    pub commands: &'static [Command],
    pub events: &'static [Handler],
    pub hooks: &'static [Handler],
}

pub trait Declared {
    const PLUGIN: Plugin;
}

impl Plugin {
    pub fn list_tools(&self) -> String {
        self.load
            .iter()
            .filter_map(|load| load().err())
            .for_each(log::error);
        let tools = self.tools.iter().map(|tool| {
            let parameters = (tool.parameters)();
            let mut listing =
                json!({"name": tool.name, "description": tool.description, "parameters": parameters});
            (tool.details)().into_iter().for_each(|(key, value)| listing[key] = value);
            listing
        });
        Value::from_iter(tools).to_string()
    }

    pub fn execute_tool(&self, name: &str, args_json: &str) -> String {
        let outcome = match self.tools.iter().find(|tool| tool.name == name) {
            Some(tool) => (tool.run)(args_json),
            None => Err(format!("this plugin has no tool {name:?}")),
        };
        let is_error = outcome.is_err();
        let (Ok(content) | Err(content)) = outcome;
        format!(
            r#"{{"content":{},"is_error":{is_error}}}"#,
            Value::String(content)
        )
    }

    pub fn list_commands(&self) -> String {
        let entry =
            |command: &Command| json!({"name": command.name, "description": command.description});
        Value::from_iter(self.commands.iter().map(entry)).to_string()
    }

    pub fn execute_command(&self, name: &str, args: &str) -> String {
        let action = match self.commands.iter().find(|command| command.name == name) {
            Some(command) => (command.run)(args),
            None => Err(format!("this plugin has no command {name:?}")),
        };
        action.unwrap_or_else(|error| json!({"error": error}).to_string())
    }

    pub fn list_events(&self) -> String {
        let mut names = Vec::new();
        for handler in self.events {
            if !names.contains(&handler.name) {
                names.push(handler.name);
            }
        }
        Value::from(names).to_string()
    }

    pub fn handle_event(&self, name: &str, payload_json: &str) -> String {
        for handler in self.events.iter().filter(|handler| handler.name == name) {
            if let Err(error) = (handler.run)(payload_json) {
                log::error(format_args!("{name}: {error}"));
            }
        }
        String::new()
    }

    /// An app cannot list a plugin's hooks, so it calls them all, and a missing one is no error.
    pub fn handle_hook(&self, name: &str, payload_json: &str) -> Result<String, String> {
        match self.hooks.iter().find(|handler| handler.name == name) {
            Some(handler) => (handler.run)(payload_json),
            None => Ok("null".to_owned()),
        }
    }
}

/// The JSON Schema of a tool's arguments, in the plain form that every model server accepts.
pub fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema
        .ensure_object()
        .entry("properties")
        .or_insert(json!({}));
    schema.to_value()
}

/// An error names the field that is wrong, so that a model can correct its call.
pub fn parse<T: DeserializeOwned>(what: &str, json: &str) -> Result<T, String> {
    let invalid = |error: &dyn Display| format!("invalid {what}: {error}");
    let mut deserializer = serde_json::Deserializer::from_str(json);
    let value = serde_path_to_error::deserialize(&mut deserializer).map_err(|e| invalid(&e))?;
    deserializer.end().map_err(|error| invalid(&error))?;
    Ok(value)
}

/// The value as JSON, or the error's text. The alternate form makes `anyhow` list its causes.
pub fn json(result: Result<impl Serialize, impl Display>) -> Result<String, String> {
    let value = result.map_err(|error| format!("{error:#}"))?;
    serde_json::to_string(&value).map_err(|error| format!("the result is not JSON: {error}"))
}

pub fn content(result: Result<impl Serialize, impl Display>) -> Result<String, String> {
    let json = json(result)?;
    Ok(match serde_json::from_str::<Option<String>>(&json) {
        Ok(text) => text.unwrap_or_default(),
        Err(_) => json,
    })
}

pub fn action(result: Result<impl Into<Action>, impl Display>) -> Result<String, String> {
    json(result.map(Into::into))
}
