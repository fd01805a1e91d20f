//! The policy crate, through its public interface.
#![expect(
    clippy::unwrap_used,
    reason = "a helper that fails should fail its test"
)]

mod diff;
mod entries;
mod grammar;
mod grants;
mod hosts;
mod inputs;
mod json;
mod manifest;
mod properties;
mod refusals;
mod suggest;
mod support;
