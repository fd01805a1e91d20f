//! A project's own config, which is used only once the operator has trusted that exact content.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use menshen_gate::disk;
use menshen_policy::ConfigError;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::{CONFIG, Config, Owner, SETTINGS};
use crate::origin::Origin;
use crate::source::digest;

const VERSION: u32 = 1;
const MAX_RECORD_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub(super) struct Project {
    dir: PathBuf,
    /// A mistake in a config that nobody trusts must not stop the host.
    config: Result<Box<Config>, ConfigError>,
    record_path: PathBuf,
}

/// What is kept when a project is trusted.
#[derive(Serialize, Deserialize)]
struct Trust {
    version: u32,
    project: String,
    sha256: String,
}

impl Project {
    pub(super) fn find(home: &Path, workspace: &Path) -> Option<Self> {
        let workspace = workspace.canonicalize().ok()?;
        let dir = workspace.join(".menshen");
        let exists = [CONFIG, SETTINGS]
            .iter()
            .any(|name| dir.join(name).exists());
        if !exists || dir.canonicalize().ok() == home.canonicalize().ok() {
            return None;
        }
        let record_name = hex::encode(digest(workspace.as_os_str().as_encoded_bytes()));
        Some(Self {
            config: Config::read(&dir.join(CONFIG), &workspace, Owner::Project).map(Box::new),
            record_path: home.join("trust").join(record_name).with_extension("json"),
            dir,
        })
    }

    pub(super) fn dir(&self) -> &Path {
        &self.dir
    }

    pub(super) fn config(&self) -> Result<&Config, ConfigError> {
        self.config.as_deref().map_err(Clone::clone)
    }

    pub(super) fn if_trusted(&self) -> Option<Config> {
        let record = disk::read_bounded(&self.record_path, MAX_RECORD_BYTES).ok()?;
        let trust: Trust = serde_json::from_slice(&record).ok()?;
        let (config, sha256) = pin(self.config().ok()?);
        (trust.version == VERSION && trust.sha256 == sha256).then_some(config)
    }

    pub(super) fn trust(&self) -> Result<Config, ConfigError> {
        let (config, sha256) = pin(self.config()?);
        let trust = Trust {
            version: VERSION,
            project: self.dir.to_string_lossy().into_owned(),
            sha256,
        };
        self.save(&trust).map_err(|error| {
            ConfigError::new(&self.record_path, format!("cannot write it: {error}"))
        })?;
        Ok(config)
    }

    fn save(&self, trust: &Trust) -> io::Result<()> {
        let dir = self.record_path.parent().unwrap_or(&self.record_path);
        disk::create_private_dir(dir)?;
        let mut draft = tempfile::NamedTempFile::new_in(dir)?;
        draft.write_all(&serde_json::to_vec(trust)?)?;
        draft.persist(&self.record_path)?;
        Ok(())
    }
}

/// Digests the config and the plugins that it names, and ties its sources to those very bytes.
fn pin(config: &Config) -> (Config, String) {
    let mut whole = Sha256::new();
    let mut add = |path: &Path, contents| {
        whole.update(digest(
            path.file_name().unwrap_or_default().as_encoded_bytes(),
        ));
        whole.update(contents);
    };
    for file in &config.files {
        add(file.path(), digest(file.text().as_bytes()));
    }
    let mut plugins = HashMap::new();
    for origin in config
        .sources
        .iter()
        .flat_map(|source| source.origins().unwrap_or_default())
    {
        if let (Origin::Path(path), Ok(code)) = (&origin, origin.read()) {
            let contents = digest(&code.bytes);
            add(path, contents);
            plugins.insert(path.clone(), contents);
        }
    }
    let plugins = Arc::new(plugins);
    let mut config = config.clone();
    for source in &mut config.sources {
        source.trusted_files = Some(Arc::clone(&plugins));
    }
    (config, hex::encode(whole.finalize()))
}
