//! What a tool may touch: all that the person may for the model, the workspace for a plugin.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use menshen::{Access, Place, Workspace};

use super::{At, ToolError};
use crate::keys::Protected;

#[derive(Clone)]
pub(crate) enum Scope {
    Model {
        cwd: PathBuf,
    },
    Plugin {
        workspace: Workspace,
        protected: Protected,
    },
}

/// A path that the scope allows.
pub(super) enum Location {
    Anywhere(PathBuf),
    Confined(Place),
}

impl Scope {
    pub(crate) fn root(&self) -> &Path {
        match self {
            Self::Model { cwd } => cwd,
            Self::Plugin { workspace, .. } => workspace.root(),
        }
    }

    pub(super) fn locate(&self, path: &str, access: Access) -> Result<Location, ToolError> {
        Ok(match self {
            Self::Model { cwd } => {
                Location::Anywhere(match (path.strip_prefix("~/"), std::env::home_dir()) {
                    (Some(rest), Some(home)) => home.join(rest),
                    _ => cwd.join(path).components().collect(),
                })
            }
            Self::Plugin { workspace, .. } => Location::Confined(workspace.locate(path, access)?),
        })
    }

    /// Checks a path that a walk came upon, which may be off limits or a link that leads outside.
    pub(super) fn admit(&self, path: &Path) -> Option<Location> {
        match self {
            Self::Model { .. } => Some(Location::Anywhere(path.to_owned())),
            Self::Plugin { .. } => self.locate(path.to_str()?, Access::Read).ok(),
        }
    }
}

impl Location {
    pub(super) fn absolute(&self) -> PathBuf {
        match self {
            Self::Anywhere(path) => path.clone(),
            Self::Confined(place) => place.absolute(),
        }
    }

    /// Opens a regular file. `name` is what errors call it.
    pub(super) fn open(&self, name: &str) -> Result<File, ToolError> {
        match self {
            Self::Anywhere(path) => regular(path).and_then(|_| File::open(path)).at(name),
            Self::Confined(place) => Ok(place.open()?),
        }
    }

    pub(super) fn write(&self, name: &str, text: &str) -> Result<(), ToolError> {
        match self {
            Self::Anywhere(path) => replace(path, text.as_bytes()).at(name),
            Self::Confined(place) => Ok(place.write(text.as_bytes())?),
        }
    }
}

/// Opening a FIFO would block, and a device may never end.
fn regular(path: &Path) -> io::Result<fs::Metadata> {
    match path.metadata()? {
        metadata if metadata.is_file() => Ok(metadata),
        metadata if metadata.is_dir() => Err(io::Error::other("it is a folder")),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

/// Renames a finished copy over an existing file, so that a failed write loses nothing.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let permissions = match regular(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            path.parent().map(fs::create_dir_all).transpose()?;
            return fs::write(path, bytes);
        }
        metadata => metadata?.permissions(),
    };
    if permissions.readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    // The file that a link points to is replaced, not the link.
    let path = path.canonicalize()?;
    let mut copy = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    copy.write_all(bytes)?;
    copy.as_file().set_permissions(permissions)?;
    copy.persist(&path)?;
    Ok(())
}
