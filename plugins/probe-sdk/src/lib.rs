//! A test guest for what only a real host can show about the SDK. It is built as part of the
//! `plugins` workspace, and `crates/cli/tests/cli/sdk.rs` drives it.

mod data;

use menshen_sdk::serde_json::Value;
use menshen_sdk::{Result, fs, hook, http, invoke, log, notify, plugin, tool};

plugin! {
    tools: [files, post, failure, speak, nth, data::data],
    hooks: [double],
}

/// Write, list, read and delete a file.
#[tool]
fn files() -> Result<String> {
    fs::write("out/a.txt", "error: not one")?;
    let listed = fs::list("out")?
        .into_iter()
        .map(|entry| (entry.name, entry.kind, entry.size));
    let seen = format!("{:?} {}", Vec::from_iter(listed), fs::read("out/a.txt")?);
    fs::delete("out/a.txt")?;
    Ok(seen)
}

/// Post JSON, and return the status, a header and the parsed body.
#[tool]
fn post(url: &str) -> Result<(u16, Option<String>, Value)> {
    let response = http::Request::new("POST", url).json(&[1, 2])?.send()?;
    Ok((
        response.status,
        response.header("ETag").map(String::from),
        response.json()?,
    ))
}

/// Return the kind of an operation's failure, and whether it has a hint.
#[tool]
fn failure(operation: &str, args: Vec<Value>) -> Result<String> {
    let failure = invoke::<Value>(operation, args).err().ok_or("it worked")?;
    Ok(format!("{:?} {}", failure.kind(), failure.hint().is_some()))
}

/// Notify and log.
#[tool]
fn speak() -> Result {
    log::warn("logged");
    Ok(notify("notified")?)
}

/// Panic, unless the index is 0.
#[tool]
fn nth(index: usize) -> Result<&'static str> {
    Ok(["first"][index])
}

#[hook("double")]
fn double(number: u8) -> Result<u8> {
    Ok(number.checked_mul(2).ok_or("too large")?)
}
