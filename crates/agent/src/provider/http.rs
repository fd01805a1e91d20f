//! OpenAI-compatible and Anthropic endpoints, through genai.

use std::collections::HashMap;
use std::time::Duration;

use futures::StreamExt;
use futures::future::BoxFuture;
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatStreamEvent, ReasoningEffort};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};

use super::{Progress, Provider, ProviderError, Remedy, Reply, Request, wire};
use crate::settings::{ApiKind, Effort, Server};
use menshen::{Credential, Protected, json};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Generous, since a local model can take minutes over a long prompt before its first word.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_REPLY_BYTES: usize = 8 << 20;

pub(crate) struct HttpProvider {
    client: Client,
    server: Server,
}

impl HttpProvider {
    pub(crate) fn new(server: Server) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let mut http = reqwest::Client::builder()
            .user_agent(concat!("menshen/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry Anthropic's key header to another host.
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(SILENCE_TIMEOUT);
        if server.is_local() {
            http = http.no_proxy();
        }
        if server.base_url.scheme() == "http" {
            // Reading the system's roots would take longer than the rest of start-up.
            http = http.tls_certs_only([]);
        }
        Ok(Self {
            client: Client::builder().with_reqwest(http.build()?).build()?,
            server,
        })
    }

    fn target(&self, model: &str) -> ServiceTarget {
        let adapter = match self.server.kind {
            ApiKind::OpenAi => AdapterKind::OpenAI,
            ApiKind::Anthropic => AdapterKind::Anthropic,
        };
        ServiceTarget {
            endpoint: Endpoint::from_owned(self.server.base_url.as_str()),
            // genai insists on a key, and a server that needs none ignores it.
            auth: AuthData::from_single(self.server.api_key.as_deref().unwrap_or("none")),
            model: ModelIden::new(adapter, model),
        }
    }

    async fn stream(
        &self,
        request: Request<'_>,
        progress: &mut (dyn FnMut(Progress) + Send),
    ) -> Result<Reply, ProviderError> {
        let failed = |error| {
            let origin = self.server.base_url.origin().ascii_serialization();
            ProviderError::from_genai(&error, &origin)
        };
        let chat = wire::request(request, self.server.kind);
        let options = options(&self.server, request.model)
            .with_extra_body(wire::overrides(request, self.server.kind));
        let response = self
            .client
            .exec_chat_stream(self.target(request.model), chat, Some(&options))
            .await;
        let mut stream = response.map_err(failed)?.stream;

        let (mut bytes, mut call_sizes) = (0, HashMap::new());
        while let Some(event) = stream.next().await {
            match event.map_err(failed)? {
                ChatStreamEvent::Chunk(chunk) => {
                    bytes += chunk.content.len();
                    progress(Progress::Text(chunk.content));
                }
                ChatStreamEvent::ReasoningChunk(chunk) => {
                    bytes += chunk.content.len();
                    progress(Progress::Reasoning(chunk.content));
                }
                // Each of these holds all of the call's arguments so far.
                ChatStreamEvent::ToolCallChunk(chunk) => {
                    let call = chunk.tool_call;
                    let arguments = call.fn_arguments.as_str().unwrap_or_default();
                    let size = call.call_id.len() + call.fn_name.len() + arguments.len();
                    // genai would parse them. A shorter text cannot have too many values.
                    if size > json::MAX_VALUES
                        && let Err(why) = json::check(arguments.as_bytes())
                    {
                        let message = format!("the model's tool call is too large: {why}");
                        return Err(ProviderError::new(Remedy::None, message));
                    }
                    let before = call_sizes.insert(call.call_id, size);
                    bytes += size.saturating_sub(before.unwrap_or(0));
                }
                ChatStreamEvent::End(end) => return Ok(wire::reply(end)),
                _ => {}
            }
            if bytes > MAX_REPLY_BYTES {
                let message = format!("the model's reply exceeds {} MiB", MAX_REPLY_BYTES >> 20);
                return Err(ProviderError::new(Remedy::None, message));
            }
        }
        Err(ProviderError::broke_off("the stream ended early"))
    }
}

impl Provider for HttpProvider {
    fn reply<'a>(
        &'a self,
        request: Request<'a>,
        progress: &'a mut (dyn FnMut(Progress) + Send),
    ) -> BoxFuture<'a, Result<Reply, ProviderError>> {
        Box::pin(async move {
            self.stream(request, progress).await.map_err(|mut error| {
                // Some servers quote the key that they reject.
                let (protected, key) = (Protected::default(), self.server.api_key.as_deref());
                protected.hide_value(key.unwrap_or_default(), Credential::ApiKey);
                error.message = protected.mask(&error.message).into_owned();
                error
            })
        })
    }
}

fn options(server: &Server, model: &str) -> ChatOptions {
    let mut options = ChatOptions::default()
        .with_capture_usage(true)
        .with_capture_content(true)
        .with_capture_reasoning_content(true)
        .with_capture_tool_calls(true);
    options.max_tokens = server.max_tokens;
    options.reasoning_effort = match (server.reasoning_effort, server.kind) {
        (Some(Effort::Low), _) => Some(ReasoningEffort::Low),
        (Some(Effort::Medium), _) => Some(ReasoningEffort::Medium),
        (Some(Effort::High), _) => Some(ReasoningEffort::High),
        (None, _) if ReasoningEffort::from_model_name(model).0.is_none() => None,
        // Given no effort, genai takes one from the model's name and sends `qwen-max` as `qwen`.
        // These are the efforts that ask for nothing on each protocol.
        (None, ApiKind::OpenAi) => Some(ReasoningEffort::Budget(0)),
        (None, ApiKind::Anthropic) => Some(ReasoningEffort::Zero),
    };
    options
}
