//! The plugin's own store of strings, which outlives traps and restarts. Needs `storage:kv`.

use crate::{Failure, invoke};

/// Reads a value.
pub fn get(key: &str) -> Result<Option<String>, Failure> {
    invoke("storage.get", [key])
}

/// Stores a value, and returns once it is on disk. A key has 128 characters at most.
pub fn set(key: &str, value: &str) -> Result<(), Failure> {
    invoke("storage.set", [key, value])
}

/// Removes a value, if there is one.
pub fn delete(key: &str) -> Result<(), Failure> {
    invoke("storage.delete", [key])
}

/// Lists the keys.
pub fn keys() -> Result<Vec<String>, Failure> {
    invoke("storage.keys", ())
}
