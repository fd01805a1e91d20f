//! The gate that every request of a plugin passes, and the standard effects behind it.
//!
//! A request is decided, confirmed, metered and recorded, in that order. What comes out is a
//! [`Permit`], and an effect runs on nothing else. This crate knows nothing of WebAssembly: a
//! runtime opens a [`Connection`] for each plugin and forwards its imports.

mod arguments;
pub mod audit;
mod caller;
mod clock;
mod connection;
mod consent;
pub mod disk;
pub mod effects;
mod gate;
mod operation;
mod output;
mod passage;
mod rate;
mod signature;
mod store;
mod voice;
mod workspace;

pub use caller::{Caller, Profile};
pub use clock::{Budget, Overrun, TimeLimit};
pub use connection::{Connection, Member};
pub use consent::{Answer, Approvals, Consent, Question};
pub use effects::http::{Incoming, Outgoing, Secrets};
pub use gate::{Gate, GateBuilder, Withheld};
pub use operation::Operation;
pub use output::{Level, Line, LineKind, Output};
pub use passage::{Permit, Request};
pub use signature::{Description, Field, Signature, Type};
pub use store::Store;
pub use workspace::{Access, EntryKind, FolderEntry, Place, Workspace};
