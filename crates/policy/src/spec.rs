//! Catalog entries: what a capability is called, what it takes and how risky it is.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::value::{Kind, Value};

/// How much harm a capability can do. A High one from a manifest is confirmed on first use.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    /// Little to lose.
    Low,
    /// Worth a look.
    Medium,
    /// Can destroy, spend or leak.
    High,
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Low => "Low",
            Self::Medium => "Medium",
            Self::High => "High",
        })
    }
}

/// One entry of a [`Catalog`](crate::Catalog).
///
/// ```
/// use menshen_policy::{Catalog, Param, Risk, Spec};
///
/// let write = Spec::new("notes:write", Risk::Medium, "Change your notes")
///     .param(Param::flag("allow_delete").raises(Risk::High));
/// let catalog = Catalog::new().with(write);
/// assert_eq!(catalog.parse("notes:write(allow_delete)")?.risk(), Risk::High);
/// # Ok::<(), menshen_policy::CapabilityError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Spec {
    name: &'static str,
    risk: Risk,
    summary: &'static str,
    params: Vec<Param>,
}

impl Spec {
    /// `name` is `namespace:verb` in lower case. `summary` tells an operator, in plain words,
    /// what the plugin could do.
    pub fn new(name: &'static str, risk: Risk, summary: &'static str) -> Self {
        Self {
            name,
            risk,
            summary,
            params: Vec::new(),
        }
    }

    /// Adds a parameter. The canonical spelling lists parameters in this order.
    #[must_use]
    pub fn param(mut self, param: Param) -> Self {
        self.params.push(param);
        self
    }

    /// The same entry with another base risk, for a host where it can do more or less harm.
    #[must_use]
    pub fn with_risk(mut self, risk: Risk) -> Self {
        self.risk = risk;
        self
    }

    /// `namespace:verb`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The risk before any parameter raises it.
    pub fn risk(&self) -> Risk {
        self.risk
    }

    /// What the plugin could do, in plain words.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// Its parameters.
    pub fn params(&self) -> &[Param] {
        &self.params
    }

    pub(crate) fn parts(&self) -> (&'static str, &'static str) {
        self.name.split_once(':').unwrap_or((self.name, ""))
    }
}

/// A parameter of a capability. A flag widens a grant; any other parameter narrows it, so a
/// grant that leaves it out covers every value.
#[derive(Debug, Clone)]
pub struct Param {
    name: &'static str,
    pub(crate) kind: Kind,
    pub(crate) required: bool,
    raise: Option<Risk>,
    raising_values: Option<&'static [&'static str]>,
}

impl Param {
    pub(crate) fn new(name: &'static str, kind: Kind) -> Self {
        Self {
            name,
            kind,
            required: false,
            raise: None,
            raising_values: None,
        }
    }

    /// A parameter without a value, such as `allow_delete`.
    pub fn flag(name: &'static str) -> Self {
        Self::new(name, Kind::Flag)
    }

    /// Any text, compared exactly.
    pub fn text(name: &'static str) -> Self {
        Self::new(name, Kind::Text)
    }

    /// One of `options`, written in any letter case.
    pub fn choice(name: &'static str, options: &'static [&'static str]) -> Self {
        Self::new(name, Kind::Choice(options))
    }

    /// A relative path, which covers itself and everything beneath it.
    pub fn path(name: &'static str) -> Self {
        Self::new(name, Kind::Path)
    }

    /// A whole number of `kb` or `mb`. The default and the ceiling are in KiB.
    pub fn size(name: &'static str, default_kb: u32, ceiling_kb: u32) -> Self {
        Self::new(
            name,
            Kind::Size {
                default_kb,
                ceiling_kb,
            },
        )
    }

    /// A capability string without this parameter is an error.
    #[must_use]
    pub fn required(mut self) -> Self {
        self.required = true;
        self
    }

    /// The capability has at least this risk when the parameter is given.
    #[must_use]
    pub fn raises(mut self, risk: Risk) -> Self {
        self.raise = Some(risk);
        self
    }

    /// The capability has at least this risk when the parameter has one of these values.
    #[must_use]
    pub fn raises_for(mut self, values: &'static [&'static str], risk: Risk) -> Self {
        self.raising_values = Some(values);
        self.raises(risk)
    }

    /// The parameter's name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether it has no value.
    pub fn is_flag(&self) -> bool {
        matches!(self.kind, Kind::Flag)
    }

    /// Whether a capability string must give it.
    pub fn is_required(&self) -> bool {
        self.required
    }

    /// The values that raise the risk, if only some do.
    pub fn raising_values(&self) -> Option<&'static [&'static str]> {
        self.raising_values
    }

    /// The risk that this parameter can raise its capability to.
    pub fn raised_risk(&self) -> Option<Risk> {
        self.raise
    }

    pub(crate) fn risk_of(&self, value: &Value) -> Option<Risk> {
        let listed = |values: &[&str]| value.as_str().is_some_and(|text| values.contains(&text));
        self.raise
            .filter(|_| self.raising_values.is_none_or(listed))
    }
}
