//! HTTP with text bodies of 1 MiB at most. Needs `network:host` or `network:any`.
//!
//! The host follows no redirect, and any status is a [`Response`].

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Failure, FailureKind, invoke};

/// Sends a GET request.
pub fn get(url: &str) -> Result<Response, Failure> {
    Request::new("GET", url).send()
}

/// A request that is being put together.
///
/// ```no_run
/// use menshen_sdk::{http::Request, serde_json::json};
///
/// let request = Request::new("POST", "https://example.com/notes").json(&json!({"text": "hi"}))?;
/// let id: u64 = request.send()?.error_for_status()?.json()?;
/// # Ok::<(), menshen_sdk::Failure>(())
/// ```
#[derive(Debug, Clone, Serialize)]
#[must_use = "a request does nothing until it is sent"]
pub struct Request {
    url: String,
    method: String,
    headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<String>,
}

impl Request {
    /// A request with no headers and no body.
    pub fn new(method: &str, url: &str) -> Self {
        Self {
            url: url.to_owned(),
            method: method.to_owned(),
            headers: BTreeMap::new(),
            body: None,
        }
    }

    /// Sets a header, replacing an earlier one of that name.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers
            .insert(name.to_ascii_lowercase(), value.to_owned());
        self
    }

    /// Sets the body.
    pub fn body(mut self, text: impl Into<String>) -> Self {
        self.body = Some(text.into());
        self
    }

    /// Sets a JSON body and its `Content-Type`.
    pub fn json(self, value: &impl Serialize) -> Result<Self, Failure> {
        let text = serde_json::to_string(value).map_err(|error| {
            Failure::new(
                FailureKind::Invalid,
                format!("the request's body is not JSON: {error}"),
            )
        })?;
        Ok(self.header("content-type", "application/json").body(text))
    }

    /// Sends it and reads the whole response.
    pub fn send(&self) -> Result<Response, Failure> {
        invoke("http.request", [self])
    }
}

/// What the server answered.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The headers, by their names in lowercase.
    pub headers: BTreeMap<String, String>,
    /// The body.
    pub body: String,
}

impl Response {
    /// The value of a header, whatever the case of its name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .get(&name.to_ascii_lowercase())
            .map(String::as_str)
    }

    /// Turns a status outside 2xx into a failure.
    pub fn error_for_status(self) -> Result<Self, Failure> {
        match self.status {
            200..300 => Ok(self),
            status => Err(Failure::new(FailureKind::Failed, format!("HTTP {status}"))),
        }
    }

    /// Parses the body as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        crate::dispatch::parse("JSON in the response", &self.body)
            .map_err(|message| Failure::new(FailureKind::Failed, message))
    }
}
