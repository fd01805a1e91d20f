//! From sources to running plugins.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use menshen_gate::{Caller, Credential, Profile, Secrets};
use menshen_policy::{Grants, one_line};

use crate::config::protect_plugins;
use crate::error::LoadError;
use crate::host::Host;
use crate::origin::Origin;
use crate::plugin::{Plugin, used_exports};
use crate::reach;
use crate::runtime::Guest;
use crate::source::{Source, digest};

/// It becomes the name of a folder.
const MAX_NAME_BYTES: usize = 255;

/// One plugin whose grants are known and whose code has not been looked at.
pub(crate) struct Candidate {
    name: String,
    data_dir: PathBuf,
    grants: Grants,
    warnings: Vec<String>,
    pub(crate) source: Source,
}

/// Expands folders, parses grants and refuses plugins that would share a store. All their files
/// are put off limits before any of them runs.
pub(crate) fn candidates(
    host: &Host,
    sources: impl IntoIterator<Item = Source>,
) -> Vec<Result<Candidate, LoadError>> {
    let (sources, protected) = (Vec::from_iter(sources), host.protected());
    for source in &sources {
        if let Origin::Path(path) = &source.origin {
            protect_plugins(protected, path);
        }
        for secret in &source.secrets {
            protected.hide_variable(&secret.env, Credential::Secret);
        }
    }
    let mut candidates = Vec::new();
    for source in sources {
        let grants = source.asked.grants(host.catalog());
        match source.origins() {
            Ok(origins) => candidates.extend(origins.into_iter().map(|origin| {
                let source = Source {
                    origin,
                    ..source.clone()
                };
                let name = source.name();
                Candidate::new(host, source, grants.clone())
                    .map_err(|why| LoadError::new(&name, why))
            })),
            Err(why) => candidates.push(Err(LoadError::new(&source.name(), why))),
        }
    }
    refuse_shared_stores(&mut candidates);
    refuse_namesakes(&mut candidates);
    candidates
}

/// If the later one won, reordering the config would hand one plugin's memory to another.
fn refuse_shared_stores(candidates: &mut [Result<Candidate, LoadError>]) {
    let folder = |candidate: &Candidate| candidate.data_dir.to_string_lossy().to_lowercase();
    let mut claims = HashMap::<String, (usize, bool)>::new();
    for candidate in candidates.iter().flatten() {
        let (count, has_store) = claims.entry(folder(candidate)).or_default();
        *count += 1;
        *has_store |= candidate.grants.holds("storage:kv");
    }
    for slot in candidates {
        if let Ok(candidate) = slot
            && matches!(claims.get(&folder(candidate)), Some((2.., true)))
        {
            let why = "another plugin has the same name, and they would share a store; give one entry a `name`, or rename one of the files";
            *slot = Err(LoadError::new(&candidate.name, why));
        }
    }
}

/// The app knows its plugins by name, and could not tell whose start hook is calling.
fn refuse_namesakes(candidates: &mut [Result<Candidate, LoadError>]) {
    let mut names = HashSet::new();
    for slot in candidates {
        if let Ok(candidate) = slot
            && candidate.source.start_hook.is_some()
            && !names.insert(candidate.name.to_lowercase())
        {
            let why = "another plugin has the same name";
            *slot = Err(LoadError::new(&candidate.name, why));
        }
    }
}

impl Candidate {
    fn new(host: &Host, source: Source, grants: Result<Grants, String>) -> Result<Self, String> {
        let name = source.name();
        // The name becomes a folder's name, and the prefix that tells who is speaking.
        if matches!(name.as_str(), "" | "." | "..")
            || name.contains(['/', '\\'])
            || one_line(&name) != name
            || name.len() > MAX_NAME_BYTES
        {
            return Err("its name is not one that a plugin can have; rename the file, or change the entry's `name`".to_owned());
        }
        let data_dir = source
            .data_dir
            .clone()
            .unwrap_or_else(|| host.home().join("extensions").join(&name));
        let (grants, warnings) = reach::resolve(grants?, host.workspace());
        Ok(Self {
            name,
            data_dir,
            grants,
            warnings,
            source,
        })
    }

    /// Whether `running` is this same plugin, and holds no more than it is now granted.
    pub(crate) fn may_fall_back_on(&self, running: &Plugin) -> bool {
        running.data_dir() == self.data_dir && self.grants.covers(running.grants())
    }

    pub(crate) async fn load(self, host: &Host) -> Result<Plugin, LoadError> {
        let name = self.name.clone();
        self.start(host)
            .await
            .map_err(|why| LoadError::new(&name, host.gate.redact(&why)))
    }

    async fn start(mut self, host: &Host) -> Result<Plugin, String> {
        let warnings = std::mem::take(&mut self.warnings);
        Plugin::start(host, self.guest(host).await?, warnings).await
    }

    async fn guest(self, host: &Host) -> Result<Guest, String> {
        let Self {
            name,
            data_dir,
            grants,
            source,
            ..
        } = self;
        let secrets = Secrets::from_env(&source.secrets, &grants).map_err(|why| why.to_string())?;
        for name in grants
            .named("env:read")
            .iter()
            .filter_map(|grant| grant.get("name"))
        {
            host.gate
                .check_variable(&name)
                .map_err(|why| why.to_string())?;
        }
        let program = host.runtime.program(&name, &verified(&source)?).await?;
        let program = program.giving_way(&host.conventions.reserved_tools, &name);
        let mut profile = Profile::new(name, grants, data_dir);
        profile.file = source.origin.file();
        profile.secrets = secrets;
        profile.config = source.config.clone();
        profile.approvals = source.approvals.clone();
        profile.requests_per_minute = source.requests_per_minute;
        let caller = Caller::new(Arc::clone(&host.gate), profile);
        let runtime = Arc::clone(&host.runtime);
        Ok(Guest::new(runtime, program, caller, &source))
    }
}

/// Goes as far with loading as it takes to know that the host can call the plugin.
pub(crate) async fn try_out(host: &Host, source: Source) -> Result<(), String> {
    let grants = source.asked.grants(host.catalog());
    let guest = Candidate::new(host, source, grants)?.guest(host).await?;
    match used_exports(&guest, &host.conventions).await {
        // A script's top level may fail merely for want of a grant that it will have.
        Err(why) if !guest.caller().was_refused() => Err(why),
        _ => Ok(()),
    }
}

/// A pinned file is read once, so the bytes that are checked here are the bytes that run.
fn verified(source: &Source) -> Result<Origin, String> {
    if source.sha256.is_none() && source.trusted_files.is_none() {
        return Ok(source.origin.clone());
    }
    let code = source.origin.read()?;
    let digest = digest(&code.bytes);
    if let Some(expected) = &source.sha256
        && *expected != hex::encode(digest)
    {
        return Err(format!(
            "its sha256 is {}, and the config says {expected}",
            hex::encode(digest)
        ));
    }
    if let (Some(trusted), Origin::Path(path)) = (&source.trusted_files, &source.origin)
        && trusted.get(path) != Some(&digest)
    {
        return Err("it has changed since the project's config was trusted".to_owned());
    }
    let name = source.name();
    Ok(Origin::Memory { name, code })
}
