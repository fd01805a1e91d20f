//! Write a Menshen plugin in Rust. `menshen new --lang rust DIR` starts one.
//!
//! ```
//! use menshen_sdk::{Result, fs, plugin, tool};
//!
//! /// Count the lines of a file.
//! #[tool]
//! fn lines(
//!     /// A text file in the workspace.
//!     path: &str,
//! ) -> Result<usize> {
//!     Ok(fs::read(path)?.lines().count())
//! }
//!
//! plugin! { tools: [lines] }
//! ```
//!
//! A plugin reaches the world through [`fs`], [`http`], [`storage`], [`agent`], the rest of
//! the [`operations`] and [`invoke`]. A call that it was not granted returns a [`Failure`], whose
//! hint tells the operator what to allow.

// Generated bindings name this crate as a plugin does.
extern crate self as menshen_sdk;

#[cfg(target_family = "wasm")]
mod abi;
mod action;
pub mod agent;
mod bytes;
#[doc(hidden)]
mod dispatch;
mod failure;
pub mod fs;
mod host;
pub mod http;
pub mod log;
#[rustfmt::skip]
pub mod operations;
mod plugin;
mod result;
pub mod storage;
mod stream;
#[cfg(not(target_family = "wasm"))]
pub mod testing;

pub use action::Action;
pub use bytes::Bytes;
pub use failure::{Failure, FailureKind};
pub use host::{Pending, invoke, start};
/// The function takes what the person typed after the command (`&str` or `String`), or nothing. It
/// returns a [`Result`] of the text to print or of an [`Action`]. Its doc comment is the
/// description, and `#[command(name = "to-do")]` gives a name other than the function's.
pub use menshen_sdk_macros::command;
/// Write `#[event("turn_end")]`. The function takes any type that the payload deserializes to, such
/// as [`agent::Event`], or nothing. It returns a [`Result`], and an error goes to the log.
pub use menshen_sdk_macros::event;
/// Write `#[hook("name")]`. The function takes any type that the payload deserializes to, or
/// nothing. It returns a [`Result`], whose value the app receives as JSON.
pub use menshen_sdk_macros::hook;
/// The parameters are the tool's arguments. Their types and doc comments make its JSON Schema, and
/// they take `#[serde(…)]` and `#[schemars(…)]` attributes as a struct's fields do. The function's
/// doc comment is the description, and `#[tool(name = "to-do")]` gives another name.
///
/// It returns a [`Result`]. A string is the content as it is, `()` and `None` are empty, and
/// anything else is given as JSON, except for a [`ToolResult`]. An error becomes a failed result
/// with the error's text.
///
/// Further options are `title = "…"`, `output = Type` for the schema of a structured result, and
/// the hints `read_only`, `destructive`, `idempotent` and `open_world`, each `true` or `false`.
pub use menshen_sdk_macros::tool;
pub use operations::progress;
pub use operations::ui::notify;
pub use result::ToolResult;
pub use stream::{Reader, Writer, pipe};
pub use {schemars, serde, serde_json};

/// What a plugin's functions return. `?` takes any error, and `Err("why".into())` makes one.
pub type Result<T = (), E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// What the macros expand to. It may change in any version.
#[doc(hidden)]
pub mod __private {
    #[cfg(target_family = "wasm")]
    pub use crate::abi::{Exports, commands, events, hooks, tools};
    pub use crate::dispatch::{
        Command, Declared, Handler, Plugin, Tool, action, content, json, parse, schema,
    };
}
