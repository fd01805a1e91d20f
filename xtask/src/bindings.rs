//! Rewrites the generated parts of the SDKs and the manual.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::root;

/// The test that rejects a stale file knows them all, and rewrites them when it is told to.
pub(crate) fn run() -> Result<()> {
    let status = Command::new(env!("CARGO"))
        .current_dir(root())
        .args(["test", "--quiet", "--workspace", "--test", "cli"])
        .args(["bindings::generated::", "--", "--nocapture"])
        .env("MENSHEN_REWRITE_BINDINGS", "1")
        .status()?;
    ensure!(status.success(), "the bindings could not be generated");
    Ok(())
}
