//! Fuzz targets: functions that take any bytes, and panic if a parser breaks a promise.
//!
//! `cargo xtask fuzz` runs them under libFuzzer. `cargo test` runs them on `seeds/<target>`, which
//! is also where an input that once failed belongs.
#![expect(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a panic is how a target reports a finding"
)]

mod arguments;
mod capability;
mod console;
mod host;
mod import;
mod location;
mod manifest;
mod module;
// What `files.rs` takes from the crate that it is written for.
#[expect(dead_code, reason = "only a script on disk is read")]
#[path = "../../crates/menshen/src/origin.rs"]
mod origin;
mod package;
mod proxy;
mod require;
mod script;
mod shell;
mod signature;
mod stream;
mod view;
mod wit;

use std::fmt::Display;
use std::io::{Cursor, Write};
use std::sync::LazyLock;

use menshen_policy::{Catalog, one_line};
use tokio::runtime::{Builder, Runtime};
use zip::write::{SimpleFileOptions, ZipWriter};

/// Checks one input.
pub type Target = fn(&[u8]);

static STANDARD: LazyLock<Catalog> = LazyLock::new(Catalog::standard);
static LAUNCHER: LazyLock<Catalog> = LazyLock::new(menshen_launcher::catalog);
static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());

/// The target whose seeds are in the folder `name`.
///
/// # Panics
/// If there is none.
pub fn target(name: &str) -> Target {
    match name {
        "arguments" => |input| arguments::check(&String::from_utf8_lossy(input)),
        "capability" => |input| capability::check(&String::from_utf8_lossy(input)),
        "console" => |input| console::check(&String::from_utf8_lossy(input)),
        "host" => |input| host::check(&String::from_utf8_lossy(input)),
        "import" => import::check,
        "location" => |input| location::check(&String::from_utf8_lossy(input)),
        "manifest" => |input| manifest::check(&String::from_utf8_lossy(input)),
        "module" => |input| module::check(&String::from_utf8_lossy(input)),
        "package" => package::check,
        "proxy" => proxy::check,
        "require" => |input| require::check(&String::from_utf8_lossy(input)),
        "script" => script::check,
        "shell" => |input| shell::check(&String::from_utf8_lossy(input)),
        "signature" => signature::check,
        "stream" => stream::check,
        "view" => view::check,
        "wit" => |input| wit::check(&String::from_utf8_lossy(input)),
        _ => panic!("no fuzz target is named `{name}`"),
    }
}

#[track_caller]
fn assert_printable(text: impl Display) {
    let text = text.to_string();
    assert_eq!(one_line(&text), text, "this is not safe to print");
}

/// `None` if a zip cannot have these paths.
fn zipped<'a>(files: impl Iterator<Item = (&'a str, &'a str)>) -> Option<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (path, text) in files {
        zip.start_file(path, stored).ok()?;
        zip.write_all(text.as_bytes()).ok()?;
    }
    Some(zip.finish().ok()?.into_inner())
}

/// What the views take from the crate that they are written for.
mod language {
    pub(crate) use menshen_launcher::Language;
}

/// What `mounted.rs` and `origin.rs` take from the crate that they are written for.
mod npm {
    use std::path::PathBuf;

    pub(crate) use crate::require::archive::{Archive, Kind};

    #[derive(Clone)]
    pub(crate) enum Npm {}

    impl Npm {
        pub(crate) fn parse(spec: &str, _: impl FnOnce(&str) -> PathBuf) -> Result<Self, String> {
            Err(format!("{spec} is not a script"))
        }

        pub(crate) fn written(&self) -> Option<String> {
            match *self {}
        }
    }
}

/// What `encode.rs` takes from the crate that it is written for.
mod abi {
    pub(crate) struct ToolOutput {
        pub(crate) content: String,
        pub(crate) is_error: bool,
    }

    impl ToolOutput {
        pub(crate) fn success(content: String) -> Self {
            let is_error = false;
            Self { content, is_error }
        }

        pub(crate) fn error(content: String) -> Self {
            let is_error = true;
            Self { content, is_error }
        }
    }
}

#[test]
fn every_seed_passes_its_target() {
    use std::fs;

    for folder in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/seeds")).unwrap() {
        let folder = folder.unwrap();
        let check = target(folder.file_name().to_str().unwrap());
        for seed in fs::read_dir(folder.path()).unwrap() {
            let seed = seed.unwrap().path();
            println!("{}", seed.display());
            check(&fs::read(seed).unwrap());
        }
    }
}
