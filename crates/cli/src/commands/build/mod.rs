//! `menshen build`: from a plugin's source to a file that is known to load.

mod python;
mod rust;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use anyhow::{Context, bail, ensure};
use menshen::{Host, Plugin, Source};

use super::Status;
use crate::terminal;

const COMPONENT: &str = "main.wasm";
const SCRIPTS: [&str; 2] = ["main.js", "main.ts"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The plugin's folder, with a Cargo.toml, a main.py, a main.js or a main.ts
    #[arg(default_value = ".")]
    dir: PathBuf,
}

pub(crate) async fn run(Args { dir }: Args) -> anyhow::Result<Status> {
    ensure!(dir.is_dir(), "{} is not a folder", dir.display());
    let has = |file| dir.join(file).is_file();
    let report = if has("Cargo.toml") {
        keep(&dir, rust::build(&dir)?).await?
    } else if has("main.py") {
        keep(&dir, python::build(&dir)?).await?
    } else if let Some(script) = SCRIPTS.into_iter().find(|it| has(it)) {
        let script = dir.join(script);
        let plugin = load(Source::file(&script)).await?;
        format!(
            "{} needs no build, and it loads\n{}",
            script.display(),
            offers(&plugin)
        )
    } else {
        bail!(
            "{} has no Cargo.toml, main.py or main.js, and no main.ts; `menshen new` starts a plugin",
            dir.display()
        );
    };
    terminal::print(&report)?;
    Ok(Status::Worked)
}

/// Replaces the earlier component only with one that loads.
async fn keep(dir: &Path, component: Vec<u8>) -> anyhow::Result<String> {
    let plugin = load(Source::bytes(COMPONENT, component.as_slice())).await?;
    let path = dir.join(COMPONENT);
    fs::write(&path, &component).with_context(|| format!("cannot write {}", path.display()))?;
    let kibibytes = component.len().div_ceil(1024);
    Ok(format!(
        "built {} ({kibibytes} KiB)\n{}",
        path.display(),
        offers(&plugin)
    ))
}

/// With no grants: a manifest only requests, and this may be somebody else's code.
async fn load(source: Source) -> anyhow::Result<Plugin> {
    let host = crate::setup::bundled(Host::builder()).build()?;
    Ok(host.load(source).await?)
}

fn offers(plugin: &Plugin) -> String {
    let tools = plugin
        .tools()
        .iter()
        .map(|tool| format!("  tool     {}\n", tool.name));
    let commands = plugin
        .commands()
        .iter()
        .map(|command| format!("  command  /{}\n", command.name));
    tools.chain(commands).collect()
}

/// Runs a part of a toolchain and returns its stdout. `install` says what to do if it is missing.
fn run_tool(command: &mut Command, install: &str) -> anyhow::Result<String> {
    let program = command.get_program().display().to_string();
    let output = match command.stderr(Stdio::inherit()).output() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            bail!("{program} is not on PATH; {install}")
        }
        output => output.with_context(|| format!("cannot run {program}"))?,
    };
    ensure!(
        output.status.success(),
        "{program} failed ({})",
        output.status
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
