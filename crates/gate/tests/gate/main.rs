//! The gate, with no WebAssembly.
#![expect(
    clippy::unwrap_used,
    reason = "a helper that fails should fail its test"
)]

mod changes;
mod clock;
mod consent;
mod decision;
#[cfg(unix)]
mod files;
#[cfg(unix)]
mod folder;
#[cfg(unix)]
mod modes;
#[cfg(unix)]
mod outside;
mod protected;
mod released;
mod requests;
mod spellings;
mod store;
mod support;
