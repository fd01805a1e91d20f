//! Files. A path starts from the workspace, or is the real one of a folder granted outside it.

use crate::Failure;
pub use crate::operations::fs::*;

/// Lists a folder. Needs `fs:read`.
pub fn list(path: &str) -> Result<Vec<Entry>, Failure> {
    crate::operations::fs::list(Some(path))
}
