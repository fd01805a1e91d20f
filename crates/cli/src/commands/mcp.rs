//! `menshen mcp`: the plugins' tools for an MCP client. Stdout carries the protocol only.

use menshen::{Plugin, Plugins, ToolOutput};
use menshen_mcp::Server;
use serde_json::Value;

use super::Status;
use crate::setup::{Loaded, SourceArgs};
use crate::terminal::{self, Signals};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    source: SourceArgs,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Status> {
    let server = Server::new();
    let mut setup = args.source.open()?;
    setup.builder = setup.builder.consent(server.consent());
    let (host, loading) = setup.build()?;
    let loading = async move {
        let plugins = loading.await;
        if plugins.tools().next().is_none() {
            terminal::warning("there are no tools to serve; `menshen check` shows what loads");
        }
        plugins
    };
    let mut status = Status::Worked;
    let mut signals = Signals::catch()?;
    let interrupted = async { status = Status::Code(signals.next().await) };
    let served = server.serve(loading, interrupted).await;
    host.flush();
    Ok(served
        .inspect_err(|error| terminal::error(error))
        .map_or(Status::Failed, |()| status))
}

impl menshen_mcp::Toolbox for Loaded {
    fn plugins(&self) -> &Plugins {
        self
    }

    async fn call(&self, plugin: &Plugin, tool: &str, arguments: Value) -> ToolOutput {
        self.toolbox.call(&self.host, plugin, tool, arguments).await
    }
}
