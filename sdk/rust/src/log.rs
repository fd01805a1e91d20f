//! The plugin's log. It needs no grant, and takes the place of `println!`, which goes nowhere.

use std::fmt::Display;

use crate::host::host_log;

/// Logs a detail for debugging.
pub fn trace(message: impl Display) {
    host_log(0, &message.to_string());
}

/// Logs what the plugin is doing.
pub fn info(message: impl Display) {
    host_log(1, &message.to_string());
}

/// Logs something that the operator may want to fix.
pub fn warn(message: impl Display) {
    host_log(2, &message.to_string());
}

/// Logs something that went wrong.
pub fn error(message: impl Display) {
    host_log(3, &message.to_string());
}
