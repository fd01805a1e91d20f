//! The library, as an app that embeds it sees it.
#![expect(
    clippy::unwrap_used,
    reason = "a helper that fails should fail its test"
)]

mod bindings;
mod blocking;
mod languages;
mod lifecycle;
mod package;
mod trust;
mod wasi;
