//! The `menshen` command line: arguments and printing only.

mod commands;
mod help;
mod reload;
mod setup;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tokio::runtime::Builder;

use crate::commands::{
    Status, agent, audit, bindings, build, call, check, completions, console, import, launcher,
    man, mcp, new, plugin, run, secret, tools,
};

/// Run plugins that you do not trust, under exactly the grants that you give them
#[derive(Parser)]
#[command(name = "menshen", bin_name = "menshen", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Only the chosen command's flags are built, which saves a millisecond of each start.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run one plugin tool and print its content
    Call(call::ToolArgs),
    /// Run one plugin command, as typing it in the agent would
    #[command(name = "command")]
    Slash(call::CommandArgs),
    /// Deliver one event to the plugins that watch it
    Event(call::EventArgs),
    /// List the plugins' tools, commands, grants and events
    Tools(tools::Args),
    /// Load everything, and report errors, warnings, and unmet and unused grants
    Check(check::Args),
    /// Run the coding agent
    Agent(Box<agent::Args>),
    /// Serve the plugins to an MCP client, on stdin and stdout or over HTTP
    Mcp(mcp::Args),
    /// Run a native program that can reach only what you grant it
    Run(run::Args),
    /// Print config entries for the servers in an MCP client's config
    Import(import::Args),
    /// See and steer the plugins in your browser
    Console(console::Args),
    /// Start a plugin in Rust, JavaScript, TypeScript or Python
    New(new::Args),
    /// Turn a plugin's source into a component, and check that it loads
    Build(build::Args),
    /// Print the host's operations as bindings for a plugin, or as tables
    Bindings(bindings::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
    /// Write the man pages, for a release archive or a distribution's package
    #[command(hide = true)]
    Man(man::Args),
    /// Inspect, pack, install and manage packages
    Plugin(plugin::Args),
    /// Keep secrets for plugins, in a file that only you can read
    #[command(subcommand)]
    Secret(secret::Command),
    /// Show what plugins asked for, and what the gate decided
    Audit(audit::Args),
    /// Print the smallest config entry that covers what a plugin asked for
    Suggest(audit::SuggestArgs),
    /// Give a game launcher sandboxed plugins
    #[command(subcommand)]
    Launcher(launcher::Command),
}

impl Command {
    async fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Call(args) => call::tool(args).await,
            Self::Slash(args) => call::command(args).await,
            Self::Event(args) => call::event(args).await,
            Self::Tools(args) => tools::run(args).await,
            Self::Check(args) => check::run(args).await,
            Self::Agent(args) => agent::run(*args).await,
            Self::Mcp(args) => mcp::run(args).await,
            Self::Run(args) => run::run(args).await,
            Self::Import(args) => import::run(args),
            Self::Console(args) => console::run(args).await,
            Self::New(args) => new::run(args),
            Self::Build(args) => build::run(args).await,
            Self::Bindings(args) => bindings::run(args),
            Self::Completions(args) => completions::run(args),
            Self::Man(args) => man::run(&args),
            Self::Plugin(args) => plugin::run(args).await,
            Self::Secret(command) => secret::run(command),
            Self::Audit(args) => audit::run(&args),
            Self::Suggest(args) => audit::suggest(args),
            Self::Launcher(command) => launcher::run(command).await,
        }
    }

    /// Worker threads pay only where plugins run side by side, and they slow a short run down.
    fn runtime(&self) -> Builder {
        match self {
            Self::Call(_) | Self::Slash(_) | Self::Event(_) | Self::Tools(_) | Self::Check(_) => {
                Builder::new_current_thread()
            }
            // The keyboard must answer while a tool or a plugin computes.
            Self::Agent(args) if args.is_interactive() => Builder::new_multi_thread(),
            Self::Agent(_) => Builder::new_current_thread(),
            Self::Plugin(_) | Self::Secret(_) | Self::Audit(_) | Self::Suggest(_) => {
                Builder::new_current_thread()
            }
            Self::Man(_) => Builder::new_current_thread(),
            Self::Mcp(_) | Self::Console(_) => Builder::new_multi_thread(),
            Self::Launcher(_) | Self::Bindings(_) | Self::Import(_) | Self::Run(_) => {
                Builder::new_current_thread()
            }
            Self::New(_) | Self::Build(_) | Self::Completions(_) => Builder::new_current_thread(),
        }
    }
}

fn main() -> ExitCode {
    menshen_launcher::wrap::serve_shim();
    menshen::ChildCompiler::serve();
    menshen::native::serve();
    let mut matches = help::grouped(Cli::command()).get_matches();
    let Cli { command } =
        Cli::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.exit());
    let outcome = command
        .runtime()
        .enable_all()
        .build()
        .map_err(anyhow::Error::from)
        .and_then(|runtime| {
            let outcome = runtime.block_on(command.run());
            // A thread may still be blocked on stdin or on a name lookup.
            runtime.shutdown_background();
            outcome
        });
    let status = outcome.unwrap_or_else(|error| {
        terminal::error(format_args!("{error:#}"));
        Status::BadInput
    });
    menshen::stderr::flush();
    status.into()
}
