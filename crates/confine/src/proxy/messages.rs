//! Reads a program's request as one that the gate can judge, and writes a refusal as a response.

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use menshen_gate::{Caller, Outgoing};
use menshen_policy::{Failure, FailureKind, one_line};

pub(super) type Body = UnsyncBoxBody<Bytes, Failure>;

pub(super) async fn read(request: Request<Incoming>, caller: &Caller) -> Result<Outgoing, Failure> {
    let (head, body) = request.into_parts();
    let mut outgoing = Outgoing::new(caller, head.method.as_str(), &head.uri.to_string())?;
    for (name, value) in head
        .headers
        .iter()
        .filter(|it| it.0 != "expect" && !Outgoing::is_reserved(it.0.as_str()))
    {
        outgoing = outgoing.header(name.as_str(), value.as_bytes())?;
    }
    // Or a program with no grant could fill the host's memory with bodies.
    if !outgoing.is_granted(caller) {
        return Ok(outgoing);
    }
    let body = Limited::new(body, Outgoing::MAX_BODY_BYTES).collect().await;
    let too_large = |why| {
        Failure::limit(format!(
            "a body sent over http is at most {} MiB: {why}",
            Outgoing::MAX_BODY_BYTES >> 20
        ))
    };
    outgoing.body(body.map_err(too_large)?.to_bytes())
}

pub(super) fn refusal(failure: &Failure) -> Response<Body> {
    let text = format!("menshen: {}\n", one_line(&failure.to_string()));
    let mut response = Response::new(
        Full::from(text)
            .map_err(|never| match never {})
            .boxed_unsync(),
    );
    *response.status_mut() = match failure.kind() {
        FailureKind::Denied | FailureKind::Unavailable => StatusCode::FORBIDDEN,
        FailureKind::Invalid => StatusCode::BAD_REQUEST,
        _ => StatusCode::BAD_GATEWAY,
    };
    response
}
