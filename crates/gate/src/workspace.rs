//! The folder that plugins can be granted. Nothing in it opens without a permit.

use std::io;
use std::path::Path;

use menshen_policy::{Failure, Need};

use crate::folder::{Access, Folder, FolderPath, NEVER_WRITTEN};
use crate::{Caller, Permit, Protected, Request};

/// The folder that `fs:read` and `fs:write` open. Clones share what is off limits.
#[derive(Clone)]
pub struct Workspace {
    pub(crate) folder: Folder,
    pub(crate) protected: Protected,
}

/// A path in the workspace, with its symlinks resolved. A `Permit<Place>` opens it.
#[derive(Clone)]
pub struct Place {
    pub(crate) path: FolderPath,
    relative: String,
    pub(crate) access: Access,
}

impl Workspace {
    /// Opens a folder, which may be reached through a symlink.
    pub fn open(path: &Path) -> io::Result<Self> {
        let (mut folder, protected) = (Folder::open_ambient(path)?, Protected::default());
        folder.protected = Some(protected.clone());
        for name in NEVER_WRITTEN {
            // Either can be a symlink to a folder with an innocent name.
            protected.freeze(&folder.path().join(name), name);
        }
        Ok(Self { folder, protected })
    }

    /// The folder's real path.
    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    /// Where a path leads, from the root. It fails if no grant could allow `access` there.
    pub fn real_path(&self, path: &str, access: Access) -> Result<String, Failure> {
        Ok(self.place(path, access)?.relative)
    }

    pub(crate) fn place(&self, path: &str, access: Access) -> Result<Place, Failure> {
        let path = self.folder.resolve(path, access)?;
        Ok(Place {
            relative: path.relative(),
            path,
            access,
        })
    }
}

impl Place {
    /// The path from the workspace's root, with `/` between its parts. The root is `.`.
    pub fn relative(&self) -> &str {
        &self.relative
    }
}

impl Caller {
    /// A request for the whole workspace, such as a search, which `need` has to cover.
    pub fn in_workspace(&self, need: Need) -> Request<Workspace> {
        Request::new(need, self.gate().workspace().clone())
    }
}

impl Permit<'_, Workspace> {
    /// The whole workspace, less what is off limits.
    pub fn folder(&self) -> Folder {
        self.folder.clone()
    }
}
