//! What a command returns.

use serde::Serialize;

/// What a command asks the host to do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// Show the text to the person.
    Print(String),
    /// Send the text to the model. It needs no grant, since the person typed the command.
    SendUserMessage(String),
}

impl From<String> for Action {
    fn from(text: String) -> Self {
        Self::Print(text)
    }
}

impl From<&str> for Action {
    fn from(text: &str) -> Self {
        Self::Print(text.to_owned())
    }
}
