//! The calls that all the others are made of.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

#[cfg(target_family = "wasm")]
use crate::abi as host;
use crate::bytes::with_blobs;
#[cfg(not(target_family = "wasm"))]
use crate::testing as host;
use crate::{Failure, FailureKind};

pub(crate) use host::host_log;

/// Runs any operation of the host by name, an embedding app's own too.
///
/// `args` is a tuple or an array of the positional arguments, or `()` for none.
///
/// ```no_run
/// let worlds: Vec<String> = menshen_sdk::invoke("saves.list", ("survival",))?;
/// # Ok::<(), menshen_sdk::Failure>(())
/// ```
pub fn invoke<T: DeserializeOwned>(operation: &str, args: impl Serialize) -> Result<T, Failure> {
    let reply = host::host_invoke(operation, &arguments(operation, args)?)?;
    result(operation, &reply)
}

/// Starts an operation and does not wait for it, so that several can run side by side. Unlike
/// [`invoke`], it can carry [`Bytes`](crate::Bytes) and streams.
///
/// ```no_run
/// use menshen_sdk::{Pending, start};
///
/// let first: Pending<String> = start("fs.read", ("a.txt",))?;
/// let second: Pending<String> = start("fs.read", ("b.txt",))?;
/// let both = first.wait()? + &second.wait()?;
/// # Ok::<(), menshen_sdk::Failure>(())
/// ```
pub fn start<T>(operation: &str, args: impl Serialize) -> Result<Pending<T>, Failure> {
    let mut blobs = Vec::new();
    let json = with_blobs(&mut blobs, || arguments(operation, args))?;
    Ok(Pending {
        request: Some(host::start(operation, json, blobs)?),
        operation: operation.to_owned(),
        result: PhantomData,
    })
}

/// A request in flight. Dropping it cancels the request.
#[derive(Debug)]
#[must_use = "dropping a request cancels it"]
pub struct Pending<T> {
    /// `None` once it has been waited for.
    request: Option<u32>,
    operation: String,
    result: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Pending<T> {
    /// Waits for its result. The other requests go on meanwhile.
    pub fn wait(mut self) -> Result<T, Failure> {
        let (json, mut blobs) = host::finish(self.request.take().unwrap_or_default())?;
        with_blobs(&mut blobs, || result(&self.operation, &json))
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        if let Some(request) = self.request {
            host::cancel(request);
        }
    }
}

fn arguments(operation: &str, args: impl Serialize) -> Result<String, Failure> {
    match serde_json::to_string(&args) {
        Ok(json) if json == "null" => Ok("[]".to_owned()),
        json => json.map_err(|error| {
            let message = format!("the arguments of {operation} are not JSON: {error}");
            Failure::new(FailureKind::Invalid, message)
        }),
    }
}

fn result<T: DeserializeOwned>(operation: &str, reply: &str) -> Result<T, Failure> {
    serde_json::from_str(reply).map_err(|error| {
        let message =
            format!("{operation} ran, but its reply is not of the type asked for: {error}");
        Failure::new(FailureKind::Failed, message)
    })
}
