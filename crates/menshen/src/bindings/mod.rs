//! Guest bindings and a reference page, generated from the operations that a host registered.
//!
//! ```
//! use menshen::bindings::{Bindings, Language};
//! use menshen::{Catalog, Host, Request, Risk, Signature, Spec, Type, effects};
//!
//! let read = Spec::new("notes:read", Risk::Low, "Read your notes");
//! let titles = effects::from_fn(
//!     "notes.titles",
//!     &read,
//!     |need, (): ()| Ok(Request::new(need, ())),
//!     |()| Ok(["Shopping"]),
//! );
//! let signature = Signature::new("Lists the notes.").returns(Type::String.list());
//! let host = Host::with_catalog(Catalog::new())
//!     .register(titles.with_signature(signature))
//!     .build()?;
//!
//! let types = Bindings::new(&host)?.generate(Language::TypeScript);
//! assert!(types.contains("titles(): string[];"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod api;
mod markdown;
mod python;
mod rust;
mod text;
mod typescript;

use menshen_gate::Description;

use self::api::Api;
use crate::Host;

/// What [`Bindings::generate`] can write. Each is one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// Declarations of `ctx`, for TypeScript and JavaScript.
    TypeScript,
    /// A module that calls the Python SDK's `invoke`.
    Python,
    /// A module that calls the Rust SDK's `invoke`.
    Rust,
    /// Tables of the operations, their types and the capabilities.
    Markdown,
}

/// A signature that no bindings can be generated from.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("cannot generate bindings for `{operation}`: {problem}")]
pub struct BindingsError {
    operation: String,
    problem: String,
}

/// The operations and capabilities of one host, ready to be written in any [`Language`].
#[derive(Debug)]
pub struct Bindings {
    api: Api,
    namespace: String,
}

impl Bindings {
    /// Reads the host's operations. One with no signature takes and returns any JSON.
    ///
    /// # Errors
    /// If two different types have one name, a record repeats a field, or a choice repeats a value
    /// or has none.
    pub fn new(host: &Host) -> Result<Self, BindingsError> {
        Ok(Self {
            api: Api::new(host.operations(), host.catalog())?,
            namespace: "menshen".to_owned(),
        })
    }

    /// Puts TypeScript's declarations in another namespace than `menshen`, for an app whose
    /// plugins do not use the standard types.
    #[must_use]
    pub fn namespace(mut self, name: &str) -> Self {
        name.clone_into(&mut self.namespace);
        self
    }

    /// The text of the file.
    pub fn generate(&self, language: Language) -> String {
        match language {
            Language::TypeScript => typescript::generate(&self.api, &self.namespace),
            Language::Python => python::generate(&self.api),
            Language::Rust => rust::generate(&self.api),
            Language::Markdown => markdown::generate(&self.api),
        }
    }
}

impl Host {
    /// Its operations, in order of name.
    pub fn operations(&self) -> Vec<Description> {
        self.gate.describe()
    }
}
