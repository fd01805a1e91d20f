//! The one thing that the loop needs from a model: a streamed reply.

mod failure;
mod http;
mod retry;
mod wire;

use futures::future::BoxFuture;
use menshen_tools::ToolSpec;

pub(crate) use failure::{ProviderError, Remedy};
pub(crate) use http::HttpProvider;
pub(crate) use retry::Retrying;

use crate::ToolCall;
use crate::message::{Answer, Message, Tokens};

pub(crate) trait Provider: Send + Sync {
    /// Asks for the next reply. Dropping the future abandons the request.
    fn reply<'a>(
        &'a self,
        request: Request<'a>,
        progress: &'a mut (dyn FnMut(Progress) + Send),
    ) -> BoxFuture<'a, Result<Reply, ProviderError>>;
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Request<'a> {
    pub model: &'a str,
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
}

#[derive(Debug, PartialEq)]
pub(crate) enum Progress {
    Text(String),
    Reasoning(String),
    /// Everything reported so far is void.
    Retry {
        attempt: u32,
        attempts: u32,
        delay: std::time::Duration,
        reason: String,
    },
}

#[derive(Debug, Default)]
pub(crate) struct Reply {
    pub answer: Answer,
    pub calls: Vec<ToolCall>,
    pub tokens: Option<Tokens>,
    /// Why the provider stopped the model before it had finished.
    pub cut_short: Option<&'static str>,
}
