//! Makes what a release offers for this system: an archive and a wheel, each with its checksum.

mod build;
mod glibc;
mod licences;
mod pack;
mod wheel;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use walkdir::WalkDir;

use self::build::Built;
use self::pack::{Effort, Entry};
use crate::bench::execute;
use crate::guest::run as output_of;
use crate::root;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// With the plugins that the README and the player's guide run.
const MANUAL: [&str; 7] = [
    "README.md",
    "README.zh.md",
    "CONTRIBUTING.md",
    "SECURITY.md",
    "docs",
    "plugins/launcher",
    "plugins/outline/outline.wasm",
];
/// Each shell, with the name under which it looks for the script.
const COMPLETIONS: [(&str, &str); 5] = [
    ("bash", "menshen.bash"),
    ("zsh", "_menshen"),
    ("fish", "menshen.fish"),
    ("powershell", "_menshen.ps1"),
    ("elvish", "menshen.elv"),
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Pack the debug build, to try the packing. It is slow, and needs this system's libraries
    #[arg(long)]
    dev: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let folder = emptied("target/dist")?;
    let (built, effort) = match args.dev {
        true => (Built::dev()?, Effort::Least),
        false => (Built::portable()?, Effort::Most),
    };
    let licences = licences::gather(&built.target)?;
    for file in [
        archive(&built, &licences, &folder, effort)?,
        wheel::write(&built, &licences, &folder, effort)?,
    ] {
        pack::write_checksum(&file)?;
        let size = fs::metadata(&file)?.len().div_ceil(1 << 20);
        println!("{}: {size} MiB", file.display());
    }
    Ok(())
}

/// Makes a wheel of what the benchmarks have built in `target/release`, and returns its path.
pub(crate) fn wheel_for_benchmarks() -> Result<PathBuf> {
    let built = Built::found_in(&root().join("target/release"))?;
    let licences = licences::gather(&built.target)?;
    let folder = emptied("target/bench-wheel")?;
    wheel::write(&built, &licences, &folder, Effort::Least)
}

fn archive(built: &Built, licences: &[Entry], folder: &Path, effort: Effort) -> Result<PathBuf> {
    let mut entries = vec![built.command()?];
    for file in MANUAL
        .iter()
        .flat_map(|it| WalkDir::new(root().join(it)).sort_by_file_name())
    {
        let file = file?;
        if file.file_type().is_file() {
            let name = file
                .path()
                .strip_prefix(root())?
                .to_string_lossy()
                .replace('\\', "/");
            entries.push(Entry::read(&name, file.path())?);
        }
    }
    entries.extend_from_slice(licences);
    for (shell, name) in COMPLETIONS {
        let script = output_of(Command::new(&built.command).args(["completions", shell]))?;
        entries.push(Entry::text(&format!("completions/{name}"), script));
    }
    let pages = tempfile::tempdir()?;
    execute(Command::new(&built.command).arg("man").arg(pages.path()))?;
    entries.extend(Entry::read_all(pages.path())?.map(|it| it.under("man/man1")));

    let name = format!("menshen-{VERSION}-{}", built.target);
    let entries = Vec::from_iter(entries.into_iter().map(|it| it.under(&name)));
    match cfg!(windows) {
        true => pack::zip(folder.join(name + ".zip"), &entries, effort),
        false => pack::tar_gz(folder.join(name + ".tar.gz"), &entries, effort),
    }
}

/// Whatever an earlier run left would be uploaded too.
fn emptied(folder: &str) -> Result<PathBuf> {
    let folder = root().join(folder);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    Ok(folder)
}
