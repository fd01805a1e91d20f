//! `menshen launcher`: plugins for a game launcher.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Context;
use menshen::default_home;
use menshen_console::Link;
use menshen_launcher::wrap::{Wrapper, write_shim};
use menshen_launcher::{Dialog, PluginSettings, Session, Settings};

use super::{Status, plugin};
use crate::setup::{self, SourceArgs};
use crate::terminal;

pub(super) const MANAGE: &str = "menshen launcher plugin";

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Install and manage launcher plugins
    Plugin(plugin::Args),
    /// Start the game with plugins. Set `menshen launcher wrap --` as your launcher's wrapper command
    Wrap(WrapArgs),
    /// Make a stand-in Java that starts the game with plugins, for a launcher with no wrapper setting
    Shim {
        /// A new folder for it
        dir: PathBuf,
        /// The real Java program, or the folder where it is installed
        #[arg(long, value_name = "PATH")]
        java: PathBuf,
    },
    /// Choose the instances that a plugin runs in, and the Java properties that it may set
    Configure(ConfigureArgs),
    /// List and restore the backups of worlds
    Backups(super::backups::Args),
}

#[derive(clap::Args)]
pub(crate) struct ConfigureArgs {
    /// The plugin's id, as `plugin list` shows it
    id: String,
    /// Run it only in these instances
    #[arg(long, value_name = "NAME", conflicts_with = "all_instances")]
    instance: Vec<String>,
    /// Run it in every instance again
    #[arg(long)]
    all_instances: bool,
    /// Let it set a property of its own, such as hello.enabled, to a word or a number
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    allow_property: Vec<String>,
    /// Take that back
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    disallow_property: Vec<String>,
}

#[derive(clap::Args)]
pub(crate) struct WrapArgs {
    /// Print the resulting command, with the token masked, and why each argument was dropped
    #[arg(long)]
    dry_run: bool,
    /// Use this config file and its [[extensions]], in place of your own and the installed plugins
    #[arg(long, value_name = "FILE", conflicts_with = "plugin")]
    config: Option<PathBuf>,
    /// Load just this .wasm, .js or .ts file
    #[arg(long, value_name = "FILE")]
    plugin: Option<PathBuf>,
    /// Grant that plugin a capability, such as game:arguments
    #[arg(long, value_name = "CAPABILITY", requires = "plugin")]
    allow: Vec<String>,
    /// Set a limit for this run, such as max_read_mb=64
    #[arg(long, value_name = "KEY=VALUE")]
    limit: Vec<menshen::Limits>,
    /// Print each host call with the gate's decision
    #[arg(long)]
    trace: bool,
    /// Java and its arguments, as the launcher passes them
    #[arg(value_name = "JAVA ARGS", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(crate) async fn run(command: Command) -> anyhow::Result<Status> {
    terminal::speak_to_a_player();
    match command {
        Command::Plugin(args) => {
            let launcher = Wrapper::idle_launcher(default_home()?)
                .host(setup::bundled)
                .build()?;
            let packages = launcher.packages(MANAGE);
            plugin::manage(args, &packages, launcher.host()).await
        }
        Command::Configure(args) => configure(&args),
        Command::Wrap(args) => wrap(args).await,
        Command::Shim { dir, java } => {
            let shim = write_shim(&dir, &java, &std::env::current_exe()?, &default_home()?)
                .context("cannot make the stand-in")?;
            terminal::print(&shim.display().to_string())?;
            terminal::note("choose that as the Java in your launcher's settings");
            Ok(Status::Worked)
        }
        Command::Backups(args) => super::backups::run(args),
    }
}

fn configure(args: &ConfigureArgs) -> anyhow::Result<Status> {
    let home = default_home()?;
    // Any other name is that of a script given with --plugin.
    if menshen::package::Manifest::is_valid_id(args.id.trim()) {
        Wrapper::idle_launcher(&home)
            .build()?
            .packages(MANAGE)
            .get_code(args.id.trim())?;
    }
    let mut settings = PluginSettings::open(&home, &args.id)?;
    if args.all_instances || !args.instance.is_empty() {
        settings.set_instances(&args.instance);
    }
    for (names, is_allowed) in [
        (&args.allow_property, true),
        (&args.disallow_property, false),
    ] {
        names
            .iter()
            .try_for_each(|name| settings.set_property(name, is_allowed))?;
    }
    settings.save()?;
    terminal::print(&match &settings.instances()[..] {
        [] => format!("{} runs in every instance.", args.id),
        some => format!("{} runs only in {}.", args.id, some.join(", ")),
    })?;
    if !settings.instances().is_empty() {
        terminal::print(
            "It runs in no other instance, so check the spelling. An instance's name is that of its folder, which may differ from the name that your launcher shows.",
        )?;
    }
    if let some @ [_, ..] = &settings.properties()[..] {
        terminal::print(&format!("It may set the properties {}.", some.join(", ")))?;
    }
    Ok(Status::Worked)
}

async fn wrap(mut args: WrapArgs) -> anyhow::Result<Status> {
    let wrapper = Wrapper::receive(std::mem::take(&mut args.command))?;
    let started = start_plugins(&args, &wrapper).await;
    if args.dry_run {
        terminal::print(&wrapper.dry_run(started?.map(|it| it.0)).await)?;
        return Ok(Status::Worked);
    }
    let started = started.unwrap_or_else(|error| {
        terminal::warning(format_args!("starting the game without plugins: {error:#}"));
        None
    });
    let code = match started {
        Some((session, link)) => {
            let tasks = session.launcher().tasks().clone();
            link.sharing(&tasks, wrapper.run(Some(session))).await?
        }
        None => wrapper.run(None).await?,
    };
    menshen::stderr::flush();
    Ok(u8::try_from(code).map_or_else(|_| std::process::exit(code), Status::Code))
}

async fn start_plugins(
    args: &WrapArgs,
    wrapper: &Wrapper,
) -> anyhow::Result<Option<(Session, Link)>> {
    if !wrapper.launches() {
        return Ok(None);
    }
    let chosen = SourceArgs::choosing(
        args.config.clone(),
        args.plugin.clone(),
        args.allow.clone(),
        args.limit.clone(),
    );
    // Never the game folder's own config, which any modpack could bring.
    let plan = chosen.startup()?.without_workspace().plan()?;
    plan.warnings().iter().for_each(terminal::warning);
    let (link, language) = (Link::new(plan.home()), terminal::language());
    let (trace, applied, consoles) = (args.trace, plan.clone(), link.clone());
    let builder = Wrapper::idle_launcher(plan.home())
        .settings(Settings::read(plan.config())?)
        .dry_run(args.dry_run)
        .language(language)
        .window((Dialog::speaking(language), link.clone()))
        .host(move |host| {
            let host = setup::bundled(applied.apply_to(host))
                .trace(trace)
                .or_ask(consoles);
            match terminal::person() {
                Some(terminal) => host.consent(terminal),
                None => host.consent(Dialog::speaking(language)),
            }
        });
    let launcher = wrapper.launcher(builder)?;
    // The entries of the operator's own config are for the other hosts.
    let installed = plan.installed(&launcher.packages(MANAGE));
    let sources = installed.unwrap_or_else(|| plan.sources());
    Ok(Some((launcher.start(sources).await, link)))
}
