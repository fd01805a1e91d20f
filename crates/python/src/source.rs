//! What to load, and what to grant it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use menshen::package::Package;
use menshen::{Capability, Secret, one_line};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::data::{Data, invalid};

#[pyclass(frozen, module = "menshen._native")]
pub(crate) struct Source(pub(crate) menshen::Source);

#[pymethods]
impl Source {
    #[new]
    fn new(path: PathBuf) -> Self {
        Self(match menshen::Source::npm_spec(&path) {
            Some(spec) => menshen::Source::npm(spec),
            None => menshen::Source::file(path),
        })
    }

    fn configured(
        &self,
        allow: Vec<String>,
        settings: BTreeMap<String, String>,
        args: Vec<String>,
        limits: BTreeMap<String, i64>,
        secrets: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let mut source = self.0.clone();
        source = allow.into_iter().fold(source, menshen::Source::allow);
        source = args.into_iter().fold(source, menshen::Source::arg);
        for (key, value) in settings {
            source = source.setting(key, value);
        }
        for (key, value) in limits {
            source = source.limits(format!("{key}={value}").parse().map_err(invalid)?);
        }
        let secrets: Vec<Secret> = menshen::json::parse(&Data::from_python(secrets)?.to_json()?)
            .map_err(|why| invalid(format!("secrets: {why}")))?;
        source = secrets.into_iter().fold(source, menshen::Source::secret);
        Ok(Self(source))
    }
}

/// What an app shows of a package before it loads it, safe to print.
pub(crate) fn describe(package: &Package) -> Value {
    let manifest = package.manifest();
    let permissions = |capabilities: &[Capability]| {
        let permission = |it: &Capability| {
            json!({
                "capability": one_line(&it.to_string()),
                "risk": it.risk(),
                "description": one_line(&it.describe()),
            })
        };
        Value::from_iter(capabilities.iter().map(permission))
    };
    json!({
        "id": manifest.id(),
        "name": one_line(manifest.name()),
        "version": one_line(manifest.version()),
        "author": one_line(manifest.author()),
        "description": one_line(manifest.description().unwrap_or_default()),
        "digest": package.digest(),
        "signer": package.signer(),
        "permissions": permissions(manifest.permissions()),
        "optional_permissions": permissions(manifest.optional_permissions()),
    })
}
