//! Our messages as genai's, and back.

use std::collections::HashSet;

use genai::chat::{
    self, CacheControl, ChatMessage, ChatRequest, ContentPart, CustomPart, MessageContent,
    StopReason, StreamEnd, ToolResponse,
};
use menshen_tools::{Client, ToolSpec};
use serde_json::{Value, json};

use super::{Reply, Request};
use crate::message::{Answer, Message, Step, Thought, Tokens};
use crate::settings::ApiKind;
use crate::{ToolCall, ToolResult};

pub(super) fn request(request: Request<'_>, kind: ApiKind) -> ChatRequest {
    let mut messages = Vec::with_capacity(request.messages.len());
    let mut ids = HashSet::new();
    for message in request.messages {
        match message {
            Message::Summary(summary) => messages.push(ChatMessage::user(format!(
                "The conversation so far, summarised to save space:\n\n{summary}"
            ))),
            Message::User { text, .. } => messages.push(ChatMessage::user(text)),
            Message::Assistant { answer, steps } => {
                let calls = steps
                    .iter()
                    .map(|step| replayed(&step.call, kind, &mut ids));
                let calls: Vec<_> = calls.collect();
                let results = results(steps, &calls);
                messages.extend(assistant(answer, calls, kind));
                messages.extend(results);
            }
        }
    }
    // Anthropic caches only up to a mark, and each round resends all that came before.
    if let (ApiKind::Anthropic, Some(last)) = (kind, messages.last_mut()) {
        last.options = Some(CacheControl::Ephemeral.into());
    }

    let mut chat = ChatRequest::new(messages).with_system(request.system);
    if kind == ApiKind::OpenAi && !request.tools.is_empty() {
        chat = chat.with_tools(request.tools.iter().map(|tool| {
            chat::Tool::new(tool.name.as_str())
                .with_description(&tool.description)
                .with_schema(Value::from(tool.parameters.clone()))
        }));
    }
    chat
}

/// The fields of the request that genai would get wrong.
pub(super) fn overrides(request: Request<'_>, kind: ApiKind) -> Value {
    // It drops all up to a `::`, which the name of every fine-tuned OpenAI model holds.
    let mut fields = json!({"model": request.model});
    // It turns a tool named `web_search` into Anthropic's own, which is billed and needs no grant.
    if kind == ApiKind::Anthropic && !request.tools.is_empty() {
        let declared = |tool: &ToolSpec| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters});
        fields["tools"] = request.tools.iter().map(declared).collect();
    }
    fields
}

/// An earlier call, as a provider will take it back. One that it will not take has every later
/// request refused. The call's result quotes what the model really wrote.
fn replayed(call: &ToolCall, kind: ApiKind, ids: &mut HashSet<String>) -> chat::ToolCall {
    let mut id = call.id.clone();
    // Other servers repeat their ids or put punctuation in them, and want them back unchanged.
    if kind == ApiKind::Anthropic {
        id.retain(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
        while id.is_empty() || !ids.insert(id.clone()) {
            id = format!("{id}_{}", ids.len());
        }
    }
    let name = if Client::Model.accepts_name(&call.name) {
        &call.name
    } else {
        "unknown"
    };
    chat::ToolCall {
        call_id: id,
        fn_name: name.to_owned(),
        fn_arguments: match &call.arguments {
            object @ Value::Object(_) => object.clone(),
            _ => json!({}),
        },
        thought_signatures: None,
    }
}

/// `None` for a reply with nothing in it, which providers refuse to take back.
fn assistant(answer: &Answer, calls: Vec<chat::ToolCall>, kind: ApiKind) -> Option<ChatMessage> {
    let has_text = !answer.text.trim().is_empty();
    if !has_text && calls.is_empty() {
        return None;
    }
    let mut parts = Vec::new();
    for thought in &answer.thoughts {
        match (thought, kind) {
            (Thought::Plain(text), ApiKind::OpenAi) => {
                parts.push(ContentPart::ReasoningContent(text.clone()));
            }
            (Thought::Signed { text, signature }, ApiKind::Anthropic) => parts.extend([
                ContentPart::ThoughtSignature(signature.clone()),
                ContentPart::ReasoningContent(text.clone()),
            ]),
            (Thought::Opaque(data), ApiKind::Anthropic) => {
                parts.push(ContentPart::Custom(CustomPart {
                    model_iden: None,
                    data: data.clone(),
                }));
            }
            // The conversation began on the other protocol.
            _ => {}
        }
    }
    if has_text {
        parts.push(ContentPart::Text(answer.text.clone()));
    }
    parts.extend(calls.into_iter().map(ContentPart::ToolCall));
    Some(ChatMessage::assistant(MessageContent::from_parts(parts)))
}

fn results(steps: &[Step], calls: &[chat::ToolCall]) -> Option<ChatMessage> {
    let parts: Vec<_> = steps
        .iter()
        .zip(calls)
        .map(|(Step { result, .. }, call)| {
            let content = match result {
                None => ToolResult::error("the result was lost").content,
                // The text is all that the model gets, so it has to show the failure.
                Some(result) if result.is_error && !result.content.starts_with("tool error: ") => {
                    ToolResult::error(&result.content).content
                }
                Some(result) => result.content.clone(),
            };
            ContentPart::ToolResponse(ToolResponse::new(&call.call_id, content))
        })
        .collect();
    (!parts.is_empty()).then(|| ChatMessage::tool(MessageContent::from_parts(parts)))
}

pub(super) fn reply(end: StreamEnd) -> Reply {
    let mut reply = Reply::default();
    let Answer { text, thoughts } = &mut reply.answer;
    for part in end.captured_content.into_iter().flatten() {
        match part {
            ContentPart::Text(part) => text.push_str(&part),
            ContentPart::ToolCall(call) => reply.calls.push(tool_call(call)),
            ContentPart::Custom(part) => thoughts.push(Thought::Opaque(part.data)),
            // genai puts each signature just before the reasoning that it signs.
            ContentPart::ThoughtSignature(signature) => thoughts.push(Thought::Signed {
                text: String::new(),
                signature,
            }),
            ContentPart::ReasoningContent(reasoning) => {
                if let Some(Thought::Signed { text, .. }) = thoughts.last_mut() {
                    *text = reasoning;
                }
            }
            _ => {}
        }
    }
    // genai fills a gap in the calls' numbering with copies, which must not run twice.
    reply.calls.dedup_by(|later, earlier| {
        let is_copy = later.id == earlier.id && later.name == earlier.name;
        if is_copy && later.arguments.is_object() && !earlier.arguments.is_object() {
            std::mem::swap(later, earlier);
        }
        is_copy && (later.arguments == earlier.arguments || !later.arguments.is_object())
    });
    for call in &mut reply.calls {
        // How some servers spell a call without arguments.
        if call.arguments.is_null() || call.arguments == "" {
            call.arguments = json!({});
        }
    }
    if thoughts.is_empty() {
        thoughts.extend(end.captured_reasoning_content.map(Thought::Plain));
    }
    reply.tokens = end.captured_usage.and_then(|usage| {
        Some(Tokens {
            input: usage.prompt_tokens?.try_into().ok()?,
            output: usage.completion_tokens?.try_into().ok()?,
        })
    });
    reply.cut_short = match end.captured_stop_reason {
        Some(StopReason::MaxTokens(_)) => Some("the output limit (see max_tokens)"),
        Some(StopReason::ContentFilter(_)) => Some("the provider's content filter"),
        // genai skips a call that has no index.
        Some(StopReason::ToolCall(_)) if reply.calls.is_empty() => {
            Some("a tool call that the server left out or sent in an unknown form")
        }
        _ => None,
    };
    reply
}

fn tool_call(call: chat::ToolCall) -> ToolCall {
    ToolCall::new(call.call_id, call.fn_name, call.fn_arguments)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls_of(arguments: &[Value]) -> Vec<Value> {
        let calls = arguments.iter().map(|arguments| chat::ToolCall {
            call_id: "a".into(),
            fn_name: "ls".into(),
            fn_arguments: arguments.clone(),
            thought_signatures: None,
        });
        let end = StreamEnd {
            captured_content: Some(MessageContent::from_tool_calls(calls.collect())),
            ..StreamEnd::default()
        };
        let calls = reply(end).calls.into_iter();
        calls.map(|call| call.arguments).collect()
    }

    #[test]
    fn a_call_numbered_from_one_runs_once() {
        let whole = json!({"path": "."});
        let once = std::slice::from_ref(&whole);
        assert_eq!(calls_of(&[json!(""), whole.clone()]), once);
        assert_eq!(calls_of(&[whole.clone(), whole.clone()]), once);
    }

    #[test]
    fn different_calls_that_share_an_id_both_run() {
        let both = [json!({"path": "a"}), json!({"path": "b"})];
        assert_eq!(calls_of(&both), both);
    }

    #[test]
    fn ids_from_another_server_are_made_plain_and_unique_for_anthropic_alone() {
        let given = ["functions.ls:0", "call_0", "call_0", "", "toolu_1"];
        let sent = |kind| {
            let mut ids = HashSet::new();
            given.map(|id| replayed(&ToolCall::new(id, "ls", json!({})), kind, &mut ids).call_id)
        };
        assert_eq!(sent(ApiKind::OpenAi), given);
        let plain = ["functionsls0", "call_0", "call_0_2", "_3", "toolu_1"];
        assert_eq!(sent(ApiKind::Anthropic), plain);
    }

    #[test]
    fn empty_arguments_are_an_empty_object() {
        assert_eq!(calls_of(&[json!("")]), [json!({})]);
    }
}
