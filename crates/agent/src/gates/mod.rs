//! The two capabilities that only mean something inside an agent.

mod context;
mod message;

pub(crate) use context::{Contexts, SetContext};
pub(crate) use message::SendMessage;
