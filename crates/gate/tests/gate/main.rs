//! The gate, with no WebAssembly.
#![expect(
    clippy::unwrap_used,
    reason = "a helper that fails should fail its test"
)]

mod clock;
mod consent;
mod decision;
#[cfg(unix)]
mod files;
#[cfg(unix)]
mod folder;
mod protected;
mod released;
mod store;
mod support;
