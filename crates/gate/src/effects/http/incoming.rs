//! A response on its way in.

use futures::{StreamExt, stream};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, Method, StatusCode};
use menshen_policy::Failure;
use parking_lot::Mutex;

use super::decoding;
use crate::Caller;
use crate::stream::{Chunks, Reading};

/// An HTTP response whose body is still to be read. It is decompressed, and the plugin's secrets
/// are masked in all of it.
pub struct Incoming {
    caller: Caller,
    status: StatusCode,
    headers: HeaderMap,
    /// The lock is never taken. It lets threads share a response.
    body: Mutex<Reading>,
}

impl std::fmt::Debug for Incoming {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Incoming").field(&self.status()).finish()
    }
}

impl Incoming {
    /// Where `is_streamed`, the plugin's `http_timeout_ms` bounds each wait for more of the body.
    pub(super) fn new(
        caller: &Caller,
        method: &Method,
        mut response: reqwest::Response,
        is_streamed: bool,
    ) -> Result<Self, Failure> {
        let (status, mut headers) = (response.status(), std::mem::take(response.headers_mut()));
        let codings = match decoding::codings(&headers) {
            _ if method == Method::HEAD || status == StatusCode::NOT_MODIFIED => Vec::new(),
            Some(codings) => codings,
            None if caller.principal().secrets.is_empty() => Vec::new(),
            None => {
                return Err(Failure::failed(
                    "the response has a Content-Encoding in which secrets cannot be masked",
                ));
            }
        };
        if !codings.is_empty() {
            headers.remove(CONTENT_ENCODING);
            headers.remove(CONTENT_LENGTH);
        }
        caller.mask().headers(&mut headers);
        let mut chunks = decoding::body(response, codings, caller);
        if is_streamed {
            chunks = with_timeouts(chunks, caller.clone());
        }
        Ok(Self {
            body: Mutex::new(Reading::masked(chunks, "response body", caller)),
            caller: caller.clone(),
            status,
            headers,
        })
    }

    pub(super) fn into_body(self) -> Reading {
        self.body.into_inner()
    }

    /// The status code.
    pub fn status(&self) -> u16 {
        self.status.as_u16()
    }

    /// The headers, with their names in lower case.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.headers
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_bytes()))
    }

    /// The first value of a header, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The next piece of the body, or `None` at its end. The caller limits how much it takes.
    pub async fn chunk(&mut self) -> Result<Option<Vec<u8>>, Failure> {
        self.body.get_mut().next().await
    }

    /// The whole body, within the plugin's `max_read_mb`.
    pub async fn bytes(self) -> Result<Vec<u8>, Failure> {
        self.body.into_inner().rest(&self.caller).await
    }

    /// The whole body, within the plugin's `max_read_mb`, decoded by the charset that it declares.
    pub async fn text(self) -> Result<String, Failure> {
        let content_type = self.headers.get(CONTENT_TYPE).cloned();
        let mask = self.caller.mask();
        let mut whole = http::Response::new(self.bytes().await?);
        whole
            .headers_mut()
            .extend(content_type.map(|value| (CONTENT_TYPE, value)));
        let text = reqwest::Response::from(whole).text().await;
        // Decoding can bring out a secret that the bytes did not show.
        Ok(mask.text(text.map_err(transport_failure)?))
    }
}

fn with_timeouts(chunks: Chunks, caller: Caller) -> Chunks {
    let next = |(mut chunks, caller): (Chunks, Caller)| async move {
        let chunk = async { chunks.next().await.transpose() };
        let chunk = caller.within_http_timeout(chunk).await?;
        Ok(chunk.map(|chunk| (chunk, (chunks, caller))))
    };
    stream::try_unfold((chunks, caller), next).boxed()
}

/// The outermost error only says that a request failed; the innermost says why.
pub(super) fn transport_failure(error: reqwest::Error) -> Failure {
    let error = error.without_url();
    let cause = causes(&error)
        .last()
        .map(ToString::to_string)
        .unwrap_or_default();
    Failure::failed(format!("HTTP request failed: {cause}"))
}

pub(super) fn causes(
    error: &reqwest::Error,
) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error as &dyn std::error::Error), |error| {
        error.source()
    })
}
