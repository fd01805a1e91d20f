//! JSON arguments as WIT values. An error names the field that does not fit.

use std::fmt::{self, Display};

use serde_json::{Map, Value};
use wasmtime::component::types::{ResultType, Variant};
use wasmtime::component::{Type, Val};

/// How much of a value or a name an error repeats.
const QUOTED_CHARS: usize = 60;

/// A value that does not fit its type, and where it is.
#[derive(Debug)]
pub(super) struct Misfit {
    /// Such as `.shape.val[2]`, built on the way out.
    path: String,
    problem: String,
}

impl Misfit {
    fn new(problem: impl Into<String>) -> Self {
        Self {
            path: String::new(),
            problem: problem.into(),
        }
    }

    fn expected(what: impl Display, found: &Value) -> Self {
        let found = match found {
            Value::Array(items) => format!("an array of {}", items.len()),
            Value::Object(_) => "an object".to_owned(),
            scalar => format!("{:.QUOTED_CHARS$}", scalar.to_string()),
        };
        Self::new(format!("must be {what}, not {found}"))
    }

    fn in_field(mut self, name: &str) -> Self {
        self.path.insert_str(0, &format!(".{name:.QUOTED_CHARS$}"));
        self
    }

    fn in_item(mut self, index: usize) -> Self {
        self.path.insert_str(0, &format!("[{index}]"));
        self
    }
}

impl Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.strip_prefix('.') {
            Some(path) => write!(f, "argument `{path}` {}", self.problem),
            None => write!(f, "the arguments {}", self.problem),
        }
    }
}

/// A function's parameters, in order, from an object that has them by name.
pub(super) fn arguments<'n>(
    params: impl Iterator<Item = (&'n str, Type)>,
    args_json: &str,
) -> Result<Vec<Val>, Misfit> {
    let args = menshen_policy::json::parse(args_json)
        .map_err(|error| Misfit::new(format!("are not valid JSON: {error}")))?;
    Ok(fields(params, args)?
        .into_iter()
        .map(|(_, value)| value)
        .collect())
}

fn decode(ty: &Type, json: Value) -> Result<Val, Misfit> {
    Ok(match (ty, json) {
        (Type::Bool, Value::Bool(value)) => Val::Bool(value),
        (Type::Bool, json) => return Err(Misfit::expected("true or false", &json)),
        (Type::S8, json) => Val::S8(integer(&json, i8::MIN, i8::MAX)?),
        (Type::U8, json) => Val::U8(integer(&json, u8::MIN, u8::MAX)?),
        (Type::S16, json) => Val::S16(integer(&json, i16::MIN, i16::MAX)?),
        (Type::U16, json) => Val::U16(integer(&json, u16::MIN, u16::MAX)?),
        (Type::S32, json) => Val::S32(integer(&json, i32::MIN, i32::MAX)?),
        (Type::U32, json) => Val::U32(integer(&json, u32::MIN, u32::MAX)?),
        (Type::S64, json) => Val::S64(integer(&json, i64::MIN, i64::MAX)?),
        (Type::U64, json) => Val::U64(integer(&json, u64::MIN, u64::MAX)?),
        (Type::Float32, json) => match number(&json)? as f32 {
            value if value.is_finite() => Val::Float32(value),
            _ => return Err(Misfit::expected("a number that fits in 32 bits", &json)),
        },
        (Type::Float64, json) => Val::Float64(number(&json)?),
        (Type::Char, json) => match json.as_str().and_then(|text| text.parse().ok()) {
            Some(value) => Val::Char(value),
            None => return Err(Misfit::expected("one character", &json)),
        },
        (Type::String, Value::String(value)) => Val::String(value),
        (Type::String, json) => return Err(Misfit::expected("a string", &json)),
        (Type::List(list), json) => {
            let ty = list.ty();
            Val::List(items(json, |_, item| decode(&ty, item))?)
        }
        (Type::Tuple(tuple), json) => {
            let types: Vec<Type> = tuple.types().collect();
            if json.as_array().map(Vec::len) != Some(types.len()) {
                return Err(Misfit::expected(
                    format!("an array of {}", types.len()),
                    &json,
                ));
            }
            Val::Tuple(items(json, |index, item| decode(&types[index], item))?)
        }
        (Type::Record(record), json) => Val::Record(fields(
            record.fields().map(|field| (field.name, field.ty)),
            json,
        )?),
        (Type::Enum(cases), json) => Val::Enum(one_of(cases.names(), &json)?),
        (Type::Flags(flags), json) => {
            Val::Flags(items(json, |_, item| one_of(flags.names(), &item))?)
        }
        (Type::Variant(cases), json) => variant(cases, json)?,
        (Type::Option(_), Value::Null) => Val::Option(None),
        (Type::Option(option), json) => Val::Option(match option.ty() {
            nested @ Type::Option(_) => payload(Some(nested), object(json)?, "some")?,
            inner => Some(Box::new(decode(&inner, json)?)),
        }),
        (Type::Result(sides), json) => result(sides, json)?,
        _ => return Err(Misfit::new("has a type that JSON cannot carry")),
    })
}

fn integer<T: TryFrom<i128> + Display>(json: &Value, minimum: T, maximum: T) -> Result<T, Misfit> {
    // JSON Schema counts 3.0 as an integer. From 2^53 on, a float may have been rounded.
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let whole_float = json
        .as_f64()
        .filter(|value| value.fract() == 0.0 && value.abs() < EXACT);
    let whole = json.as_number().and_then(serde_json::Number::as_i128);
    (whole.or(whole_float.map(|value| value as i128)))
        .and_then(|value| T::try_from(value).ok())
        .ok_or_else(|| Misfit::expected(format!("an integer from {minimum} to {maximum}"), json))
}

fn number(json: &Value) -> Result<f64, Misfit> {
    json.as_f64()
        .ok_or_else(|| Misfit::expected("a number", json))
}

fn one_of<'n>(names: impl Iterator<Item = &'n str>, json: &Value) -> Result<String, Misfit> {
    let names: Vec<&str> = names.collect();
    match json.as_str() {
        Some(name) if names.contains(&name) => Ok(name.to_owned()),
        _ => Err(Misfit::expected(
            format!("one of {}", names.join(", ")),
            json,
        )),
    }
}

fn items<T>(
    json: Value,
    decode: impl Fn(usize, Value) -> Result<T, Misfit>,
) -> Result<Vec<T>, Misfit> {
    let Value::Array(items) = json else {
        return Err(Misfit::expected("an array", &json));
    };
    let numbered = items.into_iter().enumerate();
    numbered
        .map(|(index, item)| decode(index, item).map_err(|it| it.in_item(index)))
        .collect()
}

fn object(json: Value) -> Result<Map<String, Value>, Misfit> {
    match json {
        Value::Object(object) => Ok(object),
        other => Err(Misfit::expected("an object", &other)),
    }
}

fn fields<'n>(
    fields: impl Iterator<Item = (&'n str, Type)>,
    json: Value,
) -> Result<Vec<(String, Val)>, Misfit> {
    let mut object = object(json)?;
    let fields: Vec<_> = fields
        .map(|(name, ty)| (name, ty, object.remove(name)))
        .collect();
    // A misspelled name is also a missing one, and this is the more useful of the two errors.
    if let Some(unknown) = object.keys().next() {
        let names: Vec<&str> = fields.iter().map(|(name, ..)| *name).collect();
        let known = if names.is_empty() {
            "none".to_owned()
        } else {
            names.join(", ")
        };
        return Err(Misfit::new(format!("is unknown (expected: {known})")).in_field(unknown));
    }
    let decode_field = |(name, ty, json): (&str, Type, Option<Value>)| {
        let value = match (json, &ty) {
            (Some(json), _) => decode(&ty, json),
            (None, Type::Option(_)) => Ok(Val::Option(None)),
            (None, _) => Err(Misfit::new("is missing")),
        };
        Ok((
            name.to_owned(),
            value.map_err(|misfit| misfit.in_field(name))?,
        ))
    };
    fields.into_iter().map(decode_field).collect()
}

fn variant(variant: &Variant, json: Value) -> Result<Val, Misfit> {
    let mut object = object(json)?;
    let tag = object.remove("tag").unwrap_or_default();
    let name =
        one_of(variant.cases().map(|case| case.name), &tag).map_err(|it| it.in_field("tag"))?;
    let ty = variant
        .cases()
        .find(|case| case.name == name)
        .and_then(|case| case.ty);
    Ok(Val::Variant(name, payload(ty, object, "val")?))
}

fn result(sides: &ResultType, json: Value) -> Result<Val, Misfit> {
    let object = object(json)?;
    Ok(Val::Result(
        match (object.contains_key("ok"), object.contains_key("err")) {
            (true, false) => Ok(payload(sides.ok(), object, "ok")?),
            (false, true) => Err(payload(sides.err(), object, "err")?),
            _ => return Err(Misfit::new("must have either `ok` or `err`")),
        },
    ))
}

/// The value at the only `key` of `object`. Where there is no type, it is null or left out.
fn payload(
    ty: Option<Type>,
    mut object: Map<String, Value>,
    key: &str,
) -> Result<Option<Box<Val>>, Misfit> {
    if ty.is_none() && object.get(key).is_some_and(Value::is_null) {
        object.remove(key);
    }
    let mut found = fields(ty.map(|ty| (key, ty)).into_iter(), object.into())?;
    Ok(found.pop().map(|(_, value)| Box::new(value)))
}
