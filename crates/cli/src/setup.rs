//! From the SOURCE flags to a host and its plugins.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use menshen::package::Packages;
use menshen::{
    Catalog, Config, Export, FrontEnd, Host, HostBuilder, Plugins, Source, Terminal, default_home,
    standard,
};
use menshen_agent::CONFIG_KEYS;
use menshen_tools::{Serving, Toolbox};

use crate::terminal;

/// Where the plugins come from. Without `--config` or `--plugin`, the operator's own config and the
/// installed packages.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Plugins")]
pub(crate) struct SourceArgs {
    /// Use this config file in place of your own
    #[arg(long, value_name = "FILE", conflicts_with = "plugin")]
    pub(crate) config: Option<PathBuf>,
    /// Load just this .wasm or .js file
    #[arg(long, value_name = "FILE")]
    pub(crate) plugin: Option<PathBuf>,
    /// Grant that plugin a capability, such as fs:read or network:host=example.com
    #[arg(long, value_name = "CAPABILITY", requires = "plugin")]
    pub(crate) allow: Vec<String>,
    /// Use the project's .menshen/config.toml for this run, though you have not trusted it
    #[arg(long)]
    pub(crate) approve: bool,
    /// Print each host call with the gate's decision
    #[arg(long)]
    pub(crate) trace: bool,
    #[command(flatten)]
    end_of_heading: EndOfHeading,
}

/// Without it, clap files a subcommand's later arguments under "Plugins" too.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = None)]
struct EndOfHeading {}

/// A host that is ready to be built, or to be given more.
pub(crate) struct Setup {
    pub(crate) config: Config,
    pub(crate) builder: HostBuilder,
    pub(crate) sources: Vec<Source>,
    /// What was said about the config.
    pub(crate) warnings: Vec<String>,
}

/// The host that `call`, `mcp` and the agent start from. It asks for consent on the terminal.
pub(crate) fn host_builder(home: &Path) -> HostBuilder {
    let builder = Host::builder()
        .home(home)
        .exports(&[Export::Tools, Export::Commands, Export::Events])
        .reserve_tools(standard::TOOLS.iter().copied())
        .compile_in_child(menshen::ChildCompiler::default())
        .on_compile(terminal::compiling);
    match Terminal::attended() {
        Some(person) => builder.consent(person),
        None => builder,
    }
}

/// The packages that `menshen plugin` manages.
pub(crate) fn packages(home: &Path) -> Packages {
    Packages::new(
        home.join("packages"),
        &Catalog::standard(),
        "menshen plugin",
    )
}

impl SourceArgs {
    pub(crate) fn from_config(config: Option<PathBuf>) -> Self {
        Self {
            config,
            ..Self::default()
        }
    }

    /// Reads the config, and asks about a project's config if there is a terminal to ask on.
    pub(crate) fn open(&self) -> anyhow::Result<Setup> {
        let home = default_home()?;
        let mut config = self.read_config(&home)?;
        if config.untrusted_project().is_some() && terminal::trusts_project(&config) {
            config.trust_project()?;
        }
        let mut warnings = Vec::from_iter(
            config
                .unknown_keys(&[CONFIG_KEYS, &["launcher"]].concat())
                .iter()
                .map(ToString::to_string),
        );
        warnings.extend(config.untrusted_project().map(|dir| {
            format!(
                "skipped the project's config in {}, which you have not trusted as it now is; \
                 pass --approve for one run, or run `menshen check` in a terminal to trust it",
                dir.display()
            )
        }));
        warnings.iter().for_each(terminal::warning);
        let builder = host_builder(&home).config(&config).trace(self.trace);
        Ok(Setup {
            sources: self.sources(&config),
            config,
            builder,
            warnings,
        })
    }

    /// Reads the config without a word to the terminal, as for a reload.
    pub(crate) fn read_config(&self, home: &Path) -> anyhow::Result<Config> {
        let mut config = match (&self.config, &self.plugin) {
            (Some(file), _) => Config::from_file(file)?,
            // The operator's hooks and model still apply; only the entries are left out.
            (None, Some(_)) => Config::from_home(home)?,
            (None, None) => Config::discover(home, Path::new("."))?,
        };
        if self.approve {
            config.approve_project()?;
        }
        Ok(config)
    }

    pub(crate) fn sources(&self, config: &Config) -> Vec<Source> {
        match &self.plugin {
            Some(file) => vec![self.allow.iter().fold(
                Source::file(file).written_in(FrontEnd::Flags),
                Source::allow,
            )],
            None if self.config.is_some() => config.sources(),
            None => {
                let installed = default_home().map(|home| packages(&home).sources());
                [config.sources(), installed.unwrap_or_default()].concat()
            }
        }
    }

    pub(crate) async fn load(&self) -> anyhow::Result<Loaded> {
        self.open()?.load().await
    }
}

impl Setup {
    /// Loads the plugins, and reports errors and warnings on stderr.
    pub(crate) async fn load(self) -> anyhow::Result<Loaded> {
        let toolbox = Toolbox::new(&self.config)?;
        let host = toolbox.register(self.builder).build()?;
        Ok(Loaded::new(host, toolbox, self.sources).await)
    }
}

/// Plugins that can call the built-in tools for as long as this lives.
pub(crate) struct Loaded {
    pub(crate) host: Host,
    pub(crate) toolbox: Toolbox,
    plugins: Plugins,
    _serving: Serving,
}

impl Loaded {
    pub(crate) async fn new(host: Host, toolbox: Toolbox, sources: Vec<Source>) -> Self {
        let plugins = host.load_all(sources).await;
        plugins.errors().iter().for_each(terminal::error);
        plugins.warnings().iter().for_each(terminal::warning);
        let _serving = toolbox.serve(&plugins);
        Self { host, toolbox, plugins, _serving }
    }
}

impl Deref for Loaded {
    type Target = Plugins;

    fn deref(&self) -> &Plugins {
        &self.plugins
    }
}
