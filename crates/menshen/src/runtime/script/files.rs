//! What the bundler may learn of a script's folder: its code, and nothing that is hidden or
//! protected. Whatever a script's text does to the bundler, it gets no more than this gives.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use menshen_gate::{Access, EntryKind, Folder, FolderPath, Protected};
use serde::{Deserialize, Serialize};
use wasmtime::component::{ComponentType, Lift};

use crate::origin::{Code, Origin, has_extension, is_importable};
use crate::package::is_packed;

pub(super) const MAX_FILE_BYTES: usize = 16 << 20;
const MAX_LISTED: usize = 10_000;
const MISSING: &str = "there is no such file";

/// The `question` of `guests/js-bundler/wit`.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ComponentType, Lift, Serialize, Deserialize,
)]
#[component(enum)]
#[repr(u8)]
pub(super) enum Question {
    #[component(name = "kind")]
    Kind,
    #[component(name = "contents")]
    Contents,
    #[component(name = "own-files")]
    OwnFiles,
}

pub(super) type Answer = Result<Vec<u8>, String>;

#[derive(Clone)]
pub(super) struct Files {
    /// The script itself, which was read once.
    pub(super) entry: Code,
    /// Whether the folder is the script's own, as a package's is.
    pub(super) is_own: bool,
    others: Others,
}

#[derive(Clone)]
enum Others {
    Memory(Arc<BTreeMap<String, Vec<u8>>>),
    Disk(Folder, Protected),
}

impl Files {
    /// `workspace` is `None` while a package is being made, when no plugin runs.
    pub(super) fn new(
        origin: &Origin,
        entry: Code,
        protected: &Protected,
        workspace: Option<&Path>,
    ) -> Result<Self, String> {
        let Some(file) = origin.file() else {
            let others = Others::Memory(entry.package.clone().unwrap_or_default());
            return Ok(Self {
                is_own: entry.package.is_some(),
                entry,
                others,
            });
        };
        let folder = Folder::open_ambient(file.parent().unwrap_or(&file))
            .map_err(|error| format!("cannot open its folder: {error}"))?;
        let is_own = file
            .file_stem()
            .is_some_and(|it| it.eq_ignore_ascii_case("main"))
            && folder.at("manifest.json").stat().is_ok()
            && !workspace.is_some_and(|it| it.starts_with(folder.path()));
        let others = Others::Disk(folder.read_only(), protected.clone());
        Ok(Self {
            entry,
            is_own,
            others,
        })
    }

    pub(super) fn folder(&self) -> Option<&Path> {
        match &self.others {
            Others::Disk(folder, _) => Some(folder.path()),
            Others::Memory(_) => None,
        }
    }

    /// `path` starts from the script's folder, with `/` between its parts.
    pub(super) fn answer(&self, question: Question, path: &str) -> Answer {
        match (question, &self.others) {
            (Question::OwnFiles, _) if !self.is_own => Err("its folder is not its own".to_owned()),
            (Question::OwnFiles, _) => Ok(self.own_files()?.join("\n").into()),
            (Question::Kind, _) if path == self.entry.file_name => Ok(b"file".into()),
            (Question::Contents, _) if path == self.entry.file_name => {
                Ok(self.entry.bytes.to_vec())
            }
            (Question::Kind, Others::Memory(files)) => {
                let inside = format!("{path}/");
                let next = files.range(inside.clone()..).next();
                match path.is_empty() || next.is_some_and(|(it, _)| it.starts_with(&inside)) {
                    true => Ok(b"folder".into()),
                    false => files
                        .get(path)
                        .map(|_| b"file".into())
                        .ok_or(MISSING.into()),
                }
            }
            (Question::Contents, Others::Memory(files)) => {
                self.check_name(path, true)?;
                files.get(path).cloned().ok_or(MISSING.into())
            }
            (Question::Kind, Others::Disk(folder, protected)) => {
                match self
                    .locate(folder, protected, path)?
                    .stat()
                    .map(|it| it.kind)
                {
                    Ok(EntryKind::Dir) => Ok(b"folder".into()),
                    Ok(EntryKind::File) => self.check_name(path, true).map(|()| b"file".into()),
                    _ => Err(MISSING.to_owned()),
                }
            }
            (Question::Contents, Others::Disk(folder, protected)) => {
                let real = self.locate(folder, protected, path)?;
                self.check_name(path, true)
                    .and(self.check_name(&real.relative(), true))?;
                let bytes = real
                    .read(MAX_FILE_BYTES as u64)
                    .map_err(|it| it.to_string())?;
                let text = String::from_utf8_lossy(&bytes);
                match protected.mask(&text) == text {
                    true => Ok(bytes),
                    false => Err("it holds a credential, which no plugin may read".to_owned()),
                }
            }
        }
    }

    /// Follows symlinks, as far as they stay in the folder.
    fn locate(
        &self,
        folder: &Folder,
        protected: &Protected,
        path: &str,
    ) -> Result<FolderPath, String> {
        self.check_name(path, false)?;
        let real = (folder.resolve(path, Access::Read))
            .map_err(|_| "it leads outside the plugin's folder".to_owned())?;
        self.check_name(real.relative().trim_end_matches('.'), false)?;
        match protected.hides_within(folder.path(), &real.absolute()) {
            Some(what) => Err(format!(
                "it is off limits to every plugin, as part of {what}"
            )),
            None => Ok(real),
        }
    }

    fn check_name(&self, path: &str, is_file: bool) -> Result<(), String> {
        let parts = || path.split(['/', '\\']);
        // The resolver reads each package.json, and the bundler passes none of them on.
        let may_be_json = self.is_own
            || parts().any(|part| part == "node_modules")
            || parts().next_back() == Some("package.json");
        let why = if parts().any(|part| part.starts_with('.')) {
            "hidden files cannot be imported"
        } else if is_file && !is_importable(path) {
            "only JavaScript, TypeScript and JSON can be imported"
        } else if is_file && has_extension(path, &["json"]) && !may_be_json {
            "only a package can import JSON: a folder with a manifest.json, which does not hold the workspace"
        } else {
            return Ok(());
        };
        Err(why.to_owned())
    }

    /// What a computed import could name, which is nothing that a package leaves out.
    fn own_files(&self) -> Result<Vec<String>, String> {
        let mut paths = Vec::new();
        match &self.others {
            Others::Memory(files) => paths.extend(files.keys().cloned()),
            Others::Disk(folder, _) => {
                let mut walk = folder.at(PathBuf::new()).walk();
                while let Some(entry) = walk.next() {
                    let path = entry.map_err(|error| error.to_string())?.0.absolute();
                    let path = folder
                        .at(path.strip_prefix(folder.path()).unwrap_or(&path))
                        .relative();
                    if paths.len() == MAX_LISTED {
                        return Err(format!("its folder has more than {MAX_LISTED} entries"));
                    } else if !is_packed(&path) {
                        walk.skip_entries();
                    }
                    paths.push(path);
                }
            }
        }
        paths.retain(|path| is_importable(path) && is_packed(path) && !path.contains('\n'));
        Ok(paths)
    }
}
