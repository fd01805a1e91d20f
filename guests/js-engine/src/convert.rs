//! JavaScript values as text and bytes for the host.
//!
//! Cutting a string in the middle of an emoji leaves a lone surrogate, which neither UTF-8 nor the
//! host's JSON can hold. Each becomes U+FFFD, as it does in a browser.

use std::ops::RangeTo;

use rquickjs::function::This;
use rquickjs::{ArrayBuffer, Error, FromJs, IntoJs, Result, TypedArray, qjs};

use crate::{Ctx, Function, Object, Value};

pub(crate) fn text(string: &rquickjs::String<'static>) -> Result<String> {
    string.to_string().or_else(|_| {
        let constructor: Object = string.ctx().globals().get("String")?;
        let mend: Function = constructor
            .get::<_, Object>("prototype")?
            .get("toWellFormed")?;
        mend.call((This(string.clone()),))
    })
}

/// The empty string for what has no JSON, such as `undefined`.
pub(crate) fn json(ctx: &Ctx, value: impl IntoJs<'static>) -> Result<String> {
    let value = value.into_js(ctx)?;
    let Some(json) = ctx.json_stringify(value.clone())? else {
        return Ok(String::new());
    };
    let json = json.to_string()?;
    if !json.contains("\\ud") {
        return Ok(json);
    }
    let mend = Function::new(ctx.clone(), |_key: Value, value: Value| well_formed(value))?;
    ctx.json_stringify_replacer(value, mend)?
        .map_or(Ok(json), |mended| mended.to_string())
}

/// A string is itself, and anything else is JSON.
pub(crate) fn content(value: Value) -> Result<String> {
    match value.as_string() {
        Some(string) => text(string),
        None => json(&value.ctx().clone(), value),
    }
}

/// The JSON text of an object with these fields.
pub(crate) fn json_object(ctx: &Ctx, fields: &[(&str, Value)]) -> Result<String> {
    let object = Object::new(ctx.clone())?;
    for (key, value) in fields {
        object.set(*key, value)?;
    }
    json(ctx, object)
}

pub(crate) fn well_formed(value: Value) -> Result<Value> {
    match value.as_string() {
        Some(string) if string.to_string().is_err() => text(string)?.into_js(value.ctx()),
        _ => Ok(value),
    }
}

/// A copy of the bytes of an `ArrayBuffer` or of a view on one.
pub(crate) fn bytes(value: &Value) -> Result<Option<Vec<u8>>> {
    let raw = value.as_raw();
    // SAFETY: these only look at the class of a live value.
    let (is_buffer, is_view) = unsafe {
        (
            qjs::JS_IsArrayBuffer(raw),
            qjs::JS_GetTypedArrayType(raw) >= 0 || qjs::JS_IsDataView(raw),
        )
    };
    let Some(object) = value.as_object().filter(|_| is_buffer || is_view) else {
        return Ok(None);
    };
    let (buffer, start): (Object, usize) = match is_view {
        true => (object.get("buffer")?, object.get("byteOffset")?),
        false => (object.clone(), 0),
    };
    let (length, buffer) = (object.get("byteLength")?, ArrayBuffer::from_object(buffer));
    // SAFETY: no JavaScript runs while the bytes are read, so nothing can resize their buffer.
    let all = buffer
        .as_ref()
        .and_then(|buffer| unsafe { buffer.as_bytes() });
    let part = all.and_then(|all| all.get(start..)?.get::<RangeTo<usize>>(..length));
    Ok(Some(part.unwrap_or_default().to_vec()))
}

/// Any buffer or view on the way in, and a `Uint8Array` on the way out.
pub(crate) struct Bytes(pub(crate) Vec<u8>);

impl FromJs<'static> for Bytes {
    fn from_js(_: &Ctx, value: Value) -> Result<Self> {
        let mismatch = || Error::new_from_js(value.type_name(), "ArrayBuffer or typed array");
        bytes(&value)?.map(Self).ok_or_else(mismatch)
    }
}

impl IntoJs<'static> for Bytes {
    fn into_js(self, ctx: &Ctx) -> Result<Value> {
        // A copy is QuickJS's own, so it counts towards a collection and can be transferred.
        TypedArray::<u8>::new_copy(ctx.clone(), self.0).map(TypedArray::into_value)
    }
}
