//! Text files in the workspace. Paths are relative to it.

use serde::Deserialize;

use crate::{Failure, invoke};

/// One item in a folder.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// The name, without the folder's path.
    pub name: String,
    /// What it is.
    pub kind: EntryKind,
    /// The size in bytes.
    pub size: u64,
}

/// What an [`Entry`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A folder.
    Dir,
    /// A symbolic link.
    Symlink,
    /// Anything else, such as a FIFO.
    #[serde(other)]
    Other,
}

/// Reads a UTF-8 file of 1 MiB at most. Needs `fs:read`.
pub fn read(path: &str) -> Result<String, Failure> {
    invoke("fs.read", [path])
}

/// Lists a folder. Needs `fs:read`.
pub fn list(path: &str) -> Result<Vec<Entry>, Failure> {
    invoke("fs.list", [path])
}

/// Creates or replaces a file. Needs `fs:write`.
pub fn write(path: &str, text: &str) -> Result<(), Failure> {
    invoke("fs.write", [path, text])
}

/// Deletes a file. Needs `fs:write` with `allow_delete`.
pub fn delete(path: &str) -> Result<(), Failure> {
    invoke("fs.delete", [path])
}
