//! Everything that one plugin was granted, and the decision on each request.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::capability::Capability;
use crate::catalog::CapabilityError;
use crate::keys::Keys;
use crate::need::Need;
use crate::spec::Risk;
use crate::standard::NETWORK_HOST;
use crate::syntax::Mistake;
use crate::value::{Value, is_outside};

/// Where a plugin's grants were written, so that a hint can speak the same syntax.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FrontEnd {
    /// An `[[extensions]]` entry.
    Entry,
    /// `--allow` flags.
    Flags,
    /// The embedding app's own code.
    Code,
    /// A manifest. Its author chose these, so a High use waits for the operator's consent.
    Manifest,
}

/// The capabilities that one plugin holds.
#[derive(Debug, Clone)]
pub struct Grants {
    pub(crate) front_end: FrontEnd,
    pub(crate) keys: Keys,
    /// Those that were written as capability strings.
    pub(crate) written: Vec<Capability>,
    /// Those and the lowered keys, sorted by name.
    held: Vec<Capability>,
    /// The positions in `held` of the grants that name each host, so that a long allowlist does
    /// not slow every request.
    by_host: HashMap<String, Vec<usize>>,
    moved: Vec<(String, String)>,
    /// Those of a package's that its operator wrote, and not its author.
    operators: Vec<Capability>,
    /// The command that grants more, for a package whose manifest nobody wrote.
    pub(crate) configure: Option<String>,
    pub(crate) is_uninstalled: bool,
}

/// A decision to allow a request.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Allowed<'a> {
    /// The grant that allows it. Of several, this is the least risky.
    pub grant: &'a Capability,
    /// The risk of this use of the grant.
    pub risk: Risk,
    /// Whether the operator has yet to agree.
    pub needs_consent: bool,
}

impl Grants {
    /// Grants exactly these capabilities. Two different quotas for one of them are an error, and
    /// so is a manifest's request for a folder outside the workspace.
    pub fn new(
        front_end: FrontEnd,
        capabilities: impl IntoIterator<Item = Capability>,
    ) -> Result<Self, CapabilityError> {
        let written = Vec::from_iter(capabilities);
        let outside = written.iter().find(|it| it.outside_path().is_some());
        if let Some(outside) = outside.filter(|_| front_end == FrontEnd::Manifest) {
            let mistake = Mistake::new("the path leaves the workspace")
                .help("write a relative path, or let the operator choose one under `folders`");
            return Err(CapabilityError::new(&outside.to_string(), mistake));
        }
        Self::with_keys(front_end, Keys::default(), Vec::new(), written)
    }

    /// Adds what the operator grants a package, which needs no consent. The operator's quota takes
    /// the place of the manifest's.
    pub fn with_operators(self, added: &Self) -> Result<Self, CapabilityError> {
        let operators = added.held.clone();
        let mut written = self.held;
        written.retain(|it| it.size("quota").is_none() || !added.holds(it.name()));
        written.extend(operators.iter().cloned());
        let keys = Keys {
            notes: added.keys.notes.clone(),
            ..Keys::default()
        };
        let all = Self::with_keys(self.front_end, keys, Vec::new(), written)?;
        Ok(Self { operators, ..all })
    }

    /// Has hints say `COMMAND --allow …`, for a package that has no manifest of its author's.
    #[must_use]
    pub fn configured_by(self, command: String) -> Self {
        let configure = Some(command);
        Self { configure, ..self }
    }

    /// Has hints speak to the app, for a package that it loads without installing it.
    #[must_use]
    pub fn uninstalled(mut self) -> Self {
        self.is_uninstalled = true;
        self
    }

    pub(crate) fn with_keys(
        front_end: FrontEnd,
        keys: Keys,
        lowered: Vec<Capability>,
        written: Vec<Capability>,
    ) -> Result<Self, CapabilityError> {
        let mut seen = HashSet::new();
        let distinct = lowered
            .iter()
            .chain(&written)
            .filter(|capability| seen.insert(*capability));
        let mut held = Vec::from_iter(distinct.cloned());
        held.sort_by_key(Capability::name);
        for pair in held.windows(2) {
            refuse_two_sizes(&pair[0], &pair[1])?;
        }
        let mut by_host = HashMap::<_, Vec<_>>::new();
        for (position, capability) in held.iter().enumerate() {
            if let Some(host) = capability.values.host() {
                by_host.entry(host.name()).or_default().push(position);
            }
        }
        Ok(Self {
            front_end,
            keys,
            written,
            held,
            by_host,
            moved: Vec::new(),
            operators: Vec::new(),
            configure: None,
            is_uninstalled: false,
        })
    }

    /// The same grants, with another `path` wherever `replace` gives one.
    #[must_use]
    pub fn with_paths(mut self, mut replace: impl FnMut(&Capability) -> Option<String>) -> Self {
        let mut replaced = HashMap::new();
        for grant in &mut self.held {
            if let Some(path) = replace(grant) {
                (self.moved).extend(grant.get("path").map(|old| (old, path.clone())));
                let mut values = grant.values.clone();
                let paths = values.0.iter_mut().filter(|(name, _)| *name == "path");
                paths.for_each(|(_, value)| *value = Value::Path(path.clone()));
                let moved = grant.with_values(values);
                replaced.insert(std::mem::replace(grant, moved.clone()), moved);
            }
        }
        for grant in self.written.iter_mut().chain(&mut self.operators) {
            if let Some(moved) = replaced.get(grant) {
                grant.clone_from(moved);
            }
        }
        self
    }

    /// The paths that [`with_paths`](Self::with_paths) replaced by this one.
    pub fn earlier_paths(&self, path: &str) -> Vec<String> {
        let moves = self.moved.iter().filter(|(_, new)| new == path);
        moves.map(|(old, _)| old.clone()).collect()
    }

    /// Whether any file grant was written with a path that does not start from the workspace.
    pub fn name_outside_paths(&self) -> bool {
        self.iter().any(|grant| grant.outside_path().is_some())
            || self.moved.iter().any(|(old, _)| is_outside(old))
    }

    /// Whether a package's author asked for this grant, and the operator did not write it.
    pub fn is_authors(&self, grant: &Capability) -> bool {
        self.front_end == FrontEnd::Manifest && !self.operators.contains(grant)
    }

    /// Where they were written.
    pub fn front_end(&self) -> FrontEnd {
        self.front_end
    }

    /// Every capability held, with config keys lowered to theirs.
    pub fn iter(&self) -> impl Iterator<Item = &Capability> {
        self.held.iter()
    }

    /// The grants of the capability `namespace:verb`.
    pub fn named(&self, name: &str) -> &[Capability] {
        let from_first = &self.held[self.held.partition_point(|held| held.name() < name)..];
        &from_first[..from_first.partition_point(|held| held.name() == name)]
    }

    /// Whether there is any grant of the capability `namespace:verb`, however narrow.
    pub fn holds(&self, name: &str) -> bool {
        !self.named(name).is_empty()
    }

    /// Whether these grants allow everything that `other` allows.
    pub fn covers(&self, other: &Self) -> bool {
        let same: HashSet<_> = self.iter().collect();
        other
            .iter()
            .all(|wanted| same.contains(wanted) || self.iter().any(|held| held.covers(wanted)))
    }

    /// Judges a request. `None` is a refusal, which [`Grants::refusal`] puts into words.
    pub fn decide(&self, need: &Need) -> Option<Allowed<'_>> {
        let risk_of = |grant: &Capability| grant.risk_using(&need.values);
        let for_host = need.values.host().map(|host| self.naming(&host.name()));
        let by_name = need.names().filter(|name| *name != NETWORK_HOST);
        let allowed = |grant| {
            let risk = need.risk.unwrap_or_else(|| risk_of(grant));
            Allowed {
                grant,
                risk,
                needs_consent: risk == Risk::High && self.is_authors(grant),
            }
        };
        for_host
            .into_iter()
            .flatten()
            .chain(by_name.flat_map(|name| self.named(name)))
            .filter(|grant| grant.allows(need))
            .map(allowed)
            .min_by_key(|allowed| (allowed.risk, allowed.needs_consent))
    }

    /// The grants that name a host or a domain above it.
    fn naming(&self, host: &str) -> Vec<&Capability> {
        let domains = std::iter::successors(Some(host), |name| Some(name.split_once('.')?.1));
        let positions = domains.filter_map(|name| self.by_host.get(name)).flatten();
        positions.map(|position| &self.held[*position]).collect()
    }

    /// The plugin's row under "Plugin grants", in the operator's own syntax.
    pub fn row(&self) -> String {
        let mut tokens = self.keys.tokens();
        tokens.extend(self.written.iter().map(Capability::to_string));
        if tokens.is_empty() {
            "no grants".to_owned()
        } else {
            tokens.join(", ")
        }
    }
}

fn refuse_two_sizes(first: &Capability, second: &Capability) -> Result<(), CapabilityError> {
    let differs = |(name, value): &(&str, Value)| {
        matches!(value, Value::Kilobytes(_)) && second.values.get(name) != Some(value)
    };
    if first.name() == second.name() && first.values.0.iter().any(differs) {
        let mistake = Mistake::new(format!("two different quotas, as `{first}` is granted too"));
        return Err(CapabilityError::new(
            &second.to_string(),
            mistake.help("keep one of them"),
        ));
    }
    Ok(())
}
