//! The standard operations. A host with a catalog of its own registers those that it wants.

mod environment;
mod files;
mod from_fn;
pub(crate) mod http;
mod notify;
mod storage;

use menshen_policy::Failure;

pub use environment::{ConfigGet, EnvRead};
pub(crate) use files::read_text;
pub use files::{FsDelete, FsList, FsRead, FsStat, FsWrite};
pub use from_fn::{FromFn, from_fn};
pub use http::{HttpArgs, HttpReply, HttpRequest};
pub use notify::Notify;
pub use storage::{StorageDelete, StorageGet, StorageKeys, StorageSet};

use crate::gate::GateBuilder;
pub use crate::released::agent::agent_signature;

pub(crate) fn register_standard(gate: &mut GateBuilder) {
    gate.register(ConfigGet);
    gate.register(EnvRead);
    gate.register(FsRead);
    gate.register(FsList);
    gate.register(FsStat);
    gate.register(FsWrite);
    gate.register(FsDelete);
    gate.register(HttpRequest);
    gate.register(StorageGet);
    gate.register(StorageSet);
    gate.register(StorageDelete);
    gate.register(StorageKeys);
}

/// Runs blocking work off the async threads. Once started it runs to its end, even if the call
/// is cancelled.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(Failure::failed)?
}
