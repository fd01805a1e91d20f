//! `menshen mcp`: the plugins' tools for an MCP client. Stdout carries the protocol only.

use std::path::PathBuf;

use anyhow::Context;
use menshen::{Plugin, Plugins, ToolOutput};
use menshen_mcp::Server;
use menshen_tools::Toolbox;
use serde_json::Value;

use super::Status;
use crate::setup::{Loaded, SourceArgs};
use crate::terminal::{self, Signals};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// Start in this folder, for a client that cannot be told to
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Status> {
    if let Some(dir) = &args.workspace {
        std::env::set_current_dir(dir)
            .with_context(|| format!("cannot use the workspace {}", dir.display()))?;
    }
    let server = Server::new();
    let setup = args.source.open()?;
    let toolbox = Toolbox::new(&setup.config)?;
    let host = toolbox
        .register(setup.builder)
        .consent(server.consent())
        .build()?;

    let loader = host.clone();
    let loading = async move {
        let plugins = Loaded::new(loader, toolbox, setup.sources).await;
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
