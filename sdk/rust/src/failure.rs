//! Why a host call gave no result.

use std::fmt;

/// A refusal or a failure. Pass it on with `?`, and the operator sees the message and the hint.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    kind: FailureKind,
    message: String,
    hint: Option<String>,
}

/// The sort of a [`Failure`], for code that reacts to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FailureKind {
    /// The plugin may not do this.
    Denied,
    /// This host cannot do it, or not now.
    Unavailable,
    /// The request makes no sense.
    Invalid,
    /// A size, a rate or a time ran out.
    Limit,
    /// It was tried and did not work. A kind that this SDK does not know also counts as this.
    Failed,
}

#[cfg(target_family = "wasm")]
impl FailureKind {
    pub(crate) fn from_name(name: &str) -> Self {
        match name {
            "denied" => Self::Denied,
            "unavailable" => Self::Unavailable,
            "invalid" => Self::Invalid,
            "limit" => Self::Limit,
            _ => Self::Failed,
        }
    }
}

impl Failure {
    /// A failure of the given kind, as a test's stand-in for the host would return.
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            kind,
            message,
            hint: None,
        }
    }

    /// Adds what the operator can change so that the call succeeds.
    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        let hint = Some(hint.into());
        Self { hint, ..self }
    }

    /// The sort of failure.
    pub fn kind(&self) -> FailureKind {
        self.kind
    }

    /// What went wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What the operator can change so that the call succeeds.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        match self.hint() {
            Some(hint) if self.message.ends_with(')') => write!(f, " — {hint}"),
            Some(hint) => write!(f, " ({hint})"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Failure {}
