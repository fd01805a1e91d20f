//! `menshen launcher`: plugins for a game launcher.

use std::ffi::OsString;
use std::path::PathBuf;

use menshen::{Config, FrontEnd, Source, Terminal, default_home};
use menshen_launcher::wrap::Wrapper;
use menshen_launcher::{Dialog, Session, Settings};

use super::{Status, plugin};
use crate::terminal;

pub(super) const MANAGE: &str = "menshen launcher plugin";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Install and manage launcher plugins
    Plugin(plugin::Args),
    /// Start the game with plugins. Set `menshen launcher wrap --` as your launcher's wrapper command
    Wrap(WrapArgs),
}

#[derive(clap::Args)]
pub(crate) struct WrapArgs {
    /// Print the resulting command, with the token masked, and why each argument was dropped
    #[arg(long)]
    dry_run: bool,
    /// Use this config file and its [[extensions]], in place of your own and the installed plugins
    #[arg(long, value_name = "FILE", conflicts_with = "plugin")]
    config: Option<PathBuf>,
    /// Load just this .wasm or .js file
    #[arg(long, value_name = "FILE")]
    plugin: Option<PathBuf>,
    /// Grant that plugin a capability, such as game:arguments
    #[arg(long, value_name = "CAPABILITY", requires = "plugin")]
    allow: Vec<String>,
    /// Print each host call with the gate's decision
    #[arg(long)]
    trace: bool,
    /// Java and its arguments, as the launcher passes them
    #[arg(value_name = "JAVA ARGS", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(crate) async fn run(command: Command) -> anyhow::Result<Status> {
    match command {
        Command::Plugin(args) => {
            let launcher = Wrapper::idle_launcher(default_home()?)
                .host(|host| host.compile_in_child(menshen::ChildCompiler::default()))
                .host(|host| host.on_compile(terminal::compiling))
                .build()?;
            plugin::manage(args, &launcher.packages(MANAGE), launcher.host()).await
        }
        Command::Wrap(args) => wrap(args).await,
    }
}

async fn wrap(mut args: WrapArgs) -> anyhow::Result<Status> {
    let wrapper = Wrapper::receive(std::mem::take(&mut args.command))?;
    let session = start_plugins(&args, &wrapper).await;
    if args.dry_run {
        terminal::print(&wrapper.dry_run(session?).await)?;
        return Ok(Status::Worked);
    }
    let session = session.unwrap_or_else(|error| {
        terminal::warning(format_args!("starting the game without plugins: {error:#}"));
        None
    });
    let code = wrapper.run(session).await?;
    Ok(u8::try_from(code).map_or_else(|_| std::process::exit(code), Status::Code))
}

async fn start_plugins(args: &WrapArgs, wrapper: &Wrapper) -> anyhow::Result<Option<Session>> {
    if !wrapper.launches() {
        return Ok(None);
    }
    let home = default_home()?;
    // Never the game folder's own config, which any modpack could bring.
    let config = args
        .config
        .as_deref()
        .map_or_else(|| Config::from_home(&home), Config::from_file)?;
    let trace = args.trace;
    let builder = Wrapper::idle_launcher(home)
        .settings(Settings::read(&config)?)
        .dry_run(args.dry_run)
        .host(|host| host.compile_in_child(menshen::ChildCompiler::default()))
        .host(move |host| {
            let host = host.trace(trace).on_compile(terminal::compiling);
            match Terminal::attended() {
                Some(terminal) => host.consent(terminal),
                None => host.consent(Dialog::default()),
            }
        });
    let launcher = wrapper.launcher(builder)?;
    let sources = match (&args.plugin, &args.config) {
        (Some(file), _) => vec![args.allow.iter().fold(
            Source::file(file).written_in(FrontEnd::Flags),
            Source::allow,
        )],
        (None, Some(_)) => config.sources(),
        (None, None) => launcher.packages(MANAGE).sources(),
    };
    Ok(Some(launcher.start(sources).await))
}
