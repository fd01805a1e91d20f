//! What the operator decides on before an install.

use std::sync::Arc;

use menshen_policy::{Capability, Catalog, PermissionDiff};

use super::record::{Record, Stored};
use super::{Package, PackageError};
use crate::{Host, Limits, LoadError};

/// A package, with what installing it would grant and change.
///
/// Required permissions are granted. An optional one is off, unless it is [chosen](Self::choose)
/// or the installed version may already do as much.
#[derive(Debug)]
pub struct Review {
    package: Package,
    catalog: Arc<Catalog>,
    granted: Vec<Capability>,
    limits: Limits,
    /// `None` for a first install. Empty if the record is damaged, so that everything counts as new.
    approved: Option<Vec<Capability>>,
    installed: Option<Record>,
    has_data: bool,
}

impl Review {
    pub(super) fn new(
        package: Package,
        stored: Stored,
        has_data: bool,
        catalog: &Arc<Catalog>,
    ) -> Self {
        let (approved, installed) = match stored {
            Stored::Nothing => (None, None),
            Stored::Damaged(_) => (Some(Vec::new()), None),
            Stored::Intact(record) => (Some(record.approved(catalog)), Some(record)),
        };
        let manifest = package.manifest();
        let was_approved = |new: &&Capability| approved.iter().flatten().any(|old| old.covers(new));
        let chosen = manifest.optional_permissions().iter().filter(was_approved);
        Self {
            granted: manifest
                .permissions()
                .iter()
                .chain(chosen)
                .cloned()
                .collect(),
            limits: installed
                .as_ref()
                .map(|record| record.limits)
                .unwrap_or_default(),
            catalog: Arc::clone(catalog),
            package,
            approved,
            installed,
            has_data,
        }
    }

    /// The package under review.
    pub fn package(&self) -> &Package {
        &self.package
    }

    /// See [`Package::include_imports`].
    ///
    /// # Errors
    ///
    /// Fails if an import cannot be found or is not allowed.
    pub async fn include_imports(&mut self, host: &Host) -> Result<(), LoadError> {
        self.package.include_imports(host).await
    }

    /// What the plugin would be granted.
    pub fn granted(&self) -> &[Capability] {
        &self.granted
    }

    /// Grants one of the optional permissions too.
    ///
    /// # Errors
    ///
    /// Fails if the manifest does not list it as optional.
    pub fn choose(&mut self, capability: &str) -> Result<(), PackageError> {
        let mut chosen = self.select_optional(capability)?;
        chosen.retain(|capability| !self.granted.contains(capability));
        self.granted.extend(chosen);
        Ok(())
    }

    /// Turns off an optional permission that was chosen, now or for the installed version.
    ///
    /// # Errors
    ///
    /// Fails if the manifest does not list it as optional.
    pub fn decline(&mut self, capability: &str) -> Result<(), PackageError> {
        let declined = self.select_optional(capability)?;
        self.granted
            .retain(|capability| !declined.contains(capability));
        Ok(())
    }

    /// The plugin's limits, which start as those of the installed version.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Changes the plugin's limits.
    pub fn limits_mut(&mut self) -> &mut Limits {
        &mut self.limits
    }

    /// How the grants would change, or `None` if the id is not installed.
    pub fn diff(&self) -> Option<PermissionDiff> {
        Some(PermissionDiff::between(self.approved()?, &self.granted))
    }

    /// The version that would be replaced.
    pub fn installed_version(&self) -> Option<&str> {
        Some(&self.installed.as_ref()?.plugin_version)
    }

    /// The author of the version that would be replaced.
    pub fn installed_author(&self) -> Option<&str> {
        Some(&self.installed.as_ref()?.author)
    }

    /// The answers "always" that would be forgotten, because they were given to other code.
    pub fn forgotten_answers(&self) -> &[String] {
        match &self.installed {
            Some(record) if record.digest != self.package.digest() => &record.always,
            _ => &[],
        }
    }

    /// Whether there is data under this id, which the plugin would take over.
    pub fn finds_data(&self) -> bool {
        self.has_data
    }

    pub(super) fn approved(&self) -> Option<&Vec<Capability>> {
        self.approved.as_ref()
    }

    fn select_optional(&self, typed: &str) -> Result<Vec<Capability>, PackageError> {
        let manifest = self.package.manifest();
        let optional = manifest.optional_permissions();
        select(
            &self.catalog,
            typed,
            optional,
            manifest.id(),
            "an optional permission",
        )
    }
}

/// Those of `choices` that an operator means by `typed`: a capability string, a name of API 1.0,
/// or `namespace:verb` alone where only one choice has that name.
pub(super) fn select(
    catalog: &Catalog,
    typed: &str,
    choices: &[Capability],
    id: &str,
    role: &'static str,
) -> Result<Vec<Capability>, PackageError> {
    let parsed = catalog.parse(typed).map(|capability| vec![capability]);
    let mut meant = parsed
        .or_else(|_| catalog.parse_coarse(typed))
        .unwrap_or_default();
    meant.retain(|capability| choices.contains(capability));
    if !meant.is_empty() {
        return Ok(meant);
    }
    let has_the_name = |choice: &&Capability| choice.name().eq_ignore_ascii_case(typed.trim());
    match Vec::from_iter(choices.iter().filter(has_the_name))[..] {
        [only] => Ok(vec![only.clone()]),
        _ => Err(PackageError::NoSuchPermission {
            id: id.to_owned(),
            capability: typed.to_owned(),
            role,
            choices: choices.iter().map(Capability::to_string).collect(),
        }),
    }
}
