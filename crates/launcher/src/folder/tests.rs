use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use menshen::{FailureKind, FolderPath, Protected};
use serde_json::json;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::data::{DataFolder, DataName};
use super::options::Changes;
use super::{GameFiles, GameFolder};
use crate::name::Name;

mod instances;
#[cfg(unix)]
mod links_and_locks;
mod saves;
mod text_files;

/// `instances/Current/minecraft`, as Prism Launcher lays it out.
struct Fixture {
    top: TempDir,
    files: GameFiles,
}

impl Fixture {
    fn new() -> Self {
        let top = TempDir::new().unwrap();
        let instance = top.path().join("instances/Current");
        fs::create_dir_all(instance.join("minecraft")).unwrap();
        let files = GameFiles {
            layout: GameFolder::new(instance.join("minecraft")).instance(instance),
            protected: Protected::default(),
            progress: Default::default(),
        };
        Self { top, files }
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.files.layout.root.join(relative)
    }

    fn write(&self, relative: &str, contents: impl AsRef<[u8]>) {
        write(&self.path(relative), contents);
    }
}

fn write(path: &Path, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

fn name(text: &str) -> Name {
    Name::parse(text).unwrap()
}

/// Every file's contents, and `None` for every folder.
fn tree(root: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let entries = WalkDir::new(root).into_iter().map(Result::unwrap);
    entries
        .map(|entry| {
            (
                entry.path().strip_prefix(root).unwrap().to_owned(),
                fs::read(entry.path()).ok(),
            )
        })
        .collect()
}
