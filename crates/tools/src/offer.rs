//! The one check of the tools that a host lists.
//!
//! A provider refuses a whole request for one tool that it does not accept, and an MCP client
//! drops the tool or the whole list, so one plugin could otherwise take the others' tools away.

use std::collections::HashMap;

use menshen::{Plugins, one_line};
use serde_json::{Map, Value, json};

use crate::text::preview;

/// They are in every request to a model, and need no grant.
const MAX_MODEL_BYTES_PER_PLUGIN: usize = 128 << 10;
const COMBINATORS: [&str; 3] = ["oneOf", "anyOf", "allOf"];
const NOT_AT_THE_TOP: [&str; 5] = ["oneOf", "anyOf", "allOf", "enum", "not"];

/// A tool as a client is told of it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ToolSpec {
    /// What it is called by.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments, which is that of an object.
    pub parameters: Map<String, Value>,
    /// The JSON Schema of its structured result, which is that of an object too.
    pub output_schema: Option<Map<String, Value>>,
}

/// Whom tools are listed to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Client {
    /// A model's provider. A tool whose schema would have to mean something else is left out.
    Model,
    /// An MCP client. Such a schema is loosened instead, and the server checks the arguments.
    Mcp,
}

/// The plugins' tools that a client accepts.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Offer {
    /// The tools, in the order of their plugins.
    pub tools: Vec<ToolSpec>,
    /// What was left out or repaired. Each line begins with a plugin's name and is safe to print.
    pub warnings: Vec<String>,
}

impl Client {
    /// Checks each tool of the plugins.
    pub fn offer(self, plugins: &Plugins) -> Offer {
        let (mut offer, mut sizes) = (Offer::default(), HashMap::new());
        for (plugin, tool) in plugins.tools() {
            let size = sizes.entry(plugin.name()).or_default();
            let remarks = match self.check(tool, size) {
                Ok((spec, repairs)) => {
                    offer.tools.push(spec);
                    Vec::from_iter(repairs.iter().map(|it| format!("is offered {it}")))
                }
                Err(why) => vec![format!("is not offered to {}, as {why}", self.title())],
            };
            let (plugin, name) = (plugin.name(), preview(&tool.name, 100));
            let warning = |it| one_line(&format!("{plugin}: the tool {name:?} {it}")).into_owned();
            offer.warnings.extend(remarks.into_iter().map(warning));
        }
        offer
    }

    /// Whether it takes `name` as the name of a tool.
    pub fn accepts_name(self, name: &str) -> bool {
        let (longest, punctuation) = match self {
            Self::Model => (64, "_-"),
            Self::Mcp => (128, "_-."),
        };
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
        (1..=longest).contains(&name.len()) && name.chars().all(is_allowed)
    }

    fn title(self) -> &'static str {
        match self {
            Self::Model => "the model",
            Self::Mcp => "the client",
        }
    }

    /// The tool and its repairs. `size` counts the bytes that its plugin has offered so far.
    fn check(
        self,
        tool: &menshen::Tool,
        size: &mut usize,
    ) -> Result<(ToolSpec, Vec<String>), &'static str> {
        if !self.accepts_name(&tool.name) {
            return Err(match self {
                Self::Model => "providers take only names of up to 64 letters, digits, `_` and `-`",
                Self::Mcp => "MCP takes only names of up to 128 letters, digits, `_`, `-` and `.`",
            });
        }
        let (parameters, repairs) = self.schema(&tool.parameters)?;
        if self == Self::Model {
            let bytes =
                tool.name.len() + tool.description.len() + json!(parameters).to_string().len();
            if *size + bytes > MAX_MODEL_BYTES_PER_PLUGIN {
                return Err("a plugin's descriptions and schemas may take 128 KiB in all");
            }
            *size += bytes;
        }
        // The host has checked each result against the whole schema, so this one may be looser.
        let output_schema = tool.output_schema.clone().filter(|_| self == Self::Mcp);
        let output_schema = output_schema
            .map(|it| self.schema(&it.into()))
            .transpose()?;
        let spec = ToolSpec {
            output_schema: output_schema.map(|(schema, _)| schema),
            name: tool.name.clone(),
            description: tool.description.clone(),
            parameters,
        };
        Ok((spec, repairs))
    }

    fn schema(self, parameters: &Value) -> Result<(Map<String, Value>, Vec<String>), &'static str> {
        let mut schema = parameters.as_object().cloned().unwrap_or_default();
        let mut repairs = Vec::new();

        let stated = schema.insert("type".into(), "object".into());
        if stated.is_some_and(|it| it != "object")
            || !(parameters.is_object() || parameters.is_null())
        {
            if self == Self::Model {
                return Err("its parameters are not the schema of an object");
            }
            repairs.push("as taking an object, which its schema does not say".to_owned());
        }

        let mut malformed = Vec::new();
        let mut properties = match schema.get_mut("properties").map(Value::take) {
            Some(Value::Object(properties)) => properties,
            other => {
                malformed.extend(other.map(|_| "properties"));
                Map::new()
            }
        };
        for keyword in NOT_AT_THE_TOP {
            let Some(removed) = schema.shift_remove(keyword) else {
                continue;
            };
            if self == Self::Model {
                return Err(
                    "providers take no oneOf, anyOf, allOf, enum or not at the top of a schema",
                );
            }
            if COMBINATORS.contains(&keyword) {
                lift_properties(&removed, &mut properties);
            }
            repairs.push(format!(
                "without the {keyword} at the top of its schema, which clients refuse"
            ));
        }

        // `true` and `false` are valid schemas, but clients want an object for each property.
        properties.retain(|_, property| *property != false);
        for property in properties.values_mut().filter(|it| !it.is_object()) {
            malformed.extend((*property != true).then_some("properties"));
            *property = json!({});
        }
        schema.insert("properties".into(), properties.into());
        schema.retain(|key, value| match (key.as_str(), value) {
            ("required", Value::Array(names)) => {
                malformed.extend(names.iter().find(|it| !it.is_string()).map(|_| "required"));
                names.retain(Value::is_string);
                true
            }
            ("$schema", Value::String(_)) => true,
            (key, _) => {
                let known = ["required", "$schema"].into_iter().find(|it| *it == key);
                malformed.extend(known);
                known.is_none()
            }
        });
        malformed.dedup();
        let dropped = |key| format!("without what is malformed in the `{key}` of its schema");
        repairs.extend(malformed.into_iter().map(dropped));
        Ok((schema, repairs))
    }
}

/// Makes each branch's arguments optional ones of the tool, so that a model still learns of them.
fn lift_properties(branches: &Value, properties: &mut Map<String, Value>) {
    let mut lifted = Map::new();
    let branches = branches.as_array().into_iter().flatten();
    for (name, schema) in branches
        .filter_map(|it| it["properties"].as_object())
        .flatten()
    {
        if let Value::Array(choices) = lifted.entry(name).or_insert(json!([])) {
            choices.push(schema.clone());
        }
    }
    for (name, mut choices) in lifted {
        let agree = choices
            .as_array()
            .is_some_and(|all| all.iter().all(|it| *it == all[0]));
        let schema = if agree {
            choices[0].take()
        } else {
            json!({"anyOf": choices})
        };
        properties.entry(name).or_insert(schema);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOTH: [Client; 2] = [Client::Model, Client::Mcp];

    fn checked(client: Client, parameters: Value) -> Option<(Value, usize)> {
        let (schema, repairs) = client.schema(&parameters).ok()?;
        Some((schema.into(), repairs.len()))
    }

    fn bare() -> Value {
        json!({"type": "object", "properties": {}})
    }

    #[test]
    fn a_change_that_keeps_the_meaning_needs_no_warning() {
        for client in BOTH {
            for empty in [json!(null), json!({})] {
                assert_eq!(checked(client, empty), Some((bare(), 0)));
            }
            let given = json!({"properties": {"any": true, "never": false}, "required": ["any"]});
            let expected =
                json!({"type": "object", "properties": {"any": {}}, "required": ["any"]});
            assert_eq!(checked(client, given), Some((expected, 0)));
        }
    }

    #[test]
    fn malformed_keywords_are_dropped_with_a_warning_each() {
        for client in BOTH {
            let misshapen = json!({"properties": [], "required": "a", "$schema": 1});
            assert_eq!(checked(client, misshapen), Some((bare(), 3)));
            let given = json!({"properties": {"a": 1, "b": 2}, "required": ["a", 1]});
            let expected =
                json!({"type": "object", "properties": {"a": {}, "b": {}}, "required": ["a"]});
            assert_eq!(checked(client, given), Some((expected, 2)));
        }
    }

    #[test]
    fn what_is_not_a_plain_object_at_the_top_is_left_out_for_a_model_and_loosened_for_mcp() {
        let keywords = NOT_AT_THE_TOP.map(|keyword| json!({keyword: []}));
        for schema in keywords
            .into_iter()
            .chain([json!({"type": "string"}), json!(7)])
        {
            assert_eq!(checked(Client::Model, schema.clone()), None);
            assert_eq!(checked(Client::Mcp, schema), Some((bare(), 1)));
        }
    }

    #[test]
    fn the_arguments_of_each_branch_stay_in_sight() {
        let branch = |kind, name: &str| json!({"properties": {"kind": {"const": kind}, name: {"type": "string"}}, "required": [name]});
        let schema = json!({"oneOf": [branch("file", "path"), branch("web", "url")]});
        let expected = json!({"type": "object", "properties": {
            "kind": {"anyOf": [{"const": "file"}, {"const": "web"}]},
            "path": {"type": "string"},
            "url": {"type": "string"},
        }});
        assert_eq!(checked(Client::Mcp, schema), Some((expected, 1)));
    }

    #[test]
    fn only_mcp_takes_dots_and_names_of_over_64_characters() {
        for (name, expected) in [
            ("a_b-1", [true, true]),
            ("a.b", [false, true]),
            (&"a".repeat(64), [true, true]),
            (&"a".repeat(128), [false, true]),
            (&"a".repeat(129), [false, false]),
            ("a b", [false, false]),
            ("", [false, false]),
        ] {
            assert_eq!(BOTH.map(|it| it.accepts_name(name)), expected, "{name}");
        }
    }
}
