//! `menshen new`: a working plugin, written from a template that the binary carries.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, bail};
use include_dir::{Dir, DirEntry, include_dir};
use menshen_sdk_files as sdk;

use super::Status;
use crate::terminal;

static RUST: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/rust");
static JS: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/js");
static TS: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/ts");
static PYTHON: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/python");

/// Keeps an id, with its prefix, within a manifest's 64 characters.
const MAX_SLUG_CHARS: usize = 56;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The language to write it in
    #[arg(long, ignore_case = true)]
    lang: Language,
    /// The folder to write, which also names the plugin
    dir: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    #[value(alias = "rs")]
    Rust,
    #[value(alias = "javascript")]
    Js,
    #[value(alias = "typescript")]
    Ts,
    #[value(alias = "py")]
    Python,
}

pub(crate) fn run(Args { lang, dir }: Args) -> anyhow::Result<Status> {
    let (template, sdk, source, build) = match lang {
        Language::Rust => (&RUST, sdk::RUST, "src/lib.rs", "  menshen build\n"),
        Language::Js => (&JS, sdk::JS, "main.js", ""),
        Language::Ts => (&TS, sdk::JS, "main.ts", ""),
        Language::Python => (&PYTHON, sdk::PYTHON, "main.py", "  menshen build\n"),
    };
    let mut all = files(&dir, template);
    for (folder, part) in sdk {
        all.extend(files(&dir.join(folder), part));
    }
    if let Some((taken, _)) = all.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        bail!(
            "{} already exists, so nothing was written; choose another folder",
            taken.display()
        );
    }

    let placeholders = placeholders(
        &path::absolute(&dir)?
            .file_name()
            .unwrap_or_default()
            .to_string_lossy(),
    );
    for (path, text) in all {
        let text = placeholders
            .iter()
            .fold(text.to_owned(), |text, (key, value)| {
                text.replace(key, value)
            });
        create(&path, &text).with_context(|| format!("cannot write {}", path.display()))?;
    }

    let call = "menshen call --config config.toml greet";
    terminal::print(&format!(
        "The plugin is {}. To try it, run in {}:\n\n{build}  {call}",
        dir.join(source).display(),
        dir.display()
    ))?;
    Ok(Status::Worked)
}

/// A template's files as they will be in `dir`, less the `.in` that hides a `Cargo.toml` or a
/// `.gitignore` from our own tools.
fn files(dir: &Path, template: &'static Dir) -> Vec<(PathBuf, &'static str)> {
    let files = template.entries().iter().flat_map(|entry| match entry {
        DirEntry::Dir(folder) if folder.path().ends_with("__pycache__") => Vec::new(),
        DirEntry::Dir(folder) => files(dir, folder),
        DirEntry::File(file) => {
            let path = file
                .path()
                .to_str()
                .map(|path| dir.join(path.trim_end_matches(".in")));
            Vec::from_iter(path.zip(file.contents_utf8()))
        }
    });
    files.collect()
}

/// The values land in JSON, TOML and source code, so they keep only characters that are safe in all.
fn placeholders(folder: &str) -> [(&'static str, String); 4] {
    // An id is ASCII, and two plugins that shared one would replace each other when installed.
    let spell = |c: char| match c.is_alphanumeric() && !c.is_ascii() {
        true => format!("u{:x}", u32::from(c)),
        false => c.to_string(),
    };
    let ascii = String::from_iter(folder.to_lowercase().chars().map(spell));
    let slug = words(&ascii, |c| c.is_ascii_alphanumeric(), "_");
    let slug = &slug[..slug.len().min(MAX_SLUG_CHARS)];
    [
        (
            "{{name}}",
            words(folder, |c| c.is_alphanumeric() || "-_.".contains(c), " "),
        ),
        ("{{id}}", format!("local.{slug}")),
        // The prefix keeps a folder called `2048` or `serde` from naming the crate so.
        ("{{crate}}", format!("plugin_{slug}")),
        ("{{version}}", env!("CARGO_PKG_VERSION").to_owned()),
    ]
}

fn words(text: &str, keep: fn(char) -> bool, separator: &str) -> String {
    let words: Vec<&str> = text
        .split(|c| !keep(c))
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        "plugin".to_owned()
    } else {
        words.join(separator)
    }
}

fn create(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    File::create_new(path)?.write_all(text.as_bytes())
}
