//! The format of the audit log.

use jiff::Timestamp;
use menshen_policy::{FailureKind, FrontEnd};
use serde::{Deserialize, Serialize};

pub(super) const VERSION: u32 = 1;

/// One decision, or several identical ones. It holds no file contents, stored values, bodies,
/// query strings or secrets. Its strings come from a plugin and are not yet safe to print.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// The version of this format.
    pub version: u32,
    /// When the request was made, or the first of several.
    pub time: Timestamp,
    /// Who made it.
    pub plugin: String,
    /// Where that plugin's grants were written.
    pub source: FrontEnd,
    /// The file that it was loaded from, unless it came from a package or from memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// What it asked for, such as `fs.read`.
    pub operation: String,
    /// What that was about: a path, a key, a URL without its query.
    pub target: String,
    /// Whether the gate let it pass.
    pub decision: Decision,
    /// The narrowest capability string that allows it. Absent if it was refused before that was known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub need: Option<String>,
    /// The grant that allowed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grant: Option<String>,
    /// Why it was refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// How it was confirmed, if it had to be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consent: Option<Confirmation>,
    /// How the effect ended.
    pub outcome: Outcome,
    /// How many identical requests this stands for.
    pub count: u64,
}

/// Whether the gate let a request pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// Its effect was started.
    Allowed,
    /// Nothing was done.
    Denied,
}

/// What came of asking for consent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Confirmation {
    /// Yes, for this request.
    Once,
    /// Yes, for this run.
    ThisRun,
    /// Yes, until revoked.
    Always,
    /// No.
    No,
    /// The host had no way to ask.
    NobodyToAsk,
}

impl Confirmation {
    /// Why the request may not go on.
    pub(crate) fn objection(self) -> Option<&'static str> {
        match self {
            Self::No => Some("the operator said no"),
            Self::NobodyToAsk => Some("it needs confirmation, and there is nobody to ask"),
            Self::Once | Self::ThisRun | Self::Always => None,
        }
    }
}

/// How a request ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// The effect worked.
    Ok,
    /// The gate, or a rule of the effect, refused.
    Refused,
    /// A size, a rate or a time ran out.
    Limit,
    /// The effect was tried and did not work.
    Failed,
    /// The call was cancelled or stopped meanwhile.
    Cancelled,
    /// A High use, written before its effect. A later line with the same time gives the end.
    Started,
}

impl Outcome {
    pub(crate) fn of(failure: Option<FailureKind>) -> Self {
        match failure {
            None => Self::Ok,
            Some(FailureKind::Denied) => Self::Refused,
            Some(FailureKind::Limit) => Self::Limit,
            Some(_) => Self::Failed,
        }
    }
}
