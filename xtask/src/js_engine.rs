//! Rebuilds the JavaScript engine and the bundler that the `menshen` crate embeds.

use std::process::Command;

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::bench::execute;
use crate::guest::{Guest, commit};
use crate::root;

const ENGINE: Guest<'_> = Guest {
    workspace: "guests/js-engine",
    package: "menshen-js-engine",
    features: &[],
    env: &[
        // QuickJS is C. Another compiler gives other bytes, so its version is pinned too.
        ("CC_wasm32_unknown_unknown", "clang-16"),
        ("AR_wasm32_unknown_unknown", "llvm-ar-16"),
    ],
};

const BUNDLER: Guest<'_> = Guest {
    workspace: "guests/js-bundler",
    package: "menshen-js-bundler",
    features: &[],
    env: &[],
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Change nothing, and fail if the committed file is not what its source builds
    #[arg(long)]
    check: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mut npm = Command::new("npm");
    npm.current_dir(root().join(ENGINE.workspace));
    execute(npm.args(["ci", "--silent", "--ignore-scripts"]))?;
    for (name, guest) in [("js-engine", ENGINE), ("js-bundler", BUNDLER)] {
        let (path, component) = (format!("crates/menshen/assets/{name}"), guest.build()?);
        commit(&format!("{path}.wasm"), &component, args.check)?;
        // The key of the compile cache. Hashing the engine would take longer than starting it.
        commit(
            &format!("{path}.digest"),
            &Sha256::digest(&component),
            args.check,
        )?;
    }
    Ok(())
}
