//! Checks of a tool's arguments and results against its schemas.
//!
//! A schema comes from the plugin, and a full validator would run its patterns and follow its
//! references without end, in the host and outside the plugin's limits. So this one counts its
//! steps, and leaves `pattern` and `format` unchecked. For arguments it checks only `type`, `enum`,
//! `required`, `properties` and `items`, and the rest is left to the plugin.

use std::collections::HashSet;

use serde_json::Value;

use crate::Tool;

/// Five for each value that a result can have.
const MAX_STEPS: usize = 5 * menshen_policy::json::MAX_VALUES;
const MAX_DEPTH: usize = 2 * menshen_policy::json::MAX_DEPTH;

impl Tool {
    /// Says which argument does not fit the tool's `parameters`, if one does not.
    pub fn check_arguments(&self, arguments: &Value) -> Result<(), String> {
        check(&self.parameters, arguments)
    }
}

fn check(schema: &Value, arguments: &Value) -> Result<(), String> {
    let checked = Checker::new(schema, false).members(schema, arguments);
    checked.map_err(|misfit| format!("argument {misfit}"))
}

pub(crate) fn check_result(schema: &Value, result: &Value) -> Result<(), String> {
    let checked = Checker::new(schema, true).value(schema, result);
    checked.map_err(|misfit| format!("{:.500}", misfit.to_string()))
}

struct Misfit {
    path: String,
    problem: String,
}

impl Misfit {
    fn new(problem: String) -> Self {
        Self {
            path: String::new(),
            problem,
        }
    }

    fn within(self, step: String) -> Self {
        Self {
            path: step + &self.path,
            ..self
        }
    }
}

impl std::fmt::Display for Misfit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.path.strip_prefix('.').unwrap_or(&self.path) {
            "" => write!(f, "it {}", self.problem),
            path => write!(f, "`{path}` {}", self.problem),
        }
    }
}

type Fit = Result<(), Misfit>;

struct Checker<'a> {
    root: &'a Value,
    is_strict: bool,
    steps: usize,
    depth: usize,
}

impl<'a> Checker<'a> {
    fn new(root: &'a Value, is_strict: bool) -> Self {
        Self {
            root,
            is_strict,
            steps: 0,
            depth: 0,
        }
    }

    fn spend(&mut self, steps: usize) -> Fit {
        self.steps += steps;
        if self.depth > MAX_DEPTH {
            self.steps = MAX_STEPS + 1;
        }
        require(self.steps <= MAX_STEPS, || {
            "takes too many steps to check".into()
        })
    }

    fn value(&mut self, schema: &Value, value: &Value) -> Fit {
        self.depth += 1;
        let fit = self.keywords(schema, value);
        self.depth -= 1;
        fit
    }

    fn keywords(&mut self, schema: &Value, value: &Value) -> Fit {
        let types = match &schema["type"] {
            Value::Array(types) => types.as_slice(),
            one => std::slice::from_ref(one),
        };
        let allowed = list(&schema["enum"]);
        self.spend(1 + types.len() / 4 + allowed.len() / 4)?;
        let types = Vec::from_iter(types.iter().filter_map(Value::as_str));
        let is_of_type = types.is_empty() || types.iter().any(|name| has_type(value, name));
        require(is_of_type, || {
            format!("must be of type {:.200}", types.join(" or "))
        })?;
        if schema["enum"].is_array() && (self.is_strict || value.is_string()) {
            let is_allowed = allowed.iter().any(|it| is_same(it, value));
            require(is_allowed, || format!("must be one of {}", schema["enum"]))
                .inspect_err(|misfit| self.steps += misfit.problem.len())?;
        }
        if self.is_strict {
            self.bounds(schema, value)?;
            self.combinations(schema, value)?;
        }
        self.members(schema, value)
    }

    fn bounds(&mut self, schema: &Value, value: &Value) -> Fit {
        require(*schema != false, || "is not allowed".into())?;
        if let Some(only) = schema.get("const") {
            require(is_same(only, value), || format!("must be {only}"))
                .inspect_err(|misfit| self.steps += misfit.problem.len())?;
        }
        let (size, least, most) = match value {
            Value::Number(number) => (number.as_f64(), "minimum", "maximum"),
            Value::Array(items) => (Some(items.len() as f64), "minItems", "maxItems"),
            Value::String(text) => {
                self.spend(text.len() / 256)?;
                (Some(text.chars().count() as f64), "minLength", "maxLength")
            }
            _ => (None, "", ""),
        };
        let within = |keyword: &str, holds: fn(&f64, &f64) -> bool| {
            let Some((size, bound)) = size.zip(schema[keyword].as_f64()) else {
                return Ok(());
            };
            require(holds(&size, &bound), || {
                format!("breaks its {keyword} of {bound}")
            })
        };
        within(least, f64::ge)?;
        within(most, f64::le)?;
        if value.is_number() {
            within("exclusiveMinimum", f64::gt)?;
            within("exclusiveMaximum", f64::lt)?;
        }
        Ok(())
    }

    fn combinations(&mut self, schema: &Value, value: &Value) -> Fit {
        let pointer = schema["$ref"].as_str().and_then(|it| it.strip_prefix('#'));
        self.spend(pointer.map_or(0, str::len) / 16)?;
        let referred = pointer.and_then(|pointer| self.root.pointer(pointer));
        for part in list(&schema["allOf"]).iter().chain(referred) {
            self.value(part, value)?;
        }
        for (keyword, most) in [("anyOf", usize::MAX), ("oneOf", 1)] {
            let (choices, mut fitting) = (list(&schema[keyword]), 0);
            for choice in choices {
                fitting += usize::from(self.value(choice, value).is_ok());
                self.spend(0)?;
            }
            let fits = choices.is_empty() || (1..=most).contains(&fitting);
            require(fits, || {
                format!("fits {fitting} of the schemas in its {keyword}")
            })?;
        }
        Ok(())
    }

    fn members(&mut self, schema: &Value, value: &Value) -> Fit {
        match value {
            Value::Object(object) => {
                let required = list(&schema["required"]);
                self.spend(required.len())?;
                let required =
                    HashSet::<&str>::from_iter(required.iter().filter_map(Value::as_str));
                let mut names = list(&schema["required"]).iter().filter_map(Value::as_str);
                if let Some(name) = names.find(|name| !object.contains_key(*name)) {
                    return Err(Misfit::new("is missing".into()).within(format!(".{name:.200}")));
                }
                let is_closed = self.is_strict && schema.get("patternProperties").is_none();
                let others = is_closed.then(|| &schema["additionalProperties"]);
                for (name, value) in object {
                    // Models often send null for an argument that they mean to leave out.
                    let is_left_out = value.is_null() && !required.contains(&**name);
                    let schema = schema["properties"].get(name).or(others);
                    match schema.filter(|_| self.is_strict || !is_left_out) {
                        Some(schema) => self.value(schema, value),
                        None => self.spend(1),
                    }
                    .map_err(|misfit| misfit.within(format!(".{name:.200}")))?;
                }
                Ok(())
            }
            Value::Array(items) => items.iter().enumerate().try_for_each(|(index, item)| {
                match list(&schema["prefixItems"]).get(index) {
                    Some(own) if self.is_strict => self.value(own, item),
                    Some(_) => Ok(()),
                    None => self.value(&schema["items"], item),
                }
                .map_err(|misfit| misfit.within(format!("[{index}]")))
            }),
            _ => Ok(()),
        }
    }
}

fn require(holds: bool, problem: impl FnOnce() -> String) -> Fit {
    holds.then_some(()).ok_or_else(|| Misfit::new(problem()))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// JSON Schema holds 1 and 1.0 equal, and `Value` does not.
fn is_same(one: &Value, other: &Value) -> bool {
    one == other || one.as_f64().is_some_and(|it| Some(it) == other.as_f64())
}

fn has_type(value: &Value, name: &str) -> bool {
    match name {
        "null" => value.is_null(),
        "boolean" => value.is_boolean(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "number" => value.is_number(),
        "string" => value.is_string(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn checked(arguments: Value) -> Result<(), String> {
        let schema = json!({
            "required": ["path"],
            "properties": {
                "path": { "type": "string" },
                "depth": { "type": ["integer", "string"] },
                "edits": { "items": { "required": ["op"], "properties": { "op": { "enum": ["add"] } } } },
                "other": { "$ref": "#/$defs/other", "pattern": "^a$" },
            },
        });
        check(&schema, &arguments)
    }

    #[test]
    fn a_misfit_is_named_by_its_path() {
        for (arguments, expected) in [
            (json!({}), "argument `path` is missing"),
            (
                json!({ "path": null }),
                "argument `path` must be of type string",
            ),
            (
                json!({ "path": "", "depth": 1.5 }),
                "argument `depth` must be of type integer or string",
            ),
            (
                json!({ "path": "", "edits": [{}] }),
                "argument `edits[0].op` is missing",
            ),
            (
                json!({ "path": "", "edits": [{ "op": "add" }, { "op": "cut" }] }),
                r#"argument `edits[1].op` must be one of ["add"]"#,
            ),
        ] {
            assert_eq!(checked(arguments), Err(expected.to_owned()));
        }
    }

    #[test]
    fn a_result_is_held_to_references_bounds_and_choices_too() {
        let schema = json!({
            "$defs": {"count": {"type": "integer", "minimum": 0}},
            "additionalProperties": false,
            "properties": {
                "count": {"$ref": "#/$defs/count"},
                "name": {"anyOf": [{"type": "string", "maxLength": 2}, {"const": 1}]},
            },
        });
        for (result, expected) in [
            (json!({"count": 0, "name": 1.0}), Ok(())),
            (json!({"count": -1}), Err("`count` breaks its minimum of 0")),
            (
                json!({"count": null}),
                Err("`count` must be of type integer"),
            ),
            (
                json!({"name": "abc"}),
                Err("`name` fits 0 of the schemas in its anyOf"),
            ),
            (json!({"more": 1}), Err("`more` is not allowed")),
        ] {
            assert_eq!(
                check_result(&schema, &result),
                expected.map_err(String::from)
            );
        }
    }

    #[test]
    fn a_schema_that_never_ends_is_given_up() {
        let schema = json!({"anyOf": [{"$ref": "#"}, {"$ref": "#"}]});
        let given_up = Err("it takes too many steps to check".to_owned());
        assert_eq!(check_result(&schema, &json!({})), given_up);
    }

    #[test]
    fn what_the_check_does_not_cover_is_left_to_the_plugin() {
        let arguments = json!({ "path": "", "depth": 2.0, "edits": null, "other": "b", "more": 1 });
        assert_eq!(checked(arguments), Ok(()));
    }
}
