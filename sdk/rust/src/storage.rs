//! The plugin's own store of strings, which outlives traps and restarts. Needs `storage:kv`.

pub use crate::operations::storage::*;
