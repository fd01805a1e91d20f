//! The limits that an operator can set for a plugin.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::str::FromStr;

use menshen_policy::{Entry, Failure, nearest};
use serde::{Deserialize, Serialize};

/// Limits that the operator set for one plugin, in place of the host's defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Limits {
    /// The wall time of one call.
    pub timeout_ms: Option<NonZeroU64>,
    /// The memory of one instance.
    pub memory_mb: Option<NonZeroU32>,
    /// The rate of network requests.
    pub requests_per_minute: Option<NonZeroU32>,
    /// What one read or response may hold in memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_read_mb: Option<NonZeroU32>,
    /// The time that an HTTP exchange may take, or a streamed one may be silent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http_timeout_ms: Option<NonZeroU64>,
    /// How much it may add to the disk while it is loaded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_quota_mb: Option<NonZeroU32>,
    /// The most plugins that a folder may hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_files: Option<NonZeroUsize>,
}

impl Limits {
    /// The key of each limit, as in a config entry.
    pub const KEYS: &[&str] = &[
        "timeout_ms",
        "memory_mb",
        "requests_per_minute",
        "max_read_mb",
        "http_timeout_ms",
        "write_quota_mb",
        "max_files",
    ];

    pub(crate) fn of(entry: &Entry) -> Self {
        Self {
            timeout_ms: entry.timeout_ms,
            memory_mb: entry.memory_mb,
            requests_per_minute: entry.requests_per_minute,
            max_read_mb: entry.max_read_mb,
            http_timeout_ms: entry.http_timeout_ms,
            write_quota_mb: entry.write_quota_mb,
            max_files: None,
        }
    }

    /// These, with those of `others` that these do not set.
    #[must_use]
    pub fn or(self, others: Self) -> Self {
        Self {
            timeout_ms: self.timeout_ms.or(others.timeout_ms),
            memory_mb: self.memory_mb.or(others.memory_mb),
            requests_per_minute: self.requests_per_minute.or(others.requests_per_minute),
            max_read_mb: self.max_read_mb.or(others.max_read_mb),
            http_timeout_ms: self.http_timeout_ms.or(others.http_timeout_ms),
            write_quota_mb: self.write_quota_mb.or(others.write_quota_mb),
            max_files: self.max_files.or(others.max_files),
        }
    }
}

/// Reads one limit, such as `max_read_mb=64`.
impl FromStr for Limits {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self, Failure> {
        let (key, value) = text.split_once('=').ok_or_else(|| {
            Failure::invalid("a limit is KEY=VALUE").with_hint("such as max_read_mb=64")
        })?;
        let key = key.trim().to_ascii_lowercase().replace('-', "_");
        if !Self::KEYS.contains(&&*key) {
            let help = match nearest(&key, Self::KEYS.iter().copied()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("expected one of {}", Self::KEYS.join(", ")),
            };
            return Err(Failure::invalid(format!("there is no limit `{key:.100}`")).with_hint(help));
        }
        let number = value.trim().parse::<u32>().ok();
        let limits = number.and_then(|it| Self::deserialize(serde_json::json!({&key: it})).ok());
        limits.ok_or_else(|| {
            Failure::invalid(format!(
                "`{key}` takes a whole number from 1 to {}",
                u32::MAX
            ))
        })
    }
}
