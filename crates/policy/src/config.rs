//! The text of a config file, and errors that point into it.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::text::{excerpt, nearest, one_line, paste_help};

/// One TOML file of settings. Each part of a host reads its own keys from it.
#[derive(Clone)]
pub struct ConfigFile(Arc<Contents>);

struct Contents {
    path: PathBuf,
    base: PathBuf,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl ConfigFile {
    /// `base` is the folder that relative paths in `text` start from.
    pub fn new(
        path: impl Into<PathBuf>,
        base: impl Into<PathBuf>,
        text: impl Into<String>,
    ) -> Self {
        let (path, base, text) = (path.into(), base.into(), text.into());
        Self(Arc::new(Contents {
            path,
            base,
            text,
            line_starts: OnceLock::new(),
        }))
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// The folder that its relative paths start from.
    pub fn base(&self) -> &Path {
        &self.0.base
    }

    /// The file's text.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The file that a path in this config means: `~/` and `$HOME/` stand for `user_home`, and a
    /// relative path starts from [`base`](Self::base).
    pub fn resolve(&self, path: &str, user_home: &Path) -> PathBuf {
        let path = path.trim();
        match ["~/", "$HOME/", "${HOME}/"]
            .iter()
            .find_map(|prefix| path.strip_prefix(prefix))
        {
            Some(rest) => user_home.join(rest),
            None => self.base().join(path),
        }
    }

    /// Reads the keys that `T` knows. Wrap a field in `toml::Spanned` to point at it later.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        toml::from_str(self.text()).map_err(|error| self.toml_error(&error))
    }

    /// An error at a range of bytes in this file.
    pub fn error_at(&self, span: Range<usize>, message: impl fmt::Display) -> ConfigError {
        let text = self.text();
        let starts = self.0.line_starts.get_or_init(|| {
            std::iter::once(0)
                .chain(text.match_indices('\n').map(|(newline, _)| newline + 1))
                .collect()
        });
        let line = starts.partition_point(|start| *start <= span.start);
        let before = text.get(starts[line - 1]..span.start).unwrap_or_default();
        let column = before.trim_start_matches('\u{feff}').chars().count() + 1;
        ConfigError {
            position: Some((line, column)),
            ..ConfigError::new(self.path(), message)
        }
    }

    /// A remark on each top-level key that is not one of `known`.
    pub fn unknown_keys(&self, known: &[&str]) -> Result<Vec<ConfigError>, ConfigError> {
        let table = self.table()?;
        let unknown = table
            .keys()
            .filter(|key| !known.contains(&key.get_ref().as_ref()));
        let remark = |key: &toml::Spanned<toml::de::DeString<'_>>| {
            let remark = self.error_at(
                key.span(),
                format!("unknown key `{}` is ignored", excerpt(key.get_ref())),
            );
            let near = nearest(key.get_ref(), known.iter().copied());
            remark.maybe_help(near.map(|near| format!("did you mean `{near}`?")))
        };
        Ok(unknown.map(remark).collect())
    }

    /// A bound on its keys, values and tables, found without parsing it.
    pub fn most_values(&self) -> usize {
        let starts_one = |byte: &u8| b",=[{.".contains(byte);
        self.text().bytes().filter(starts_one).count()
    }

    /// Shows `visit` each string and the keys that lead to it, as far as they can be made out.
    /// Returns whether the file is valid TOML.
    pub fn visit_strings(&self, mut visit: impl FnMut(&[&str], &str)) -> bool {
        fn walk<'a>(
            value: &'a DeValue<'_>,
            keys: &mut Vec<&'a str>,
            visit: &mut dyn FnMut(&[&str], &str),
        ) {
            match value {
                DeValue::String(text) => visit(keys, text),
                DeValue::Array(items) => {
                    items.iter().for_each(|it| walk(it.get_ref(), keys, visit))
                }
                DeValue::Table(table) => table.iter().for_each(|(key, field)| {
                    keys.push(key.get_ref());
                    walk(field.get_ref(), keys, visit);
                    keys.pop();
                }),
                _ => {}
            }
        }
        let (table, errors) = DeTable::parse_recoverable(self.text());
        walk(
            &DeValue::Table(table.into_inner()),
            &mut Vec::new(),
            &mut visit,
        );
        errors.is_empty()
    }

    pub(crate) fn table(&self) -> Result<DeTable<'_>, ConfigError> {
        DeTable::parse(self.text())
            .map(toml::Spanned::into_inner)
            .map_err(|error| self.toml_error(&error))
    }

    fn toml_error(&self, error: &toml::de::Error) -> ConfigError {
        match error.span() {
            Some(span) => {
                let help = paste_help(self.text(), span.start).map(str::to_owned);
                self.error_at(span, error.message()).maybe_help(help)
            }
            None => ConfigError::new(self.path(), error.message()),
        }
    }
}

/// Shows the path alone, since the text may hold an API key.
impl fmt::Debug for ConfigFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ConfigFile").field(&self.path()).finish()
    }
}

/// A mistake in a config file. It displays as `file:line:column: message`, safe to print, and
/// never quotes the line, which may hold an API key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConfigError {
    path: PathBuf,
    position: Option<(usize, usize)>,
    message: String,
    help: Option<String>,
}

impl ConfigError {
    /// An error about a file as a whole.
    pub fn new(path: impl Into<PathBuf>, message: impl fmt::Display) -> Self {
        Self {
            path: path.into(),
            position: None,
            message: message.to_string(),
            help: None,
        }
    }

    /// Adds what to write instead.
    #[must_use]
    pub fn with_help(self, help: impl fmt::Display) -> Self {
        self.maybe_help(Some(help.to_string()))
    }

    pub(crate) fn maybe_help(self, help: Option<String>) -> Self {
        Self { help, ..self }
    }

    /// The line, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.position.map(|(line, _)| line)
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&one_line(&self.path.to_string_lossy()))?;
        if let Some((line, column)) = self.position {
            write!(f, ":{line}:{column}")?;
        }
        write!(f, ": {}", one_line(&self.message))?;
        self.help
            .as_ref()
            .map_or(Ok(()), |help| write!(f, " ({})", one_line(help)))
    }
}

impl std::error::Error for ConfigError {}
