//! Text files in the workspace. Paths are relative to it.

use crate::Failure;
pub use crate::operations::fs::*;

/// Lists a folder. Needs `fs:read`.
pub fn list(path: &str) -> Result<Vec<Entry>, Failure> {
    crate::operations::fs::list(Some(path))
}
