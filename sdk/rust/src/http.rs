//! HTTP, with bodies that are text, bytes or streams. Needs `network:host` or `network:any`.
//!
//! The host follows no redirect, and any status is a [`Response`].

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::operations::OpenRequest;
use crate::{Bytes, Failure, FailureKind, Pending, Reader, invoke, start};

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

    /// Sends it and does not wait, so that several can run side by side.
    pub fn start(&self) -> Result<Pending<Response>, Failure> {
        start("http.request", [self])
    }

    /// Sends it, and returns once the headers have come. The body is a stream of bytes.
    pub fn open(&self) -> Result<Incoming, Failure> {
        start("http.open", [self.to_open()])?.wait()
    }

    /// As [`open`](Self::open), with these bytes for its body.
    pub fn open_with(&self, body: impl Into<Vec<u8>>) -> Result<Incoming, Failure> {
        let mut request = self.to_open();
        request.body = Some(Bytes::from(body));
        start("http.open", [request])?.wait()
    }

    /// Starts to send it with a stream for its body: a file, or the reader of a
    /// [`pipe`](crate::pipe). Keep `body` until the answer has come.
    pub fn upload(&self, body: &Reader) -> Result<Pending<Incoming>, Failure> {
        let mut request = serde_json::json!(self.to_open_without_body());
        request["stream"] = serde_json::json!(body);
        start("http.open", [request])
    }

    fn to_open(&self) -> OpenRequest {
        let mut request = self.to_open_without_body();
        request.body = self.body.clone().map(Bytes::from);
        request
    }

    fn to_open_without_body(&self) -> OpenRequest {
        let mut request = OpenRequest::new(self.url.clone());
        let headers = self.headers.iter();
        request.method = Some(self.method.clone());
        request.headers = Some(
            headers
                .map(|(name, value)| vec![name.clone(), value.clone()])
                .collect(),
        );
        request
    }
}

/// What the server is answering, with its body still to be read.
#[derive(Debug, Deserialize)]
#[non_exhaustive]
pub struct Incoming {
    /// The status code.
    pub status: u16,
    /// The headers in order, with their names in lowercase. A name can repeat.
    pub headers: Vec<(String, String)>,
    /// The body, decompressed.
    pub body: Reader,
}

impl Incoming {
    /// The first value of a header, whatever the case of its name.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self
            .headers
            .iter()
            .find(|it| it.0.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// Turns a status outside 2xx into a failure.
    pub fn error_for_status(self) -> Result<Self, Failure> {
        check_status(self.status).map(|()| self)
    }
}

fn check_status(status: u16) -> Result<(), Failure> {
    match status {
        200..300 => Ok(()),
        _ => Err(Failure::new(FailureKind::Failed, format!("HTTP {status}"))),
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
        check_status(self.status).map(|()| self)
    }

    /// Parses the body as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        crate::dispatch::parse("JSON in the response", &self.body)
            .map_err(|message| Failure::new(FailureKind::Failed, message))
    }
}
