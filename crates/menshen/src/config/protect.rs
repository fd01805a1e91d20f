//! What the operator's configs put off limits, whether or not this run uses them.

use std::env;
use std::path::Path;

use menshen_gate::{Credential, Protected, disk};
use menshen_policy::ConfigFile;

use super::{CONFIG, Config, Owner, SETTINGS, read_file};
use crate::source::plugin_files;

const MAX_KEY_FILE_BYTES: u64 = 64 << 10;

impl Config {
    pub(crate) fn protect(&self, protected: &Protected) {
        for path in &self.main_paths {
            protected.freeze(path, "the config");
            protected.freeze(&path.with_file_name(SETTINGS), "the config");
        }
        for file in &self.files {
            protect_named_in(protected, file);
        }
    }

    /// Protects the configs that other runs would use, mistakes and all.
    pub(crate) fn protect_others(&self, protected: &Protected, home: &Path, workspace: &Path) {
        let project = workspace.join(".menshen");
        for (dir, base, owner) in [
            (home, home, Owner::Operator),
            (&project, workspace, Owner::Project),
        ] {
            for path in [CONFIG, SETTINGS].map(|name| dir.join(name)) {
                if path.symlink_metadata().is_err() || self.files.iter().any(|it| it.path() == path)
                {
                    continue;
                }
                // Its folder is off limits, but it can be a symlink to anywhere.
                protected.freeze(&path, "the config");
                match read_file(&path, base, owner) {
                    Ok(file) => file.iter().for_each(|it| protect_named_in(protected, it)),
                    Err(_) => protected.hide(&path, MAY_HOLD_A_KEY),
                }
            }
        }
    }
}

const MAY_HOLD_A_KEY: &str = "a config that cannot be read, and may hold an api_key";

fn protect_named_in(protected: &Protected, file: &ConfigFile) {
    let user_home = env::home_dir().unwrap_or_default();
    let resolve = |path: &str| file.resolve(path, &user_home);
    let is_valid = file.visit_strings(|keys, text| {
        let is = |key: &str| keys.last().is_some_and(|it| it.eq_ignore_ascii_case(key));
        match keys {
            _ if text.trim().is_empty() => {}
            ["extensions", "path"] => protect_plugins(protected, &resolve(text)),
            [.., "secrets", "env"] => protected.hide_variable(text, Credential::Secret),
            // An entry's `config` is its plugin's to see, but no other's.
            ["extensions", "config", _] if is("api_key") => {
                protected.hide(file.path(), "a config that holds an api_key");
            }
            ["extensions", "config", _] => {}
            // At any depth, since a key written below a table's header lands in that table.
            _ if is("api_key") => {
                protected.hide(file.path(), "a config that holds an api_key");
                protected.hide_value(text, Credential::ApiKey);
            }
            _ if is("api_key_file") => protect_key_file(protected, &resolve(text)),
            _ => {}
        }
    });
    if !is_valid {
        protected.hide(file.path(), MAY_HOLD_A_KEY);
    }
}

/// A FIFO is not opened. Whoever needs the key reads it, and protects its value.
fn protect_key_file(protected: &Protected, path: &Path) {
    protected.hide(path, "the api_key_file");
    let key = disk::read_bounded(path, MAX_KEY_FILE_BYTES).unwrap_or_default();
    let key = String::from_utf8_lossy(&key);
    protected.hide_value(key.trim_start_matches('\u{feff}'), Credential::ApiKey);
}

/// Keeps every plugin from changing a plugin's file, or a folder of them.
pub(crate) fn protect_plugins(protected: &Protected, path: &Path) {
    let files = plugin_files(path).unwrap_or_default();
    let links = files.iter().filter(|file| file.is_symlink());
    for path in links.map(AsRef::as_ref).chain([path]) {
        protected.freeze(path, "what plugins are loaded from");
    }
}
