//! The `[launcher]` table of the operator's config.

use std::collections::HashMap;
use std::num::NonZeroU64;
use std::time::Duration;

use menshen::{Config, ConfigError};
use serde::Deserialize;
use toml::Spanned;

use crate::args::{Extras, List};

/// The top-level config keys that the launcher reads.
pub const CONFIG_KEYS: &[&str] = &["launcher"];

/// What the operator has set for launcher plugins.
#[derive(Clone, Debug)]
pub struct Settings {
    pub(crate) start_timeout: Duration,
    /// By id in lower case, as ids that differ only in case are one package.
    extras: HashMap<String, Extras>,
}

#[derive(Deserialize)]
struct File {
    launcher: Option<Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    start_timeout_ms: Option<NonZeroU64>,
    #[serde(default)]
    plugins: HashMap<String, PluginTable>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PluginTable {
    allow_jvm_args: Vec<Spanned<String>>,
    allow_game_args: Vec<Spanned<String>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            start_timeout: Duration::from_secs(120),
            extras: HashMap::new(),
        }
    }
}

impl Settings {
    /// Reads `[launcher]`. Pass the operator's own config, never one that came with a modpack.
    ///
    /// # Errors
    /// If a key is unknown, or an allowance is malformed or names an identity option.
    pub fn read(config: &Config) -> Result<Self, ConfigError> {
        let mut settings = Self::default();
        for file in config.files() {
            let Some(table) = file.parse::<File>()?.launcher else {
                continue;
            };
            if let Some(milliseconds) = table.start_timeout_ms {
                settings.start_timeout = Duration::from_millis(milliseconds.get());
            }
            for (
                plugin,
                PluginTable {
                    allow_jvm_args,
                    allow_game_args,
                },
            ) in table.plugins
            {
                let extras = settings.extras_mut(&plugin);
                for (list, patterns) in [(List::Jvm, allow_jvm_args), (List::Game, allow_game_args)]
                {
                    for pattern in patterns {
                        extras
                            .allow(list, pattern.get_ref())
                            .map_err(|rule| file.error_at(pattern.span(), rule))?;
                    }
                }
            }
        }
        Ok(settings)
    }

    /// The arguments that one plugin may add beyond the allowlist.
    pub fn extras_mut(&mut self, plugin: &str) -> &mut Extras {
        self.extras.entry(plugin.trim().to_lowercase()).or_default()
    }

    pub(crate) fn extras(&self, plugin: &str) -> Extras {
        self.extras
            .get(&plugin.to_lowercase())
            .cloned()
            .unwrap_or_default()
    }
}
