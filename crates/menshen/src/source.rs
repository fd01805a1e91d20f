//! What to load, and what to grant it.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use menshen_gate::{Approvals, Budget};
use menshen_policy::{Catalog, ConfigFile, Entry, FrontEnd, Grants, Manifest, Secret};
use sha2::{Digest as _, Sha256};

use crate::config::Trusted;
use crate::error::LoadError;
use crate::limits::Limits;
use crate::origin::{Code, Origin, has_extension};
use crate::selection::Selection;

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const DEFAULT_MEMORY_MB: u32 = 256;
const DEFAULT_MAX_FILES: usize = 64;

/// A plugin, or a folder of plugins, with its grants and limits.
#[derive(Clone)]
#[must_use]
pub struct Source {
    pub(crate) origin: Origin,
    /// Its name, if not its file's.
    pub(crate) name: Option<String>,
    pub(crate) asked: Asked,
    pub(crate) timeout: Duration,
    pub(crate) memory_mb: u32,
    pub(crate) max_files: usize,
    /// Those that the gate enforces.
    pub(crate) limits: Limits,
    pub(crate) time_zone: Option<String>,
    pub(crate) sha256: Option<String>,
    /// The files that the operator trusted along with a project's config.
    pub(crate) trusted: Option<Arc<Trusted>>,
    /// Where its data lives, if not under `extensions` in the home folder.
    pub(crate) data_dir: Option<PathBuf>,
    pub(crate) approvals: Option<Arc<dyn Approvals>>,
    pub(crate) manifest: Option<Arc<Manifest>>,
    /// How the operator manages it, if it is an installed package.
    pub(crate) command: Option<Arc<str>>,
    pub(crate) secrets: Vec<Secret>,
    pub(crate) config: BTreeMap<String, String>,
    pub(crate) start_hook: Option<StartHook>,
    pub(crate) args: Vec<String>,
    pub(crate) selection: Selection,
    pub(crate) starts_at_load: bool,
    pub(crate) pins_tools: bool,
    /// For the operator, once it has loaded.
    pub(crate) warnings: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct StartHook {
    pub(crate) name: String,
    pub(crate) payload: String,
    pub(crate) budget: Budget,
}

pub(crate) type Digest = [u8; 32];

pub(crate) fn digest(bytes: &[u8]) -> Digest {
    Sha256::digest(bytes).into()
}

/// The grants as they were written.
#[derive(Clone)]
pub(crate) struct Asked {
    pub(crate) front_end: FrontEnd,
    pub(crate) entry: Option<Arc<(Entry, ConfigFile)>>,
    pub(crate) capabilities: Vec<String>,
    /// Those that need no consent, whatever the front end.
    pub(crate) unasked: Vec<String>,
    /// What the operator adds to a package's own.
    pub(crate) table: Option<Arc<(Entry, ConfigFile)>>,
    /// Whether it is a package that the app loads with no review.
    pub(crate) is_uninstalled: bool,
}

impl Source {
    /// A `.wasm`, `.js` or `.ts` file, or a folder of `.wasm` and `.js` files, with no grants. A plugin's name is its
    /// file's, less the last extension.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::new(Origin::Path(path.into()))
    }

    /// An MCP server from npm, with no grants: `NAME`, `NAME@VERSION`, or `./FOLDER` for one that npm
    /// has installed there. The first load fetches it with the `npm` on the path, and runs none of
    /// its scripts. Its name is the package's, less the scope.
    pub fn npm(spec: &str) -> Self {
        Self::new(Origin::npm(spec, crate::npm::from_here))
    }

    /// A native MCP server, with no grants: a program on the `PATH`, or a path to one. It takes a
    /// call of [`native::serve`](crate::native::serve) in `main`. Its name is the program's.
    pub fn command(program: &str) -> Self {
        Self::new(Origin::Command(program.to_owned())).memory_mb(menshen_confine::DEFAULT_MEMORY_MB)
    }

    /// What follows `npm:`, where a person has written that in place of a path.
    pub fn npm_spec(path: &Path) -> Option<&str> {
        crate::npm::strip_scheme(path.to_str()?.trim_start())
    }

    /// A plugin that is already in memory, with no grants. `file_name` gives it its name and its
    /// language, as it would on disk.
    pub fn bytes(file_name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        let code = Code {
            file_name: file_name.to_owned(),
            bytes: Arc::new(bytes.into()),
            package: None,
        };
        Self::new(Origin::Memory {
            name: stem(Path::new(file_name)),
            code,
        })
    }

    pub(crate) fn failed(name: &str, why: &impl ToString) -> Self {
        Self::new(Origin::Failed {
            name: name.to_owned(),
            why: why.to_string(),
        })
    }

    pub(crate) fn new(origin: Origin) -> Self {
        Self {
            origin,
            name: None,
            asked: Asked {
                front_end: FrontEnd::Code,
                entry: None,
                capabilities: Vec::new(),
                unasked: Vec::new(),
                table: None,
                is_uninstalled: false,
            },
            timeout: DEFAULT_TIMEOUT,
            memory_mb: DEFAULT_MEMORY_MB,
            limits: Limits::default(),
            time_zone: None,
            max_files: DEFAULT_MAX_FILES,
            sha256: None,
            trusted: None,
            command: None,
            data_dir: None,
            approvals: None,
            manifest: None,
            secrets: Vec::new(),
            config: BTreeMap::new(),
            start_hook: None,
            args: Vec::new(),
            selection: Selection::default(),
            starts_at_load: false,
            pins_tools: true,
            warnings: Vec::new(),
        }
    }

    pub(crate) fn from_entry(entry: Entry, file: &ConfigFile) -> Self {
        let user_home = std::env::home_dir().unwrap_or_default();
        let origin = entry.origin().get_ref();
        let bare = match &entry.command {
            Some(command) => {
                let program = match origin.contains('/') {
                    true => file
                        .resolve(origin, &user_home)
                        .to_string_lossy()
                        .into_owned(),
                    false => origin.trim().to_owned(),
                };
                let args = command.iter().skip(1).map(|it| expand_home(it.get_ref()));
                args.fold(Self::command(&program), Self::arg)
            }
            None if entry.npm.is_some() => {
                Self::new(Origin::npm(origin, |path| file.resolve(path, &user_home)))
            }
            None => Self::file(file.resolve(origin, &user_home)),
        };
        let configured = bare.configured_by(&entry);
        Self {
            max_files: entry.max_files.unwrap_or(DEFAULT_MAX_FILES),
            sha256: entry
                .sha256
                .as_ref()
                .map(|digest| digest.get_ref().trim().to_ascii_lowercase()),
            name: entry.name.as_ref().map(|name| name.trim().to_owned()),
            asked: Asked {
                front_end: FrontEnd::Entry,
                entry: Some(Arc::new((entry, file.clone()))),
                capabilities: Vec::new(),
                unasked: Vec::new(),
                table: None,
                is_uninstalled: false,
            },
            ..configured
        }
    }

    /// Takes what an entry and a package's table have in common.
    pub(crate) fn configured_by(mut self, entry: &Entry) -> Self {
        self.secrets.extend(entry.secrets.iter().cloned());
        self.config.extend(entry.config.clone());
        self.config
            .extend((entry.env.iter()).map(|(name, value)| (name.clone(), expand_home(value))));
        self.args
            .extend(entry.args.iter().map(|it| expand_home(it)));
        self.selection = Selection::of(entry);
        self.pins_tools = entry.pin_tools.unwrap_or(true);
        self.time_zone = entry.time_zone.clone().or(self.time_zone);
        self.limits(Limits::of(entry))
    }

    /// Sets the limits that `limits` sets, and leaves the others.
    pub fn limits(mut self, limits: Limits) -> Self {
        let timeout = limits.timeout_ms.map(|ms| Duration::from_millis(ms.get()));
        self.timeout = timeout.unwrap_or(self.timeout);
        self.memory_mb = limits.memory_mb.map_or(self.memory_mb, NonZeroU32::get);
        self.max_files = limits.max_files.map_or(self.max_files, |it| it.get());
        self.limits = limits.or(self.limits);
        self
    }

    /// A script's time zone, by default UTC: `local`, or a name such as `Europe/Oslo`.
    pub fn time_zone(mut self, name: impl Into<String>) -> Self {
        self.time_zone = Some(name.into());
        self
    }

    /// Grants a capability string. A mistake in it fails the load.
    pub fn allow(mut self, capability: impl Into<String>) -> Self {
        self.asked.capabilities.push(capability.into());
        self
    }

    /// Grants a capability string that needs no consent, even beside those of a manifest.
    pub fn allow_unasked(mut self, capability: impl Into<String>) -> Self {
        self.asked.unasked.push(capability.into());
        self
    }

    /// Says where the grants were written, so that refusals give their hints in that syntax.
    /// With [`FrontEnd::Manifest`], a High use also needs consent.
    pub fn written_in(mut self, front_end: FrontEnd) -> Self {
        self.asked.front_end = front_end;
        self
    }

    /// The wall time of one call, by default a minute.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// The memory of one instance, by default 256 MiB.
    pub fn memory_mb(mut self, megabytes: u32) -> Self {
        self.memory_mb = megabytes;
        self
    }

    /// The rate of network requests, by default 600 a minute.
    pub fn requests_per_minute(mut self, requests: NonZeroU32) -> Self {
        self.limits.requests_per_minute = Some(requests);
        self
    }

    /// Its manifest, if it comes from a package.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_deref()
    }

    /// What it asks to be granted, in a host with this catalog.
    ///
    /// # Errors
    ///
    /// Fails with every mistake in its grants.
    pub fn grants(&self, catalog: &Catalog) -> Result<Grants, LoadError> {
        (self.asked.grants(catalog)).map_err(|why| LoadError::new(&self.name(), why))
    }

    /// Has the host add a credential to the plugin's requests for one host.
    pub fn secret(mut self, secret: Secret) -> Self {
        self.secrets.push(secret);
        self
    }

    /// Starts an MCP server as it loads, even if its tools are known, to find out whether it can.
    pub fn start_at_load(mut self) -> Self {
        self.starts_at_load = true;
        self
    }

    /// Gives an MCP server one more argument.
    pub fn arg(mut self, argument: impl Into<String>) -> Self {
        self.args.push(argument.into());
        self
    }

    /// Gives the plugin a setting, as an entry's `config` table does. An MCP server finds it among
    /// its environment variables.
    pub fn setting(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.config.insert(key.into(), value.into());
        self
    }

    /// Calls a hook whenever the plugin gets a fresh instance, the first too. `budget` covers the
    /// hook and the plugin's own start-up. Such plugins load side by side, and one whose hook
    /// fails does not load.
    pub fn start_hook(mut self, name: &str, payload_json: &str, budget: Budget) -> Self {
        self.start_hook = Some(StartHook {
            name: name.to_owned(),
            payload: payload_json.to_owned(),
            budget,
        });
        self
    }

    /// The plugin's name, or the folder's.
    pub fn name(&self) -> String {
        match &self.origin {
            Origin::Path(path) => self.name.clone().unwrap_or_else(|| stem(path)),
            Origin::Command(program) => self
                .name
                .clone()
                .unwrap_or_else(|| crate::native::name_of(program)),
            Origin::Npm(npm) => self.name.clone().unwrap_or_else(|| npm.name()),
            Origin::Memory { name, .. } | Origin::Views { name } | Origin::Failed { name, .. } => {
                name.clone()
            }
        }
    }

    pub(crate) fn is_enabled(&self) -> bool {
        (self.asked.entry.as_ref()).is_none_or(|it| it.0.enabled != Some(false))
    }

    /// One origin for each plugin: a folder gives its own, one level deep and sorted.
    pub(crate) fn origins(&self) -> Result<Vec<Origin>, String> {
        let folder = match &self.origin {
            Origin::Path(path) if path.is_dir() => path,
            Origin::Failed { why, .. } => return Err(why.clone()),
            single => return Ok(vec![single.clone()]),
        };
        if self.name.is_some() {
            return Err("`name` is for one plugin, and this entry's path is a folder".to_owned());
        }
        let mut files = plugin_files(folder)
            .map_err(|error| format!("cannot list {}: {error}", folder.display()))?;
        if files.len() > self.max_files {
            let (count, limit) = (files.len(), self.max_files);
            return Err(format!(
                "{} holds {count} plugins, over max_files = {limit}",
                folder.display()
            ));
        }
        files.sort_unstable();
        Ok(files.into_iter().map(Origin::Path).collect())
    }
}

impl Asked {
    /// The grants, or every mistake in them, one to a line.
    pub(crate) fn grants(&self, catalog: &Catalog) -> Result<Grants, String> {
        let lines = |errors: Vec<String>| errors.join("\n");
        let grants_in = |written: &Option<Arc<(Entry, ConfigFile)>>| {
            let grants = written
                .as_deref()
                .map(|(entry, file)| entry.grants(file, catalog));
            (grants.transpose())
                .map_err(|errors| lines(errors.iter().map(ToString::to_string).collect()))
        };
        let (from_entry, from_table) = (grants_in(&self.entry)?, grants_in(&self.table)?);
        let mut errors = Vec::new();
        let mut parse = |text: &String| {
            catalog
                .parse(text)
                .map_err(|error| errors.push(error.to_string()))
                .ok()
        };
        let added = Vec::from_iter(self.capabilities.iter().filter_map(&mut parse));
        let unasked = Vec::from_iter(self.unasked.iter().filter_map(parse));
        match from_entry {
            _ if !errors.is_empty() => return Err(lines(errors)),
            Some(grants) if added.is_empty() => Ok(grants),
            Some(grants) => Grants::new(self.front_end, grants.iter().cloned().chain(added)),
            None => Grants::new(self.front_end, added),
        }
        .and_then(|grants| from_table.iter().try_fold(grants, Grants::with_operators))
        .and_then(|grants| match unasked.is_empty() {
            true => Ok(grants),
            false => grants.with_operators(&Grants::new(FrontEnd::Code, unasked)?),
        })
        .map(|grants| match self.is_uninstalled {
            true => grants.uninstalled(),
            false => grants,
        })
        .map_err(|error| error.to_string())
    }
}

/// No shell has seen a config's text, and a server's own `~` is its private home.
fn expand_home(text: &str) -> String {
    match (text.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest).to_string_lossy().into_owned(),
        _ => text.to_owned(),
    }
}

pub(crate) fn plugin_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let is_plugin = |path: &PathBuf| {
        // Hidden files are left by editors and archivers, such as macOS's `._name.wasm`.
        has_extension(path, &["wasm", "js"]) && !stem(path).starts_with('.') && !path.is_dir()
    };
    let paths = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()?;
    Ok(paths.into_iter().filter(is_plugin).collect())
}

fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or(path.as_os_str())
        .to_string_lossy()
        .into_owned()
}
