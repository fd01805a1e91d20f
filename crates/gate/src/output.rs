//! Lines for the operator.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use menshen_policy::one_line;
use serde_json::Value;

use crate::{Protected, stderr};

/// Where a host shows notifications, logs and its own remarks on plugins. A closure will do.
pub trait Output: Send + Sync + 'static {
    /// Shows one line. This is called from inside a guest call, so it should not wait.
    fn show(&self, line: Line);
}

impl<F: Fn(Line) + Send + Sync + 'static> Output for F {
    fn show(&self, line: Line) {
        self(line);
    }
}

/// One line, already safe to print. It displays with the prefix that tells who is speaking.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line {
    /// Who speaks, and how.
    pub kind: LineKind,
    /// The plugin that speaks or is spoken of.
    pub plugin: String,
    /// The text, with no line breaks or control characters.
    pub text: String,
}

/// Who speaks in a [`Line`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum LineKind {
    /// The plugin, to the operator.
    Notify,
    /// The plugin, to its log.
    Log(Level),
    /// The host, about the plugin.
    Host,
    /// The gate, about one decision.
    Trace,
}

/// How serious a log line is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Level {
    Trace,
    Info,
    Warn,
    Error,
}

impl From<u8> for Level {
    fn from(level: u8) -> Self {
        match level {
            0 => Self::Trace,
            1 => Self::Info,
            2 => Self::Warn,
            _ => Self::Error,
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Trace => "trace",
            Self::Info => "info",
            Self::Warn => "warn",
            Self::Error => "error",
        })
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, plugin, text } = self;
        match kind {
            LineKind::Notify => write!(f, "[{plugin}] {text}"),
            LineKind::Log(level) => write!(f, "[{plugin}] {level}: {text}"),
            LineKind::Host => write!(f, "menshen: {plugin}: {text}"),
            LineKind::Trace => write!(f, "menshen: trace: {plugin}: {text}"),
        }
    }
}

type Mask = dyn Fn(&str) -> Cow<'_, str> + Send + Sync;

/// Everything that leaves the gate as text passes here.
#[derive(Clone)]
pub(crate) struct Reporter {
    pub(crate) output: Arc<dyn Output>,
    pub(crate) mask: Option<Arc<Mask>>,
    pub(crate) protected: Protected,
    pub(crate) trace: bool,
}

impl Default for Reporter {
    fn default() -> Self {
        Self {
            output: Arc::new(|line: Line| stderr::write(&line.to_string())),
            mask: None,
            protected: Protected::default(),
            trace: false,
        }
    }
}

impl Reporter {
    pub(crate) fn show(&self, kind: LineKind, plugin: &str, text: &str) {
        let text = one_line(&self.redact(text)).into_owned();
        self.output.show(Line {
            kind,
            plugin: one_line(plugin).into_owned(),
            text,
        });
    }

    pub(crate) fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match (self.protected.mask(text), &self.mask) {
            (masked, None) => masked,
            (Cow::Borrowed(text), Some(mask)) => mask(text),
            (Cow::Owned(text), Some(mask)) => mask(&text).into_owned().into(),
        }
    }

    pub(crate) fn redact_value(&self, value: Value) -> Value {
        if self.mask.is_none() && !self.protected.has_values() {
            return value;
        }
        let redact = |text: String| match self.redact(&text) {
            Cow::Borrowed(same) if std::ptr::eq(same, &*text) => text,
            masked => masked.into_owned(),
        };
        match value {
            Value::String(text) => redact(text).into(),
            Value::Array(items) => items.into_iter().map(|it| self.redact_value(it)).collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(key, field)| (redact(key), self.redact_value(field)))
                .collect(),
            other => other,
        }
    }
}
