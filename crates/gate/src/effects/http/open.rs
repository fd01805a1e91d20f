//! An exchange whose bodies are bytes or streams.

use menshen_policy::{Failure, Spec, standard};
use serde::{Deserialize, Serialize};

use super::Outgoing;
use crate::{Blob, Caller, Field, Operation, Permit, Reader, Request, Signature, Type};

/// `http.open({url, method?, headers?, body?, stream?, length?})`: answers once the headers are
/// there, with the body as a stream. No redirect is followed.
#[derive(Debug, Clone, Copy)]
pub struct HttpOpen;

/// The argument of [`HttpOpen`].
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpOpenArgs {
    url: String,
    method: Option<String>,
    headers: Option<Vec<(String, String)>>,
    body: Option<Blob>,
    stream: Option<Reader>,
    length: Option<u64>,
}

/// The result of [`HttpOpen`].
#[derive(Debug, Serialize)]
pub struct HttpOpened {
    status: u16,
    reason: &'static str,
    headers: Vec<(String, String)>,
    body: Reader,
}

impl Operation for HttpOpen {
    type Args = (HttpOpenArgs,);
    type Target = Request<Outgoing>;
    type Reply = HttpOpened;

    fn name(&self) -> &'static str {
        "http.open"
    }

    fn signature(&self) -> Option<Signature> {
        let headers = |doc| Field::new("headers", Type::String.list().list(), doc);
        let request = [
            Field::new("url", Type::String, "An `http` or `https` URL."),
            Field::new("method", Type::String, "`GET` by default.").optional(),
            headers("Pairs of a name and a value.").optional(),
            Field::new("body", Type::Bytes, "The bytes to send.").optional(),
            Field::new(
                "stream",
                Type::Reader,
                "A stream to send in place of `body`.",
            )
            .optional(),
            Field::new("length", Type::Unsigned, "The stream's length, if known.").optional(),
        ];
        let response = [
            Field::new("status", Type::Unsigned, "The status code."),
            Field::new("reason", Type::String, "The usual words for that code."),
            headers("Pairs of a name in lower case and a value. A name can repeat."),
            Field::new("body", Type::Reader, "The body, decompressed."),
        ];
        let request = Type::record("OpenRequest", "What to send.", request);
        let response = Type::record("OpenResponse", "What the server is answering.", response);
        let doc = "Sends one request, and answers once the headers have come. A redirect is \
                   returned, not followed.";
        Some(
            Signature::new(doc)
                .param("request", request)
                .returns(response),
        )
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![standard::network_host(), standard::network_any()]
    }

    fn request(
        &self,
        (args,): Self::Args,
        caller: &Caller,
    ) -> Result<Request<Self::Target>, Failure> {
        let method = args.method.as_deref().unwrap_or("GET");
        let mut outgoing = Outgoing::new(caller, method, &args.url)?;
        for (name, value) in args.headers.unwrap_or_default() {
            outgoing = outgoing.header(&name, value.as_bytes())?;
        }
        if args.body.is_some() && args.stream.is_some() {
            return Err(Failure::invalid(
                "a request has a `body` or a `stream`, not both",
            ));
        }
        let Blob(body) = args.body.unwrap_or_default();
        caller.check_write_size("a request's body", body.len())?;
        caller.check_room_for_stream()?;
        outgoing.body = body.into();
        outgoing.upload = args.stream.map(|stream| (stream, args.length));
        outgoing.is_streamed = true;
        Ok(outgoing.into_request().deferred())
    }

    async fn run(&self, permit: Permit<'_, Self::Target>) -> Result<HttpOpened, Failure> {
        let (caller, request) = (permit.caller(), permit.into_parts().1);
        let lease = caller.lease(self.name(), request).await?;
        let permit = lease.permit();
        // An upload keeps its own time.
        let sent = match permit.upload {
            Some(_) => permit.send().await,
            None => caller.within_http_timeout(permit.send()).await,
        };
        let (lease, incoming) = lease.unless_failed(sent)?;
        let header =
            |(name, value): (&str, _)| (name.into(), String::from_utf8_lossy(value).into());
        let status = http::StatusCode::from_u16(incoming.status()).ok();
        Ok(HttpOpened {
            status: incoming.status(),
            reason: status
                .and_then(|it| it.canonical_reason())
                .unwrap_or_default(),
            headers: incoming.headers().map(header).collect(),
            body: caller.add_reader(incoming.into_body().under(lease))?,
        })
    }
}
