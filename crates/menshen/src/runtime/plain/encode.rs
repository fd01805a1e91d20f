//! WIT values as JSON, in the shapes that `decode` reads.

use serde::ser::{Error, Serialize, SerializeMap, Serializer};
use wasmtime::component::Val;

use crate::abi::ToolOutput;

/// What a function that returns nothing says, since some models reject an empty result.
pub(crate) const NO_VALUE: &str = "ok";

/// What a function returned, as a tool's result. A string is bare, and an `err` is an error.
pub(super) fn outcome(returned: Option<Val>) -> serde_json::Result<ToolOutput> {
    let (value, is_error) = match returned {
        Some(Val::Result(Ok(value))) => (value.map(|value| *value), false),
        Some(Val::Result(Err(value))) => (value.map(|value| *value), true),
        value => (value, false),
    };
    let content = match value {
        Some(Val::String(text)) => text,
        Some(value) => serde_json::to_string(&Json(&value))?,
        None if is_error => "the function failed and gave no reason".to_owned(),
        None => NO_VALUE.to_owned(),
    };
    Ok(match is_error {
        true => ToolOutput::error(content),
        false => ToolOutput::success(content),
    })
}

struct Json<'a>(&'a Val);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Val::Bool(value) => value.serialize(out),
            Val::S8(value) => value.serialize(out),
            Val::U8(value) => value.serialize(out),
            Val::S16(value) => value.serialize(out),
            Val::U16(value) => value.serialize(out),
            Val::S32(value) => value.serialize(out),
            Val::U32(value) => value.serialize(out),
            Val::S64(value) => value.serialize(out),
            Val::U64(value) => value.serialize(out),
            Val::Float32(value) => value.serialize(out),
            Val::Float64(value) => value.serialize(out),
            Val::Char(value) => value.serialize(out),
            Val::String(text) | Val::Enum(text) => text.serialize(out),
            Val::Flags(names) => names.serialize(out),
            Val::List(items) | Val::Tuple(items) => out.collect_seq(items.iter().map(Json)),
            Val::Record(fields) => out.collect_map(fields.iter().map(|(k, v)| (k, Json(v)))),
            Val::Variant(tag, payload) => {
                let mut object = out.serialize_map(None)?;
                object.serialize_entry("tag", tag)?;
                if let Some(payload) = payload {
                    object.serialize_entry("val", &Json(payload))?;
                }
                object.end()
            }
            Val::Option(value) => match value.as_deref() {
                Some(nested @ Val::Option(_)) => out.collect_map([("some", Json(nested))]),
                value => value.map(Json).serialize(out),
            },
            Val::Result(Ok(value)) => out.collect_map([("ok", value.as_deref().map(Json))]),
            Val::Result(Err(value)) => out.collect_map([("err", value.as_deref().map(Json))]),
            _ => Err(S::Error::custom("it has a type that JSON cannot carry")),
        }
    }
}
