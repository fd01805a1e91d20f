//! What a package needs from its operator: settings, folders and secrets.

use std::collections::HashSet;

use jsonc_parser::ast::{Object, Value as Node};
use jsonc_parser::common::Ranged;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ApiVersion;
use super::reader::{resembles, to_json};
use crate::Secret;

const KEYS: [&str; 3] = ["settings", "folders", "secrets"];
const MAX_ITEMS: usize = 100;
const MAX_NAME_CHARS: usize = 64;

/// What a manifest asks its operator for. It gets none of these by asking.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Inputs {
    /// Values that it reads with `config.get`.
    pub settings: Vec<SettingInput>,
    /// Folders for the operator to choose.
    pub folders: Vec<FolderInput>,
    /// Credentials for the host to add to its requests.
    pub secrets: Vec<SecretInput>,
}

/// A value that a package reads with `config.get`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SettingInput {
    /// Its key.
    pub name: String,
    /// What it is for.
    #[serde(default)]
    pub description: String,
    /// Its value until the operator sets one.
    #[serde(default, deserialize_with = "scalar_as_text")]
    pub default: Option<String>,
    /// Whether the package is of no use without a value.
    #[serde(default)]
    pub required: bool,
}

/// A folder that the operator chooses. The package reads its path as the setting `name`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FolderInput {
    /// The setting that holds its path.
    pub name: String,
    /// What it is for.
    #[serde(default)]
    pub description: String,
    /// Whether the package also writes there.
    #[serde(default)]
    pub write: bool,
}

/// A credential that the host adds to a package's requests, once the operator has bound it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SecretInput {
    /// The variable, or the stored secret, that its author expects to hold the value.
    #[serde(alias = "name")]
    pub env: String,
    /// What it is for.
    #[serde(default)]
    pub description: String,
    /// The one host that gets it.
    pub host: String,
    /// The header's name.
    pub header: String,
    /// Text before the value, such as `Bearer `.
    #[serde(default)]
    pub prefix: String,
}

impl SecretInput {
    /// The binding that takes its value from the variable or the stored secret `name`.
    pub fn bound_to(&self, name: &str) -> Secret {
        Secret::new(name, &self.host, &self.header, &self.prefix)
    }

    /// Whether `secret` fills the header that it asks for.
    pub fn is_met_by(&self, secret: &Secret) -> bool {
        let same = |one: &str, other: &str| one.trim().eq_ignore_ascii_case(other.trim());
        same(&self.host, &secret.host) && same(&self.header, &secret.header)
    }
}

fn scalar_as_text<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(from)? {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text)),
        Value::Array(_) | Value::Object(_) => Err(serde::de::Error::custom(
            "`default` must be a string, a number or a boolean",
        )),
        scalar => Ok(Some(scalar.to_string())),
    }
}

type Mistakes = Vec<(usize, String)>;

/// Returns the inputs, and a warning for each key that an earlier version ignores.
pub(super) fn read(
    manifest: &Object<'_>,
    version: ApiVersion,
    mistakes: &mut Mistakes,
) -> (Inputs, Vec<String>) {
    let (mut inputs, mut warnings) = (Inputs::default(), Vec::new());
    // Settings and folders share the plugin's `config`.
    let (mut settings, mut secrets) = (HashSet::new(), HashSet::new());
    for property in &manifest.properties {
        let (written, list) = (property.name.as_str().trim(), &property.value);
        let Some(key) = KEYS.into_iter().find(|key| resembles(written, key)) else {
            continue;
        };
        match (version, written.eq_ignore_ascii_case(key)) {
            (ApiVersion::V2_1, true) => match key {
                "settings" => (inputs.settings).extend(items(key, list, &mut settings, mistakes)),
                "folders" => (inputs.folders).extend(items(key, list, &mut settings, mistakes)),
                _ => (inputs.secrets).extend(items(key, list, &mut secrets, mistakes)),
            },
            (ApiVersion::V2_1, false) => {
                let message = format!("unknown key `{written}` (did you mean `{key}`?)");
                mistakes.push((property.start(), message));
            }
            (_, true) => warnings.push(format!(
                "its manifest's `{key}` is ignored, since that takes apiVersion 2.1"
            )),
            (_, false) => {}
        }
    }
    (inputs, warnings)
}

fn items<T: DeserializeOwned>(
    key: &str,
    list: &Node<'_>,
    names: &mut HashSet<String>,
    mistakes: &mut Mistakes,
) -> Vec<T> {
    let Some(array) = list.as_array().filter(|it| it.elements.len() <= MAX_ITEMS) else {
        let message = format!("`{key}` must be an array of at most {MAX_ITEMS} objects");
        mistakes.push((list.start(), message));
        return Vec::new();
    };
    let mut item = |json: Value| {
        let item = T::deserialize(&json).map_err(|error| error.to_string())?;
        let name = json.get("name").or_else(|| json.get("env"));
        let name = name.and_then(Value::as_str).unwrap_or_default();
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        if !(1..=MAX_NAME_CHARS).contains(&name.len()) || !name.chars().all(is_allowed) {
            Err(format!(
                "a name is up to {MAX_NAME_CHARS} ASCII letters, digits, `_`, `-` and `.`"
            ))
        } else if !names.insert(name.to_owned()) {
            Err(format!("`{name}` is given twice"))
        } else {
            Ok(item)
        }
    };
    let read = |node: &Node<'_>| {
        let noted = |why| mistakes.push((node.start(), format!("in `{key}`: {why}")));
        item(to_json(node)).map_err(noted).ok()
    };
    array.elements.iter().filter_map(read).collect()
}
