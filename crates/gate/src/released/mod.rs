//! Entry points of the first release that the gate's design no longer needs. Each is a thin
//! adapter, and `clippy.toml` keeps this workspace from using those that skip a check.

pub(crate) mod agent;
mod connection;
mod files;

use menshen_policy::{Failure, Need};

pub use self::connection::Connection;
use crate::{Caller, Credential, Gate, Permit, Request, Store, Workspace};

impl Caller {
    /// Its store, unchecked. [`Permit::plugin_store`] is the checked way.
    pub fn store(&self) -> &Store {
        &self.principal().store
    }

    /// The files that plugins of this host can be granted. [`file`](Self::file) is the checked
    /// way to one.
    pub fn workspace(&self) -> &Workspace {
        self.gate().workspace()
    }

    /// Takes a further request through the gate, and records it as done. A
    /// [`lease`](Self::lease) records how it really ended.
    pub async fn authorize<T>(
        &self,
        operation: &'static str,
        request: Request<T>,
    ) -> Result<Permit<'_, T>, Failure> {
        let keep = |permit| std::future::ready(Ok(permit));
        self.perform(operation, request, None, keep).await
    }
}

impl<T> Request<T> {
    /// A request that touches nothing, such as output. It is not audited.
    pub fn ungated(target: T) -> Self {
        Self::with_need(None, target)
    }

    /// The same request, judged by another need.
    #[must_use]
    pub fn needing(mut self, need: Need) -> Self {
        self.need = Some(need);
        self
    }
}

impl<T> Permit<'_, T> {
    /// The checked request, without its permit.
    pub fn into_target(self) -> T {
        self.target
    }
}

impl Gate {
    /// No plugin may read this environment variable, whatever its grants.
    pub fn hide_variable(&self, name: &str) {
        self.protected().hide_variable(name, Credential::Secret);
    }
}
