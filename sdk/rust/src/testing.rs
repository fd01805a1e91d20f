//! A stand-in for the host, so that plain `cargo test` can call a plugin's functions.

use std::cell::RefCell;

use serde_json::Value;

use crate::{Failure, FailureKind};

type Host = Box<dyn FnMut(&str, &[Value]) -> Result<Value, Failure>>;

thread_local! {
    static HOST: RefCell<Option<Host>> = const { RefCell::new(None) };
}

/// Answers this thread's host calls with `host`, which gets each operation's name and arguments.
/// Each test has a thread of its own. Until this is called, every call fails as unavailable.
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
    let args: Vec<Value> = crate::dispatch::parse("arguments", args_json)
        .map_err(|message| Failure::new(FailureKind::Invalid, message))?;
    HOST.with_borrow_mut(|host| match host {
        Some(host) => Ok(host(operation, &args)?.to_string()),
        None => Err(
            Failure::new(FailureKind::Unavailable, format!("{operation} has no host"))
                .with_hint("call menshen_sdk::testing::set_host first"),
        ),
    })
}

pub(crate) fn host_log(_level: u8, message: &str) {
    eprintln!("{message}");
}
