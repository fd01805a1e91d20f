//! The game's settings: `key:value` lines in `options.txt`.

use std::collections::{BTreeMap, HashSet};

use menshen::{Failure, FolderPath, json};
use serde_json::{Map, Value};

use super::GameFiles;
use super::helpers::{Doing, optional, replace};

const FILE: &str = "options.txt";
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_KEY_BYTES: usize = 128;
const MAX_VALUE_BYTES: usize = 16 << 10;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Settings that were checked and can be written.
#[derive(Clone, Debug, Default)]
pub(crate) struct Changes(BTreeMap<String, String>);

impl Changes {
    /// Takes an object, or the JSON text of one.
    pub(crate) fn parse(settings: Value) -> Result<Self, Failure> {
        let settings = match settings {
            Value::String(text) if text.len() as u64 > MAX_FILE_BYTES => {
                return Err(Failure::limit("settings are 1 MiB of text at most"));
            }
            Value::String(text) => {
                json::check(text.as_bytes())?;
                serde_json::from_str(&text).unwrap_or_default()
            }
            other => other,
        };
        let Value::Object(settings) = settings else {
            return Err(Failure::invalid(
                "settings must be a JSON object, such as {\"renderDistance\": 12}",
            ));
        };
        settings
            .into_iter()
            .map(|(key, value)| check(key, value))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub(crate) fn keys(&self) -> String {
        Vec::from_iter(self.0.keys().map(String::as_str)).join(", ")
    }

    pub(crate) fn describe(&self) -> String {
        Vec::from_iter(
            self.0
                .iter()
                .map(|(key, value)| format!("{key} to {value}")),
        )
        .join(", ")
    }
}

fn check(key: String, value: Value) -> Result<(String, String), Failure> {
    let plain = key
        .chars()
        .all(|c| c.is_alphanumeric() || "._- ".contains(c));
    if !plain || key.is_empty() || key.trim() != key || key.len() > MAX_KEY_BYTES {
        return Err(Failure::invalid(
            "a setting's name has up to 128 letters, digits, dots, dashes and underscores",
        ));
    }
    if names_something_to_run(&key) {
        let why =
            "no plugin can set a command, a Java path, JVM arguments or an environment variable";
        return Err(Failure::denied(format!("{key} is not writable: {why}")));
    }
    let value = match value {
        Value::String(text) => text,
        Value::Null => return Err(Failure::invalid(format!("{key} needs a value"))),
        other => other.to_string(),
    };
    if value.len() > MAX_VALUE_BYTES
        || value.contains(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'))
    {
        return Err(Failure::invalid(format!(
            "the value of {key} must be one line of 16 KiB at most"
        )));
    }
    Ok((key, value))
}

/// The game has no such setting, but a mod or a launcher may keep one in the same file.
fn names_something_to_run(key: &str) -> bool {
    let lower = key.to_lowercase();
    let is_key_binding = lower.starts_with("key_");
    let has_env = lower.starts_with("env")
        || ["Env", "ENV", "_env", ".env", "-env"]
            .iter()
            .any(|word| key.contains(word));
    let words = [
        "java",
        "jvm",
        "command",
        "cmd",
        "wrapper",
        "exec",
        "environment",
        "prelaunch",
        "postexit",
    ];
    !is_key_binding && (has_env || words.iter().any(|word| lower.contains(word)))
}

fn setting(line: &[u8]) -> Option<(String, String)> {
    let line = String::from_utf8_lossy(line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line));
    let (key, value) = line.split_once(':')?;
    Some((key.trim().to_owned(), value.trim().to_owned()))
}

fn lines(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    file.split_inclusive(|byte| *byte == b'\n')
}

impl GameFiles {
    pub(crate) fn settings(&self) -> Result<Map<String, Value>, Failure> {
        let file = read(&self.options()?)?;
        Ok(lines(&file)
            .filter_map(setting)
            .map(|(key, value)| (key, value.into()))
            .collect())
    }

    /// Leaves every other line as it was, byte for byte.
    pub(crate) fn change_settings(&self, Changes(changes): &Changes) -> Result<(), Failure> {
        let _turn = self.layout.settings_turn.lock();
        let path = self.options()?;
        let old = read(&path)?;
        let newline = if lines(&old)
            .next()
            .is_some_and(|line| line.ends_with(b"\r\n"))
        {
            "\r\n"
        } else {
            "\n"
        };
        let line_for = |key: &str, value: &str| format!("{key}:{value}{newline}").into_bytes();
        let (mut new, mut found) = (Vec::new(), HashSet::new());
        for line in lines(&old) {
            match setting(line).and_then(|(key, _)| changes.get_key_value(&key)) {
                Some((key, value)) => {
                    new.extend(line_for(key, value));
                    found.insert(key);
                }
                None => new.extend(line),
            }
        }
        for (key, value) in changes.iter().filter(|(key, _)| !found.contains(key)) {
            if new.last().is_some_and(|byte| *byte != b'\n') {
                new.extend(newline.bytes());
            }
            new.extend(line_for(key, value));
        }
        if new.len() as u64 > MAX_FILE_BYTES {
            return Err(Failure::limit(format!("{FILE} would be larger than 1 MiB")));
        }
        replace(&path, &new).doing(format_args!("write {FILE}"))
    }

    fn options(&self) -> Result<FolderPath, Failure> {
        let path = self.layout.locate(FILE);
        Ok(self.guard(path.doing(format_args!("open {FILE}"))?))
    }
}

fn read(options: &FolderPath) -> Result<Vec<u8>, Failure> {
    let file = optional(options.read(MAX_FILE_BYTES))
        .doing(format_args!("read {FILE}"))?
        .unwrap_or_default();
    if file.contains(&0) {
        return Err(Failure::failed(format!(
            "{FILE} is not UTF-8 text; was it saved as UTF-16?"
        )));
    }
    Ok(file)
}
