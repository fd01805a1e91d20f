//! `ctx.http`.

use std::sync::Arc;

use futures::future::BoxFuture;
use menshen::effects::{HttpOpen, HttpRequest};
use menshen::{Caller, Failure, HostBuilder, Outgoing, Permit, Request, json};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::method::Methods;

pub(crate) fn register(host: HostBuilder) -> HostBuilder {
    let http = Methods::under(&["network:host", "network:any"], &Arc::new(()));
    let get = http.checked("http.get", |(), (url,): (String,), caller| {
        Ok(Outgoing::new(caller, "GET", &url)?.into_request())
    });
    let post_text = http.checked(
        "http.post",
        |(), (url, body, kind): (String, String, Option<String>), caller| {
            post(
                caller,
                &url,
                body,
                kind.as_deref().unwrap_or("text/plain; charset=utf-8"),
            )
        },
    );
    let post_json = http.checked(
        "http.postJson",
        |(), (url, body): (String, Value), caller| {
            post(caller, &url, json_text(body)?, "application/json")
        },
    );

    // The standard operations serve `fetch` and `host-http-get`.
    host.register(HttpRequest)
        .register(HttpOpen)
        .register(get.awaiting(exchange))
        .register(post_text.awaiting(exchange))
        .register(post_json.awaiting(exchange))
}

/// A script may pass a value, or text that it has already stringified.
fn json_text(body: Value) -> Result<String, Failure> {
    let Value::String(text) = body else {
        return Ok(body.to_string());
    };
    json::check(text.as_bytes())?;
    Ok(match serde_json::from_str::<IgnoredAny>(&text) {
        Ok(_) => text,
        Err(_) => Value::from(text).to_string(),
    })
}

fn post(
    caller: &Caller,
    url: &str,
    body: String,
    kind: &str,
) -> Result<Request<Outgoing>, Failure> {
    Ok(Outgoing::new(caller, "POST", url)?
        .header("content-type", kind.as_bytes())?
        .body(body)?
        .into_request())
}

fn exchange<'a>(
    _: &'a Arc<()>,
    permit: Permit<'a, Outgoing>,
) -> BoxFuture<'a, Result<Value, Failure>> {
    let caller = permit.caller();
    Box::pin(caller.within_http_timeout(async move {
        let incoming = permit.send().await?;
        let (status, kind) = (
            incoming.status(),
            incoming.header("content-type").map(str::to_owned),
        );
        let body = incoming.text().await?;
        Ok(
            serde_json::json!({"status": status, "ok": (200..300).contains(&status), "contentType": kind, "body": body}),
        )
    }))
}

pub(super) fn signature(operation: &str) -> Option<menshen::Signature> {
    use super::{Field, Type, reads};

    let fields = [
        Field::new("status", Type::Unsigned, "The status code."),
        Field::new("ok", Type::Boolean, "Whether the status is 2xx."),
        Field::new("contentType", Type::String.or_null(), "The body's type."),
        Field::new("body", Type::String, "The body, as text."),
    ];
    let reply = Type::record("Reply", "What the server answered.", fields);
    Some(match operation {
        "http.get" => reads("Sends a GET request.", &["url"], reply),
        "http.post" => reads(
            "Posts text, by default as `text/plain`.",
            &["url", "body"],
            reply,
        )
        .optional("type", Type::String),
        "http.postJson" => {
            reads("Posts a value, or its JSON text.", &["url"], reply).param("json", Type::Any)
        }
        _ => return None,
    })
}
