//! The coding agent's prompt, tools, conversation and events.
//!
//! In a host that lacks one of these, the call fails as [`Unavailable`](crate::FailureKind).

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Failure, invoke};

/// The payload of any of the agent's events. `A` is the type of its `arguments`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Event<A = Value> {
    /// The event's name.
    pub event: Option<String>,
    /// The tool, in the two tool events; the turn's number, in those of a turn.
    pub tool_name: Option<String>,
    /// The call's id, in the two tool events.
    pub tool_call_id: Option<String>,
    /// What is particular to the event.
    pub arguments: A,
    /// The workspace.
    pub cwd: Option<String>,
    /// The conversation's id.
    pub session_id: Option<String>,
}

/// The result of a tool that ran.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct ToolOutput {
    /// Its text.
    pub content: String,
    /// Whether it failed.
    pub is_error: bool,
}

/// Replaces this plugin's part of the prompt: 4096 bytes at most, and `""` clears it.
/// Needs `context:set`.
pub fn set_context(text: &str) -> Result<(), Failure> {
    invoke("context.set", [text])
}

/// Runs a built-in tool. Needs `tool:call` for that name.
pub fn call_tool(name: &str, args: impl Serialize) -> Result<ToolOutput, Failure> {
    invoke("tool.call", (name, args))
}

/// Steers the turn in progress, or starts the next. Needs `message:send`.
pub fn send_message(text: &str) -> Result<(), Failure> {
    invoke("message.send", [text])
}
