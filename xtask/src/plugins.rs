//! Rebuilds the components that are committed beside their Rust source.

use std::path::Path;
use std::{fs, io};

use anyhow::{Result, bail};

use crate::guest::{self, Guest};
use crate::root;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write nothing, and fail if a committed component is not what its source builds
    #[arg(long)]
    check: bool,
    /// The components to build; all of them if none is named
    names: Vec<String>,
}

/// A copy of `plugins` with the SDK inside it. Cargo hashes the absolute path of a package outside
/// the workspace into its symbols, so a build in place would differ from one checkout to the next.
const STAGE: &str = "target/guests/plugins";

const EXAMPLES: [&str; 6] = [
    "autofix",
    "fetch",
    "formatter",
    "indexer",
    "memory",
    "outline",
];

/// Examples with a manifest, whose component is `main.wasm`.
const PACKAGES: [&str; 1] = ["notes-tidy"];

/// Each fixture's name, workspace, package and features.
const FIXTURES: [(&str, &str, &str, &[&str]); 4] = [
    ("plain", "guests/plain", "plain", &[]),
    ("probe", "guests/probe", "probe", &[]),
    ("probe-invoke", "guests/probe", "probe", &["invoke"]),
    ("probe-sdk", STAGE, "probe-sdk", &[]),
];

pub(crate) fn run(args: &Args) -> Result<()> {
    let guest = |workspace, package, features| Guest {
        workspace,
        package,
        features,
        env: &[],
    };
    let fixtures = FIXTURES.map(|(name, workspace, package, features)| {
        let path = format!("crates/testkit/fixtures/{name}.wasm");
        (name, guest(workspace, package, features), path)
    });
    let examples = EXAMPLES.map(|name| {
        let path = format!("plugins/{name}/{name}.wasm");
        (name, guest(STAGE, name, &[]), path)
    });
    let packages = PACKAGES.map(|name| {
        let path = format!("plugins/{name}/main.wasm");
        (name, guest(STAGE, name, &[]), path)
    });
    let bench = (
        "bench",
        crate::bench::GUEST,
        "bench/guest/bench.wasm".to_owned(),
    );
    let components = Vec::from_iter(
        fixtures
            .into_iter()
            .chain(examples)
            .chain(packages)
            .chain([bench]),
    );

    let known: Vec<&str> = components.iter().map(|(name, ..)| *name).collect();
    if let Some(unknown) = args
        .names
        .iter()
        .find(|name| !known.contains(&name.as_str()))
    {
        bail!(
            "there is no component {unknown}; there are {}",
            known.join(", ")
        );
    }

    stage()?;
    for (name, guest, path) in components {
        if args.names.is_empty() || args.names.iter().any(|wanted| wanted == name) {
            guest::commit(&path, &guest.build()?, args.check)?;
        }
    }
    Ok(())
}

fn stage() -> io::Result<()> {
    let stage = root().join(STAGE);
    if stage.exists() {
        fs::remove_dir_all(&stage)?;
    }
    copy(&root().join("plugins"), &stage)?;
    copy(&root().join("sdk/rust"), &stage.join("sdk"))?;
    let manifest = stage.join("Cargo.toml");
    let text = fs::read_to_string(&manifest)?;
    fs::write(manifest, text.replace("../sdk/rust", "sdk"))
}

/// Keeps each file's time, by which cargo tells what to build again.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (metadata, to) = (entry.metadata()?, to.join(entry.file_name()));
        if metadata.is_file() {
            let mut file = fs::File::create(to)?;
            io::copy(&mut fs::File::open(entry.path())?, &mut file)?;
            file.set_modified(metadata.modified()?)?;
        } else if entry.file_name() != "target" {
            copy(&entry.path(), &to)?;
        }
    }
    Ok(())
}
