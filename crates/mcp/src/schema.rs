//! A check of a tool's arguments against its schema.
//!
//! The schema comes from the plugin, and a full validator would follow its references and run its
//! patterns in the host, outside the plugin's limits. So only `type`, `enum`, `required`,
//! `properties` and `items` are checked, and the rest is left to the plugin.

use serde_json::Value;

/// Says which argument does not fit `schema`, if one does not.
pub(crate) fn check(schema: &Value, arguments: &Value) -> Result<(), String> {
    check_members(schema, arguments).map_err(|Misfit { path, problem }| {
        format!(
            "argument `{}` {problem}",
            path.strip_prefix('.').unwrap_or(&path)
        )
    })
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

fn check_value(schema: &Value, value: &Value) -> Result<(), Misfit> {
    let types: Vec<&str> = match &schema["type"] {
        Value::Array(types) => types.iter().filter_map(Value::as_str).collect(),
        one => one.as_str().into_iter().collect(),
    };
    if !types.is_empty() && !types.iter().any(|name| has_type(value, name)) {
        return Err(Misfit::new(format!(
            "must be of type {}",
            types.join(" or ")
        )));
    }
    // Only strings: JSON Schema holds 1 and 1.0 equal, and `Value` does not.
    if let Some(allowed) = schema["enum"].as_array()
        && value.is_string()
        && !allowed.contains(value)
    {
        return Err(Misfit::new(format!("must be one of {}", schema["enum"])));
    }
    check_members(schema, value)
}

fn check_members(schema: &Value, value: &Value) -> Result<(), Misfit> {
    match value {
        Value::Object(object) => {
            let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
            let required = || required.iter().filter_map(Value::as_str);
            if let Some(name) = required().find(|name| !object.contains_key(*name)) {
                return Err(Misfit::new("is missing".into()).within(format!(".{name}")));
            }
            object
                .iter()
                // Models often send null for an argument that they mean to leave out.
                .filter(|(name, value)| !value.is_null() || required().any(|it| it == *name))
                .try_for_each(|(name, value)| {
                    check_value(&schema["properties"][name], value)
                        .map_err(|misfit| misfit.within(format!(".{name}")))
                })
        }
        Value::Array(items) => {
            let prefix = schema["prefixItems"].as_array().map_or(0, Vec::len);
            items
                .iter()
                .enumerate()
                .skip(prefix)
                .try_for_each(|(index, item)| {
                    check_value(&schema["items"], item)
                        .map_err(|misfit| misfit.within(format!("[{index}]")))
                })
        }
        _ => Ok(()),
    }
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
    fn what_the_check_does_not_cover_is_left_to_the_plugin() {
        let arguments = json!({ "path": "", "depth": 2.0, "edits": null, "other": "b", "more": 1 });
        assert_eq!(checked(arguments), Ok(()));
    }
}
