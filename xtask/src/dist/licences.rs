//! The licences of Menshen and of everything that is linked into it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;
use walkdir::WalkDir;

use super::build::PACKAGES;
use super::pack::Entry;
use crate::guest::{self, run as output_of};
use crate::root;

/// Each with its name in a release.
const COPIED: [(&str, &str); 4] = [
    ("LICENSE-APACHE", "LICENSE-APACHE"),
    ("LICENSE-MIT", "LICENSE-MIT"),
    (
        "third-party/js-engine.md",
        "crates/menshen/assets/js-engine.md",
    ),
    ("third-party/node.md", "crates/menshen/assets/node.md"),
];
const NOTICE_NAMES: [&str; 6] = [
    "copying",
    "copyright",
    "licence",
    "license",
    "notice",
    "unlicense",
];
/// A crate that wraps a C library keeps that one's licence in a folder.
const NOTICE_DEPTH: usize = 4;

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Crate>,
}

#[derive(Deserialize)]
struct Crate {
    name: String,
    version: String,
    license: Option<String>,
    authors: Vec<String>,
    repository: Option<String>,
    /// `None` for our own.
    source: Option<String>,
    manifest_path: PathBuf,
}

impl Crate {
    fn id(&self) -> (&str, &str) {
        (&self.name, &self.version)
    }
}

pub(super) fn gather(target: &str) -> Result<Vec<Entry>> {
    let copied = COPIED.map(|(name, path)| Entry::read(name, &root().join(path)));
    let mut crates = linked_crates(root(), &PACKAGES, target)?;
    let example = ["--package=outline"];
    crates.extend(linked_crates(
        &root().join("plugins"),
        &example,
        guest::TARGET,
    )?);
    crates.sort_by(|one, other| one.id().cmp(&other.id()));
    crates.dedup_by(|one, other| one.id() == other.id());
    let made = [
        Entry::text("third-party/crates.md", describe(&crates)?),
        Entry::text("third-party/console.txt", console_notice()?),
    ];
    copied.into_iter().chain(made.map(Ok)).collect()
}

/// The page's build starts with a comment that has the licence of what it includes.
fn console_notice() -> Result<String> {
    let page = fs::read_to_string(root().join("crates/console/assets/app.js"))?;
    let comment = page.strip_prefix("/*! ").and_then(|it| it.split_once("*/"));
    let (notice, _) = comment.context("the console's app.js does not start with a licence")?;
    Ok(notice.to_owned())
}

fn linked_crates(workspace: &Path, packages: &[&str], target: &str) -> Result<Vec<Crate>> {
    let cargo = |args: &[&str]| {
        let mut cargo = Command::new(env!("CARGO"));
        output_of(cargo.current_dir(workspace).args(args).arg("--locked"))
    };
    // `cargo metadata` alone would count what only tests and other members use.
    let tree = [
        "tree",
        "--edges=normal,no-proc-macro",
        "--prefix=none",
        "--color=never",
    ];
    let tree = cargo(&[&tree[..], packages, &["--target", target]].concat())?;
    let linked = BTreeSet::from_iter(tree.lines().filter_map(|line| {
        let mut words = line.split(' ');
        Some((words.next()?, words.next()?.strip_prefix('v')?))
    }));
    let metadata = cargo(&[
        "metadata",
        "--format-version=1",
        "--filter-platform",
        target,
    ])?;
    let Metadata { mut packages } = serde_json::from_str(&metadata)?;
    packages.retain(|it| it.source.is_some() && linked.contains(&it.id()));
    Ok(packages)
}

fn describe(crates: &[Crate]) -> Result<String> {
    let mut page = "# Crates in Menshen\n\n\
        Menshen and its example plugin include Rust's standard library, under MIT or Apache-2.0, and these crates.\n\
        The licence files that they come with follow the table.\n\n\
        | Crate | Licence | Authors | Source |\n|---|---|---|---|\n"
        .to_owned();
    let mut users_of = BTreeMap::<String, BTreeSet<&str>>::new();
    for it in crates {
        let Crate { name, version, .. } = it;
        let licence = (it.license.as_ref()).with_context(|| format!("{name} names no licence"))?;
        let (authors, source) = (it.authors.join(", "), it.repository.as_deref());
        let source = source.unwrap_or_default();
        writeln!(
            page,
            "| {name} {version} | {licence} | {authors} | {source} |"
        )?;
        for notice in notices_of(it)? {
            users_of.entry(notice).or_default().insert(name);
        }
    }
    for (notice, users) in users_of {
        let users = Vec::from_iter(users).join(", ");
        writeln!(page, "\n## {users}\n\n````text\n{notice}\n````")?;
    }
    Ok(page)
}

fn notices_of(it: &Crate) -> Result<Vec<String>> {
    let mut notices = Vec::new();
    for file in WalkDir::new(it.manifest_path.with_file_name("")).max_depth(NOTICE_DEPTH) {
        let file = file?;
        let name = file.file_name().to_string_lossy().to_lowercase();
        let is_notice = NOTICE_NAMES.iter().any(|start| name.starts_with(start));
        if is_notice && !name.ends_with(".rs") && file.file_type().is_file() {
            let text = String::from_utf8_lossy(&fs::read(file.path())?).replace("\r\n", "\n");
            notices.push(text.trim_matches('\n').to_owned());
        }
    }
    Ok(notices)
}
