//! A stand-in for the host, so that plain `cargo test` can call a plugin's functions.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::Value;

use crate::{Failure, FailureKind};

type Host = Box<dyn FnMut(&str, &[Value]) -> Result<Value, Failure>>;

thread_local! {
    static HOST: RefCell<Option<Host>> = const { RefCell::new(None) };
    static ANSWERS: RefCell<BTreeMap<u32, Result<Value, Failure>>> = const { RefCell::new(BTreeMap::new()) };
}

/// Answers this thread's host calls with `host`, which gets each operation's name and arguments.
/// Each test has a thread of its own. Until this is called, every call fails as unavailable.
///
/// In the arguments and the answer, bytes are `{"$bytes": [1, 2, 3]}`.
///
/// ```
/// use menshen_sdk::{fs, serde_json::json, testing};
///
/// testing::set_host(|operation, args| {
///     assert_eq!((operation, &args[0]), ("fs.read", &json!("a.txt")));
///     Ok(json!("hello"))
/// });
/// assert_eq!(fs::read("a.txt").unwrap(), "hello");
/// ```
pub fn set_host(host: impl FnMut(&str, &[Value]) -> Result<Value, Failure> + 'static) {
    HOST.set(Some(Box::new(host)));
}

pub(crate) fn host_invoke(operation: &str, args_json: &str) -> Result<String, Failure> {
    Ok(answer(operation, args_json, &[])?.to_string())
}

pub(crate) fn start(operation: &str, json: String, blobs: Vec<Vec<u8>>) -> Result<u32, Failure> {
    let answer = answer(operation, &json, &blobs);
    ANSWERS.with_borrow_mut(|answers| {
        let request = answers.last_key_value().map_or(1, |(last, _)| last + 1);
        answers.insert(request, answer);
        Ok(request)
    })
}

pub(crate) fn finish(request: u32) -> Result<(String, Vec<Vec<u8>>), Failure> {
    let answer = ANSWERS.with_borrow_mut(|answers| answers.remove(&request));
    let (mut answer, mut blobs) = (answer.unwrap_or(Ok(Value::Null))?, Vec::new());
    for_each_blob(&mut answer, &mut |bytes| {
        blobs.push(serde_json::from_value(bytes.take()).unwrap_or_default());
        *bytes = (blobs.len() - 1).into();
    });
    Ok((answer.to_string(), blobs))
}

pub(crate) fn cancel(request: u32) {
    ANSWERS.with_borrow_mut(|answers| answers.remove(&request));
}

fn for_each_blob(value: &mut Value, change: &mut dyn FnMut(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| for_each_blob(it, change)),
        Value::Object(fields) => match fields.get_mut("$bytes") {
            Some(bytes) => change(bytes),
            None => fields.values_mut().for_each(|it| for_each_blob(it, change)),
        },
        _ => {}
    }
}

fn answer(operation: &str, args_json: &str, blobs: &[Vec<u8>]) -> Result<Value, Failure> {
    let mut args: Vec<Value> = crate::dispatch::parse("arguments", args_json)
        .map_err(|message| Failure::new(FailureKind::Invalid, message))?;
    let mut fill = |index: &mut Value| {
        if let Some(blob) = index
            .as_u64()
            .and_then(|it| blobs.get(usize::try_from(it).ok()?))
        {
            *index = blob.as_slice().into();
        }
    };
    args.iter_mut().for_each(|it| for_each_blob(it, &mut fill));
    HOST.with_borrow_mut(|host| match host {
        Some(host) => host(operation, &args),
        None => Err(
            Failure::new(FailureKind::Unavailable, format!("{operation} has no host"))
                .with_hint("call menshen_sdk::testing::set_host first"),
        ),
    })
}

pub(crate) fn host_log(_level: u8, message: &str) {
    eprintln!("{message}");
}
