//! The one call that all the others are made of.

use serde::Serialize;
use serde::de::DeserializeOwned;

#[cfg(target_family = "wasm")]
pub(crate) use crate::abi::{host_invoke, host_log};
#[cfg(not(target_family = "wasm"))]
pub(crate) use crate::testing::{host_invoke, host_log};
use crate::{Failure, FailureKind};

/// Runs any operation of the host by name, an embedding app's own too.
///
/// `args` is a tuple or an array of the positional arguments, or `()` for none.
///
/// ```no_run
/// let worlds: Vec<String> = menshen_sdk::invoke("saves.list", ("survival",))?;
/// # Ok::<(), menshen_sdk::Failure>(())
/// ```
pub fn invoke<T: DeserializeOwned>(operation: &str, args: impl Serialize) -> Result<T, Failure> {
    let args = serde_json::to_string(&args).map_err(|error| {
        let message = format!("the arguments of {operation} are not JSON: {error}");
        Failure::new(FailureKind::Invalid, message)
    })?;
    let reply = host_invoke(operation, if args == "null" { "[]" } else { &args })?;
    serde_json::from_str(&reply).map_err(|error| {
        let message =
            format!("{operation} ran, but its reply is not of the type asked for: {error}");
        Failure::new(FailureKind::Failed, message)
    })
}
