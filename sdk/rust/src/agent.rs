//! The coding agent's prompt, tools, conversation and events.
//!
//! In a host that lacks one of these, the call fails as [`Unavailable`](crate::FailureKind).

use serde::Deserialize;
use serde_json::Value;

pub use crate::operations::context::set as set_context;
pub use crate::operations::message::send as send_message;
pub use crate::operations::tool::{ToolOutput, call as call_tool};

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
