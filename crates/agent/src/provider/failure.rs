//! Turns a failed request into one line for the person and a remedy for the loop.

use std::error::Error;
use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

use menshen_tools::text::preview;

/// How OpenAI, vLLM, DeepSeek, llama.cpp and Anthropic say that a prompt does not fit.
const TOO_LONG: [&str; 6] = [
    "context_length_exceeded",
    "context length",
    "context limit",
    "context size",
    "context window",
    "prompt is too long",
];

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct ProviderError {
    pub message: String,
    pub remedy: Remedy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Remedy {
    None,
    Retry,
    RetryAfter(Duration),
    Compact,
}

impl ProviderError {
    pub(crate) fn new(remedy: Remedy, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { message, remedy }
    }

    pub(super) fn broke_off(cause: impl std::fmt::Display) -> Self {
        let message = format!("the model's reply broke off: {cause}");
        Self::new(Remedy::Retry, message)
    }

    pub(super) fn from_genai(error: &genai::Error, server: &str) -> Self {
        match error {
            genai::Error::HttpError {
                status,
                body,
                headers,
                ..
            } => Self::from_status(*status, headers, body),
            genai::Error::WebStream { error, .. } => match error.downcast_ref() {
                Some(inner) => Self::from_genai(inner, server),
                None => Self::from_transport(error.as_ref(), server),
            },
            genai::Error::ChatResponse { body, .. } => {
                let body = body.to_string();
                let remedy = if is_too_long(&body) {
                    Remedy::Compact
                } else {
                    Remedy::Retry
                };
                let message = format!("the model server failed: {}", explanation(&body));
                Self::new(remedy, message)
            }
            genai::Error::StreamParse { serde_error, .. } => {
                Self::broke_off(format_args!("a piece of it is not JSON ({serde_error})"))
            }
            other => Self::new(Remedy::None, preview(&other.to_string(), 500)),
        }
    }

    fn from_transport(error: &(dyn Error + 'static), server: &str) -> Self {
        let causes = std::iter::successors(Some(error), |&error| error.source());
        let cause = causes.last().unwrap_or(error);
        match error.downcast_ref::<reqwest::Error>() {
            // Nearly always a wrong address or a server that is not running: say so at once.
            Some(error) if error.is_connect() && !error.is_timeout() => {
                let message = format!("cannot reach the model server at {server}: {cause}");
                Self::new(Remedy::None, message)
            }
            _ => Self::broke_off(cause),
        }
    }

    fn from_status(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let remedy = match status.as_u16() {
            408 | 429 | 500.. => retry_after(headers).map_or(Remedy::Retry, Remedy::RetryAfter),
            _ if is_too_long(body) => Remedy::Compact,
            _ => Remedy::None,
        };
        let hint = match status.as_u16() {
            300..=399 => " (redirects are not followed: set the base URL to the new address)",
            401 | 403 => " (check the API key)",
            404 => " (check the model's name, and whether the base URL must end in /v1)",
            _ if remedy == Remedy::Compact => " (set context_window to what the model holds)",
            _ => "",
        };
        let (code, explanation) = (status.as_u16(), explanation(body));
        let message = format!("the model server answered HTTP {code}: {explanation}{hint}");
        Self::new(remedy, message)
    }
}

fn is_too_long(body: &str) -> bool {
    let body = body.to_lowercase();
    TOO_LONG.iter().any(|phrase| body.contains(phrase))
}

fn explanation(body: &str) -> String {
    let json: Value = menshen::json::parse(body).unwrap_or_default();
    let message = ["/error/message", "/message", "/error"]
        .iter()
        .find_map(|pointer| json.pointer(pointer)?.as_str());
    preview(message.unwrap_or(body), 500)
}

/// `Retry-After` holds either seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = value.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = httpdate::parse_http_date(value).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remedy(status: u16, retry_after: Option<&str>, body: &str) -> Remedy {
        let headers = retry_after.map(|value| (RETRY_AFTER, value.parse().unwrap()));
        let status = StatusCode::from_u16(status).unwrap();
        ProviderError::from_status(status, &headers.into_iter().collect(), body).remedy
    }

    #[test]
    fn only_overload_and_server_errors_are_retried() {
        for status in [408, 429, 500, 503, 529] {
            assert_eq!(remedy(status, None, ""), Remedy::Retry);
        }
        for status in [302, 400, 401, 404] {
            assert_eq!(remedy(status, Some("1"), ""), Remedy::None);
        }
    }

    #[test]
    fn retry_after_is_read_as_seconds_or_a_date_and_nonsense_is_ignored() {
        let after = |value: &str| remedy(429, Some(value), "");
        assert_eq!(after("7"), Remedy::RetryAfter(Duration::from_secs(7)));
        let past = "Sun, 06 Nov 1994 08:49:37 GMT";
        assert_eq!(after(past), Remedy::RetryAfter(Duration::ZERO));
        let future = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(7200));
        assert!(matches!(after(&future), Remedy::RetryAfter(wait) if wait.as_secs() > 3600));
        for nonsense in ["soon", "-1", "NaN", "1e400"] {
            assert_eq!(after(nonsense), Remedy::Retry);
        }
    }

    #[test]
    fn a_prompt_that_does_not_fit_calls_for_compaction() {
        for message in [
            "Prompt is too long: 210000 tokens",
            "input length and `max_tokens` exceed context limit: 150000 + 64000 > 200000",
        ] {
            let body = serde_json::json!({"error": {"message": message}}).to_string();
            assert_eq!(remedy(400, None, &body), Remedy::Compact);
        }
    }
}
