//! Files without a permit.

use std::fs::File;
use std::path::{Path, PathBuf};

use menshen_policy::Failure;

use crate::effects::read_text;
use crate::{Access, FolderEntry, Place, Workspace};

impl Workspace {
    /// No plugin may read or write this file or folder. `what` names it in a refusal.
    pub fn hide(&self, path: &Path, what: &'static str) {
        self.protected.hide(path, what);
    }

    /// No plugin may write this file or folder. `what` names it in a refusal.
    pub fn freeze(&self, path: &Path, what: &'static str) {
        self.protected.freeze(path, what);
    }

    /// Resolves a plugin's path, and says nothing of its grants. It is refused if it ends outside
    /// the workspace or somewhere off limits.
    pub fn locate(&self, path: &str, access: Access) -> Result<Place, Failure> {
        self.place(path, access)
    }

    /// What makes a resolved path, relative to the root, off limits for `access`.
    pub fn off_limits(&self, relative: &Path, access: Access) -> Option<&'static str> {
        self.folder.at(relative).off_limits(access)
    }

    /// What has been put off limits for `access` somewhere beneath a resolved folder.
    pub fn off_limits_beneath(&self, relative: &Path, access: Access) -> Option<&'static str> {
        self.folder.at(relative).off_limits_beneath(access)
    }
}

/// These block, and ask for no permit.
impl Place {
    /// The real path. To open it by this name would give up the protection against swaps.
    pub fn absolute(&self) -> PathBuf {
        self.path.absolute()
    }

    /// Opens a regular file for reading. A FIFO is refused without waiting for a writer.
    pub fn open(&self) -> Result<File, Failure> {
        self.path
            .open()
            .map_err(|it| self.path.failure("read", &it))
    }

    /// Opens a folder. The handle reaches all that is beneath it, off limits or not.
    pub fn open_folder(&self) -> Result<File, Failure> {
        let opened = self.path.open_folder().and_then(|folder| folder.to_std());
        opened.map_err(|it| self.path.failure("open", &it))
    }

    /// Reads a UTF-8 file of at most 1 MiB.
    pub fn read_text(&self) -> Result<String, Failure> {
        read_text(&self.path, 1 << 20).map_err(|it| self.path.failure("read", &it))
    }

    /// Lists a folder of at most 100,000 entries, sorted by name.
    pub fn list(&self) -> Result<Vec<FolderEntry>, Failure> {
        self.path
            .list()
            .map_err(|it| self.path.failure("list", &it))
    }

    /// Makes or replaces a file, and its parent folders. A failure leaves the old file whole.
    pub fn write(&self, bytes: &[u8]) -> Result<(), Failure> {
        let written = self.path.write(bytes);
        written.map_err(|it| self.path.failure("write", &it))
    }

    /// Removes a file, a symlink or an empty folder.
    pub fn delete(&self) -> Result<(), Failure> {
        let removed = self.path.remove();
        removed.map_err(|it| self.path.failure("delete", &it))
    }
}
