//! Builds a Rust guest into a component that is the same wherever the repository is checked out.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use wit_component::ComponentEncoder;

use crate::root;

pub(crate) const TARGET: &str = "wasm32-unknown-unknown";

/// A toolchain here is preferred to the one on `PATH`. `.ci/wasm-rust.sh` installs it.
const PINNED_TOOLCHAIN: &str = ".tools/wasm-rust/bin";

/// Prefixes of the variables by which a person's shell would change the output.
const BUILD_SETTINGS: [&str; 4] = [
    "CARGO_PROFILE_",
    "CARGO_RESOLVER_",
    "CARGO_UNSTABLE_",
    "RUSTC",
];

/// A `cdylib` package in a workspace of its own.
pub(crate) struct Guest<'a> {
    /// The workspace's folder, from the root of the repository.
    pub(crate) workspace: &'a str,
    pub(crate) package: &'a str,
    pub(crate) features: &'a [&'a str],
    /// More variables for the build, such as the C compiler.
    pub(crate) env: &'a [(&'a str, &'a str)],
}

impl Guest<'_> {
    /// Returns the component's bytes.
    pub(crate) fn build(&self) -> Result<Vec<u8>> {
        ComponentEncoder::default()
            .validate(true)
            .module(&self.module()?)?
            .encode()
    }

    /// Returns the core module that the component is made from.
    pub(crate) fn module(&self) -> Result<Vec<u8>> {
        // The registry's folders must exist before they can be remapped.
        run(self.tool("cargo")?.args(["fetch", "--locked"]))?;

        let target_dir = root().join("target/guests");
        let mut cargo = self.tool("cargo")?;
        cargo
            .args(["build", "--release", "--locked", "--target", TARGET])
            .args(["--package", self.package])
            .args(["--features", &self.features.join(",")])
            .arg("--target-dir")
            .arg(&target_dir)
            .env("CARGO_ENCODED_RUSTFLAGS", self.remap_flags()?.join("\x1f"));
        run(&mut cargo).with_context(|| {
            format!(
                "cannot build {}; `.ci/wasm-rust.sh` installs the toolchain",
                self.package
            )
        })?;

        let file = format!("{}.wasm", self.package.replace('-', "_"));
        Ok(fs::read(
            target_dir.join(TARGET).join("release").join(file),
        )?)
    }

    /// Panic messages hold source paths, which would otherwise be the builder's.
    fn remap_flags(&self) -> Result<Vec<String>> {
        let sysroot = run(self.tool("rustc")?.args(["--print", "sysroot"]))?;
        let mut prefixes = vec![
            (root().to_owned(), "/menshen"),
            (PathBuf::from(sysroot.trim()), "/rust"),
        ];
        for registry in fs::read_dir(cargo_home()?.join("registry/src"))? {
            prefixes.push((registry?.path(), "/crates"));
        }
        let flag =
            |(from, to): (PathBuf, _)| format!("--remap-path-prefix={}={to}", from.display());
        Ok(prefixes.into_iter().map(flag).collect())
    }

    /// A program of the guests' toolchain, to be run in this workspace.
    pub(crate) fn tool(&self, name: &str) -> Result<Command> {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders = [root().join(PINNED_TOOLCHAIN)]
            .into_iter()
            .chain(env::split_paths(&inherited));

        let mut command = Command::new(name);
        for (variable, _) in env::vars_os() {
            let text = variable.to_string_lossy();
            if BUILD_SETTINGS.iter().any(|prefix| text.starts_with(prefix)) {
                command.env_remove(&variable);
            }
        }
        command
            .current_dir(root().join(self.workspace))
            .env("PATH", env::join_paths(folders)?)
            .envs(self.env.iter().copied());
        Ok(command)
    }
}

/// Writes `component` to `path`, from the root of the repository. With `check` it compares instead.
pub(crate) fn commit(path: &str, component: &[u8], check: bool) -> Result<()> {
    let file = root().join(path);
    if check {
        let is_current = fs::read(file).is_ok_and(|committed| committed == component);
        ensure!(
            is_current,
            "{path} is not what its source builds; run this again without --check"
        );
    } else {
        fs::write(file, component).with_context(|| format!("cannot write {path}"))?;
    }
    println!("{path}: {} KiB", component.len().div_ceil(1024));
    Ok(())
}

fn cargo_home() -> Result<PathBuf> {
    env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cargo")))
        .context("neither CARGO_HOME nor HOME is set")
}

/// Returns what the command wrote to stdout.
pub(crate) fn run(command: &mut Command) -> Result<String> {
    let program = Path::new(command.get_program()).display().to_string();
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed");
    Ok(String::from_utf8(output.stdout)?)
}
