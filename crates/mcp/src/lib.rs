//! Serves the tools of Menshen plugins to an MCP client, on stdin and stdout.
//!
//! ```no_run
//! use menshen::{Host, Source};
//! use menshen_mcp::Server;
//!
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! let server = Server::new();
//! let host = Host::builder().consent(server.consent()).build()?;
//! let sources = [Source::file("outline.wasm").allow("fs:read")];
//! let loading = async move { host.load_all(sources).await };
//! server.serve(loading, std::future::pending()).await?;
//! # Ok(())
//! # }
//! ```

mod calls;
mod confirmations;
mod handler;
mod question;
mod stdio;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use menshen::{Consent, Plugin, Plugins, ToolOutput};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use serde_json::Value;

use crate::confirmations::ClientUser;
use crate::handler::Handler;
use crate::stdio::Stdio;

/// How long calls have to finish once stdin has ended.
const GRACE: Duration = Duration::from_secs(2);

/// The plugins that a [`Server`] offers, and the way to call them.
pub trait Toolbox: Send + Sync + 'static {
    /// The plugins.
    fn plugins(&self) -> &Plugins;

    /// Runs one of their tools. The future is dropped if the client cancels. It is this
    /// `plugin` that puts its questions to the client.
    fn call(
        &self,
        plugin: &Plugin,
        tool: &str,
        arguments: Value,
    ) -> impl Future<Output = ToolOutput> + Send;
}

impl Toolbox for Plugins {
    fn plugins(&self) -> &Plugins {
        self
    }

    async fn call(&self, plugin: &Plugin, tool: &str, arguments: Value) -> ToolOutput {
        let output = plugin.call_tool(tool, &arguments.to_string()).await;
        output.unwrap_or_else(|error| ToolOutput::error(error.to_string()))
    }
}

/// Why a session ended other than by the client leaving.
#[derive(Debug, thiserror::Error)]
#[error("the MCP session failed: {0}")]
pub struct ServeError(String);

impl ServeError {
    fn new(cause: impl ToString) -> Self {
        Self(format!("{:.300}", menshen::one_line(&cause.to_string())))
    }
}

/// An MCP server for one client.
#[derive(Default)]
pub struct Server {
    asks_client: AtomicBool,
}

impl Server {
    /// A server that is not serving yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts the gate's questions to the client's user. Give it to the host that loads the plugins.
    pub fn consent(&self) -> impl Consent + use<> {
        self.asks_client.store(true, Relaxed);
        ClientUser(None)
    }

    /// Serves until stdin ends, stdout is closed or `stop` completes, and then stops the calls that
    /// are left.
    ///
    /// The handshake does not wait for `loading`; listing and calling do. Nothing else in the
    /// process may write to stdout.
    pub async fn serve<T: Toolbox>(
        self,
        loading: impl Future<Output = T> + Send + 'static,
        stop: impl Future<Output = ()>,
    ) -> Result<(), ServeError> {
        let (transport, ends) = Stdio::open().map_err(ServeError::new)?;
        let handler = Arc::new(Handler::new(self.asks_client.into_inner()));
        let loader = Arc::clone(&handler);
        let loading = tokio::spawn(async move { loader.offer(loading.await) });

        let session = async {
            match Arc::clone(&handler).serve(transport).await {
                Ok(running) => running.waiting().await.map(drop).map_err(ServeError::new),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(ServeError::new(error)),
            }
        };
        let abandoned = async {
            let _ = ends.stdin.await;
            handler.ready().await;
            tokio::time::sleep(GRACE).await;
        };
        // Dropping the session cancels each of its requests.
        let outcome = tokio::select! {
            biased;
            () = stop => Ok(()),
            outcome = session => outcome,
            () = abandoned => Ok(()),
            () = stdio::stdout_closed(ends.stdout) => Ok(()),
        };
        loading.abort();
        let _ = tokio::time::timeout(GRACE, handler.stopped()).await;
        outcome
    }
}
