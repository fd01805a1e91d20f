//! `wasi:http` requests, sent by the same client and through the same gate as any other.

use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use http::request::Parts;
use http_body_util::{BodyExt, Full};
use menshen_gate::effects::HttpRequest;
use menshen_gate::{Caller, Outgoing, Permit};
use menshen_policy::{Failure, FailureKind, format_size};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use super::refusals::Refusals;

const OPERATION: &str = "http.request";
/// Further requests wait for their turn.
const MAX_IN_FLIGHT: usize = 8;
/// Bodies wait in the host's memory, which the guest's limit does not count.
const MAX_UNREAD_READS: u64 = 2;
const MIN_UNREAD_BYTES: u64 = 64 << 20;
const WRITE_CHUNK_BYTES: usize = 16 << 10;

type Done = Box<dyn Future<Output = Result<(), Error>> + Send>;

/// Sends one instance's requests.
#[derive(Clone)]
pub(super) struct Sender {
    pub(super) caller: Caller,
    refusals: Refusals,
    in_flight: Arc<Semaphore>,
    unread_bytes: Arc<Semaphore>,
}

impl Sender {
    pub(super) fn new(caller: Caller, refusals: Refusals) -> Self {
        Self {
            unread_bytes: Arc::new(Semaphore::new(unread_limit(&caller) as usize)),
            caller,
            refusals,
            in_flight: Arc::new(Semaphore::new(MAX_IN_FLIGHT)),
        }
    }

    async fn exchange(
        &self,
        request: http::Request<WasiBody>,
    ) -> Result<http::Response<WasiBody>, Failure> {
        let _turn = self.in_flight.acquire().await.map_err(Failure::failed)?;
        let (head, body) = request.into_parts();
        // First, since a guest whose writes fail reports that and not the refusal.
        let body = read_body(body).await;
        if !self.caller.runs::<HttpRequest>() && self.caller.offers(OPERATION).is_ok() {
            return self.invoke_replacement(&head, body?).await;
        }
        let outgoing = body.and_then(|body| self.outgoing(&head, body));
        let outgoing = outgoing.inspect_err(|why| self.caller.turn_away(OPERATION, why))?;
        let send = |permit| self.caller.within_http_timeout(self.send(permit));
        (self
            .caller
            .perform(OPERATION, outgoing.into_request(), None, send))
        .await
    }

    /// The app's own `http.request` governs, and it carries text.
    async fn invoke_replacement(
        &self,
        head: &Parts,
        body: Vec<u8>,
    ) -> Result<http::Response<WasiBody>, Failure> {
        let text = |bytes| str::from_utf8(bytes).map_err(Failure::invalid);
        let mut request = json!({"url": head.uri.to_string(), "method": head.method.as_str()});
        for (name, value) in headers(head) {
            request["headers"][name] = text(value)?.into();
        }
        if !body.is_empty() {
            request["body"] = text(&body)?.into();
        }
        let reply = self.caller.invoke(OPERATION, vec![request]).await?;
        let status = u16::deserialize(&reply["status"]).map_err(Failure::failed)?;
        let mut response = http::Response::builder().status(status);
        for (name, value) in reply["headers"].as_object().into_iter().flatten() {
            if CONTENT_LENGTH != **name {
                response = response.header(name, value.as_str().unwrap_or_default());
            }
        }
        self.respond(response, reply["body"].as_str().unwrap_or_default().into())
    }

    fn outgoing(&self, head: &Parts, body: Vec<u8>) -> Result<Outgoing, Failure> {
        self.caller.offers(OPERATION)?;
        let mut outgoing =
            Outgoing::new(&self.caller, head.method.as_str(), &head.uri.to_string())?;
        for (name, value) in headers(head) {
            outgoing = outgoing.header(name, value)?;
        }
        outgoing.body(body)
    }

    /// The body is read here, so that its limits and its failures are those of the exchange.
    async fn send(
        &self,
        permit: Permit<'_, Outgoing>,
    ) -> Result<http::Response<WasiBody>, Failure> {
        let incoming = permit.send().await?;
        let mut response = http::Response::builder().status(incoming.status());
        for (name, value) in incoming.headers() {
            response = response.header(name, self.caller.redact_bytes(value.to_vec()));
        }
        let received = incoming.bytes().await?;
        let (length, bytes) = (received.len(), self.caller.redact_bytes(received));
        if let Some(headers) = response.headers_mut().filter(|_| bytes.len() != length) {
            headers.remove(CONTENT_LENGTH);
        }
        self.respond(response, bytes)
    }

    fn respond(
        &self,
        response: http::response::Builder,
        bytes: Vec<u8>,
    ) -> Result<http::Response<WasiBody>, Failure> {
        let body = Full::new(self.hold(bytes)?)
            .map_err(Error::from)
            .boxed_unsync();
        response.body(body).map_err(Failure::failed)
    }

    fn hold(&self, bytes: Vec<u8>) -> Result<Bytes, Failure> {
        let size = u32::try_from(bytes.len()).unwrap_or(u32::MAX);
        let room = Arc::clone(&self.unread_bytes)
            .try_acquire_many_owned(size)
            .map_err(|_| {
                let limit = format_size(unread_limit(&self.caller));
                Failure::limit(format!(
                    "the plugin holds over {limit} of unread HTTP responses"
                ))
            })?;
        Ok(Bytes::from_owner(Unread { bytes, _room: room }))
    }
}

fn unread_limit(caller: &Caller) -> u64 {
    (MAX_UNREAD_READS * caller.read_limit()).clamp(MIN_UNREAD_BYTES, Semaphore::MAX_PERMITS as u64)
}

async fn read_body(mut body: WasiBody) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    while bytes.len() <= Outgoing::MAX_BODY_BYTES
        && let Some(frame) = body.frame().await
    {
        let frame = frame.map_err(Failure::invalid)?;
        bytes.extend(frame.into_data().unwrap_or_default());
    }
    Ok(bytes)
}

/// HTTP libraries set the length as a matter of course, and the host sets its own.
fn headers(head: &Parts) -> impl Iterator<Item = (&str, &[u8])> {
    let chosen = head.headers.iter().filter(|it| it.0 != CONTENT_LENGTH);
    chosen.map(|(name, value)| (name.as_str(), value.as_bytes()))
}

/// A body that counts against [`unread_limit`] until it is read or dropped.
struct Unread {
    bytes: Vec<u8>,
    _room: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Unread {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl WasiHttpHooks for Sender {
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        WRITE_CHUNK_BYTES
    }

    /// wasmtime runs this as a task, and aborts it when the guest drops its handle or is stopped.
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Done,
    ) -> Box<dyn Future<Output = Result<(http::Response<WasiBody>, Done), Error>> + Send> {
        let sender = self.clone();
        Box::new(async move {
            let failure = match sender.exchange(request).await {
                Ok(response) => return Ok((response, Box::new(async { Ok(()) }) as Done)),
                Err(failure) => failure.map_text(|text| sender.caller.redact(text).into()),
            };
            sender.refusals.note(&failure);
            Err(match failure.kind() {
                FailureKind::Denied | FailureKind::Unavailable => Error::HttpRequestDenied,
                _ => Error::InternalError(Some(failure.to_string())),
            })
        })
    }
}
