//! Reads `[[hooks.<event>]]`.

use std::collections::BTreeMap;
use std::time::Duration;

use menshen::{ConfigError, ConfigFile, nearest};
use regex::Regex;
use serde::Deserialize;
use toml::Spanned;

use super::{EventKind, Hook, Hooks};

const DEFAULT_TIMEOUT_MS: u64 = 5000;

#[derive(Deserialize)]
struct Keys {
    #[serde(default)]
    hooks: BTreeMap<Spanned<String>, Vec<Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    command: Spanned<String>,
    matcher: Option<Spanned<String>>,
    timeout: Option<Spanned<u64>>,
    #[serde(rename = "type")]
    _kind: Option<Kind>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Command,
}

impl Hooks {
    pub(crate) fn from_files(files: &[ConfigFile]) -> Result<Self, ConfigError> {
        let mut hooks = Vec::new();
        for file in files {
            for (name, entries) in file.parse::<Keys>()?.hooks {
                let event = event(file, &name)?;
                for entry in entries {
                    hooks.push(hook(file, event, entry)?);
                }
            }
        }
        Ok(Self(hooks))
    }
}

fn event(file: &ConfigFile, name: &Spanned<String>) -> Result<EventKind, ConfigError> {
    let mut events = EventKind::ALL.into_iter();
    events
        .find(|event| event.name() == name.get_ref())
        .ok_or_else(|| {
            let names = EventKind::ALL.map(EventKind::name);
            let help = match nearest(name.get_ref(), names) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("the events are {}", names.join(", ")),
            };
            let message = format!("unknown event `{}`", name.get_ref());
            file.error_at(name.span(), message).with_help(help)
        })
}

fn hook(file: &ConfigFile, event: EventKind, entry: Entry) -> Result<Hook, ConfigError> {
    if entry.command.get_ref().trim().is_empty() {
        return Err(file.error_at(entry.command.span(), "a hook's command is empty"));
    }
    let timeout = match entry.timeout {
        Some(zero) if *zero.get_ref() == 0 => {
            return Err(file.error_at(zero.span(), "a hook's timeout must be at least 1 (ms)"));
        }
        timeout => timeout.map_or(DEFAULT_TIMEOUT_MS, Spanned::into_inner),
    };
    Ok(Hook {
        event,
        // Bash would take the carriage returns of a file saved on Windows for part of a word.
        command: entry.command.into_inner().replace("\r\n", "\n"),
        matcher: match entry.matcher {
            Some(pattern) => matcher(file, event, &pattern)?,
            None => None,
        },
        timeout: Duration::from_millis(timeout),
    })
}

fn matcher(
    file: &ConfigFile,
    event: EventKind,
    pattern: &Spanned<String>,
) -> Result<Option<Regex>, ConfigError> {
    let error = |message: String| file.error_at(pattern.span(), message);
    match pattern.get_ref().trim() {
        "" | "*" => Ok(None),
        _ if event == EventKind::Input => Err(error(
            "the input event has nothing for a matcher to match".into(),
        )
        .with_help("remove the matcher, and look at the prompt in the command")),
        pattern => Regex::new(pattern).map(Some).map_err(|cause| {
            // The lines before the last draw the pattern and a caret.
            let cause = cause.to_string();
            let cause = cause.lines().last().unwrap_or_default();
            let cause = cause.trim_start_matches("error: ");
            error(format!("the matcher is not a valid regex: {cause}"))
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Hooks, ConfigError> {
        Hooks::from_files(&[ConfigFile::new("config.toml", ".", text)])
    }

    #[test]
    fn each_mistake_is_named_with_its_line() {
        for (event, key, line, expected) in [
            ("turn_ends", "", 1, "did you mean `turn_end`?"),
            ("turn_end", "matchr = 'x'", 3, "unknown field `matchr`"),
            ("turn_end", "matcher = '('", 3, "not a valid regex"),
            ("turn_end", "type = 'prompt'", 3, "expected `command`"),
            ("turn_end", "timeout = 0", 3, "at least 1"),
            ("input", "matcher = 'x'", 3, "nothing for a matcher"),
        ] {
            let error = parse(&format!("[[hooks.{event}]]\ncommand = 'true'\n{key}")).unwrap_err();
            assert!(error.to_string().contains(expected), "{error}");
            assert_eq!(error.line(), Some(line), "{error}");
        }
    }

    #[test]
    fn a_star_or_an_empty_matcher_matches_all_even_on_input() {
        for matcher in ["*", "", " * "] {
            let text = format!("[[hooks.input]]\ncommand = 'true'\nmatcher = '{matcher}'");
            let Hooks(hooks) = parse(&text).unwrap();
            assert!(hooks[0].matcher.is_none());
            assert_eq!(hooks[0].timeout, Duration::from_secs(5));
        }
    }

    #[test]
    fn the_events_are_those_that_a_plugin_can_be_granted() {
        let names = EventKind::ALL.map(EventKind::name);
        assert_eq!(names, menshen::standard::EVENTS);
    }
}
