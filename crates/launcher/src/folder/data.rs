//! A plugin's own `data` folder. It can make no links there, so a checked name stays inside.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use menshen::Failure;
use tempfile::NamedTempFile;
use walkdir::WalkDir;

use super::disk::{self, Doing};
use crate::name::Name;

const QUOTA: u64 = 1 << 30;
const MAX_ENTRIES: usize = 4096;
const MAX_DEPTH: usize = 8;
const MAX_READ_BYTES: u64 = 8 << 20;

#[derive(Clone)]
pub(crate) struct DataFolder(PathBuf);

/// One file in a [`DataFolder`], which need not exist.
#[derive(Clone)]
pub(crate) struct DataFile {
    folder: DataFolder,
    path: PathBuf,
    pub(crate) name: String,
}

/// A file being written. It takes its name only when it is complete.
pub(crate) struct Draft {
    file: NamedTempFile,
    target: DataFile,
    room: u64,
}

impl DataFolder {
    pub(crate) fn within(plugin_folder: &Path) -> Self {
        Self(plugin_folder.join("data"))
    }

    /// `name` may have folders, as in `cache/index.json`.
    pub(crate) fn file(self, name: &str) -> Result<DataFile, Failure> {
        if name.split('/').count() > MAX_DEPTH {
            return Err(Failure::invalid(format!(
                "a file name has {MAX_DEPTH} parts at most"
            )));
        }
        let parts: Vec<Name> = name
            .split('/')
            .map(Name::parse)
            .collect::<Result<_, _>>()
            .map_err(Failure::invalid)?;
        let path = parts
            .iter()
            .fold(self.0.clone(), |path, part| path.join(part));
        Ok(DataFile {
            folder: self,
            path,
            name: name.to_owned(),
        })
    }

    pub(crate) fn list(&self) -> Vec<String> {
        let files = self.entries().filter(|entry| entry.file_type().is_file());
        let name = |file: walkdir::DirEntry| {
            let parts: Option<Vec<_>> = file
                .path()
                .strip_prefix(&self.0)
                .ok()?
                .iter()
                .map(|part| part.to_str())
                .collect();
            Some(parts?.join("/")).filter(|name| !name.starts_with('.'))
        };
        files.filter_map(name).collect()
    }

    fn entries(&self) -> impl Iterator<Item = walkdir::DirEntry> {
        WalkDir::new(&self.0)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter()
            .flatten()
    }
}

impl DataFile {
    pub(crate) fn exists(&self) -> bool {
        self.path.is_file()
    }

    pub(crate) fn read(&self) -> Result<Option<String>, Failure> {
        let what = format_args!("read {}", self.name);
        disk::read(&self.path, MAX_READ_BYTES)
            .doing(what)?
            .map(String::from_utf8)
            .transpose()
            .doing(what)
    }

    pub(crate) fn write(self, text: &str) -> Result<(), Failure> {
        // More would replace the file with one that the plugin could never read again.
        if text.len() as u64 > MAX_READ_BYTES {
            return Err(Failure::limit("a text file holds 8 MiB at most"));
        }
        let mut draft = self.draft()?;
        draft.write(text.as_bytes())?;
        draft.finish()
    }

    pub(crate) fn draft(self) -> Result<Draft, Failure> {
        let root = &self.folder.0;
        let (mut entries, mut used) = (0, 0);
        for entry in self
            .folder
            .entries()
            .filter(|entry| entry.path() != self.path)
        {
            let metadata = entry.metadata().ok().filter(fs::Metadata::is_file);
            let abandoned = |file: &fs::Metadata| {
                file.modified()
                    .is_ok_and(|time| time.elapsed().is_ok_and(|age| age.as_secs() > 3600))
            };
            // A kill leaves its draft behind, where it would use up the quota for good.
            if entry.file_name().as_encoded_bytes().starts_with(b".draft")
                && metadata.as_ref().is_some_and(abandoned)
            {
                fs::remove_file(entry.path()).doing("remove an abandoned draft")?;
                continue;
            }
            entries += 1;
            used += metadata.map_or(0, |file| file.len());
        }
        if entries >= MAX_ENTRIES {
            return Err(Failure::limit(format!(
                "the data folder holds {MAX_ENTRIES} files and folders at most"
            )));
        }
        let file =
            fs::create_dir_all(root).and_then(|()| NamedTempFile::with_prefix_in(".draft", root));
        Ok(Draft {
            file: file.doing(format_args!("write {}", self.name))?,
            room: QUOTA.saturating_sub(used),
            target: self,
        })
    }
}

impl Draft {
    pub(crate) fn check_fits(&self, bytes: u64) -> Result<(), Failure> {
        if bytes > self.room {
            Err(Failure::limit("the data folder holds 1 GiB at most"))
        } else {
            Ok(())
        }
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.check_fits(bytes.len() as u64)?;
        self.room -= bytes.len() as u64;
        self.file
            .write_all(bytes)
            .doing(format_args!("write {}", self.target.name))
    }

    pub(crate) fn finish(self) -> Result<(), Failure> {
        let Self {
            file,
            target: DataFile { folder, path, name },
            ..
        } = self;
        fs::create_dir_all(path.parent().unwrap_or(&folder.0))
            .and_then(|()| file.as_file().sync_all())
            .and_then(|()| file.persist(&path).map(drop).map_err(|error| error.error))
            .doing(format_args!("write {name}"))
    }
}
