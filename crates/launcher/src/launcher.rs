//! A Menshen host with the launcher's catalog and operations.

use std::path::PathBuf;
use std::sync::Arc;

use menshen::package::Packages;
use menshen::{Export, Host, HostBuilder, Line, Operation, Output, SetupError, Source, stderr};

use crate::catalog::catalog;
use crate::folder::GameFolder;
use crate::ops::accounts::{Account, Accounts};
use crate::ops::events::Subscriptions;
use crate::ops::folder::FolderState;
use crate::ops::game::Game;
use crate::ops::logs::Recent;
use crate::session::Session;
use crate::settings::Settings;
use crate::tasks::Tasks;
use crate::token::Redactor;
use crate::{compatibility, ops};

/// Loads launcher plugins and stands between them and the launcher.
pub struct Launcher {
    pub(crate) host: Host,
    pub(crate) settings: Settings,
    pub(crate) folder: Option<GameFolder>,
    pub(crate) dry_run: bool,
    pub(crate) subscriptions: Arc<Subscriptions>,
    pub(crate) game: Arc<Game>,
    pub(crate) tasks: Arc<Tasks>,
    redactor: Redactor,
}

impl Launcher {
    /// Starts with what needs nothing from the launcher: arguments, events, storage, files, the
    /// network, tasks, the game's status and notifications as lines of output. State lives in `home`.
    pub fn builder(home: impl Into<PathBuf>) -> LauncherBuilder {
        LauncherBuilder {
            home: home.into(),
            settings: Settings::default(),
            accounts: None,
            folder: None,
            output: Box::new(|line: Line| stderr::write(&line.to_string())),
            adjustments: Vec::new(),
            desktop: false,
            can_launch: false,
            dry_run: false,
        }
    }

    /// The host beneath, which knows what is withheld.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Masks every reply, error, log line and audit record. Give it each token before plugins start.
    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// The installed launcher plugins. `command` is how a player manages them, for hints.
    pub fn packages(&self, command: &str) -> Packages {
        Packages::new(
            self.host.home().join("launcher"),
            self.host.catalog(),
            command,
        )
        .with_tables_in("launcher")
        .require(compatibility::check)
    }

    /// Loads the plugins and runs their `onLoad`. One that fails is reported and left out.
    pub async fn start(self, sources: impl IntoIterator<Item = Source>) -> Session {
        Session::start(self, sources.into_iter().collect()).await
    }
}

/// Sets up a [`Launcher`]. A capability that it is given no effect for is withheld.
#[must_use]
pub struct LauncherBuilder {
    home: PathBuf,
    settings: Settings,
    accounts: Option<Accounts>,
    folder: Option<GameFolder>,
    output: Box<dyn Output>,
    adjustments: Vec<Box<dyn FnOnce(HostBuilder) -> HostBuilder + Send>>,
    desktop: bool,
    can_launch: bool,
    dry_run: bool,
}

impl LauncherBuilder {
    /// Applies what the operator has set.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Offers `ctx.accounts`.
    pub fn accounts(self, accounts: impl Fn() -> Vec<Account> + Send + Sync + 'static) -> Self {
        Self {
            accounts: Some(Box::new(accounts)),
            ..self
        }
    }

    /// Offers `ctx.saves`, `ctx.instances`, `ctx.settings` and the game's log.
    pub fn game_folder(self, folder: GameFolder) -> Self {
        Self {
            folder: Some(folder),
            ..self
        }
    }

    /// Offers `ctx.system`, and shows notifications as popups too.
    pub fn desktop(self) -> Self {
        Self {
            desktop: true,
            ..self
        }
    }

    /// Sets where notifications and logs go, in place of stderr.
    pub fn output(self, output: impl Output) -> Self {
        Self {
            output: Box::new(output),
            ..self
        }
    }

    /// Makes writes do nothing: to the game folder, to the desktop, and to a plugin's store and files.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Offers one of the launcher's own operations, in place of any built-in one with its name.
    /// Take its capability from [`catalog`].
    pub fn register(mut self, operation: impl Operation) -> Self {
        self.can_launch |= operation
            .capabilities()
            .iter()
            .any(|spec| spec.name() == "game:launch");
        self.host(|host| host.register(operation))
    }

    /// Adjusts the host beneath, as to set who confirms High uses.
    pub fn host(
        mut self,
        adjust: impl FnOnce(HostBuilder) -> HostBuilder + Send + 'static,
    ) -> Self {
        self.adjustments.push(Box::new(adjust));
        self
    }

    /// Finishes the launcher.
    ///
    /// # Errors
    /// If WebAssembly cannot run on this system.
    pub fn build(self) -> Result<Launcher, SetupError> {
        let Self {
            home,
            settings,
            accounts,
            folder,
            output,
            adjustments,
            desktop,
            can_launch,
            dry_run,
        } = self;
        let (subscriptions, game, tasks) = Default::default();
        let (recent, redactor) = (Arc::<Recent>::default(), Redactor::default());

        let mut host = Host::with_catalog(catalog());
        host = ops::arguments::register(host);
        host = ops::events::register(host, &subscriptions);
        host = ops::game::register(host, &game, can_launch);
        host = ops::logs::register(host, &recent);
        host = ops::http::register(host);
        host = ops::download::register(host, &tasks, dry_run);
        host = ops::tasks::register(host, &tasks);
        host = ops::storage::register(host, dry_run);
        host = ops::files::register(host, &tasks, dry_run);
        host = ops::desktop::register_notify(host, desktop && !dry_run);
        if desktop {
            host = ops::desktop::register_system(host, dry_run);
        }
        if let Some(accounts) = accounts {
            host = ops::accounts::register(host, accounts);
        }
        if let Some(folder) = folder.clone() {
            host = ops::folder::register(
                host,
                FolderState {
                    folder,
                    tasks: Arc::clone(&tasks),
                    game: Arc::clone(&game),
                    dry_run,
                },
            );
        }

        // These come last, so that no adjustment can turn redaction off.
        let mask = redactor.clone();
        let host = adjustments
            .into_iter()
            .fold(host, |host, adjust| adjust(host));
        let host = host
            .home(home)
            .exports(&[Export::Hooks])
            .redact(move |text| mask.redact(text))
            .output(move |line: Line| {
                recent.keep(&line);
                output.show(line);
            });
        Ok(Launcher {
            host: host.build()?,
            settings,
            folder,
            dry_run,
            subscriptions,
            game,
            tasks,
            redactor,
        })
    }
}
