//! `ctx.http` and `ctx.download`.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use menshen::effects::{self, HttpRequest};
use menshen::{
    Caller, Failure, HostBuilder, Incoming, Need, Outgoing, Permit, Request, is_private_host,
};
use serde_json::{Value, json};
use sha1::{Digest, Sha1};
use url::Url;

use super::method::{Methods, Outcome};
use crate::catalog::ANY_HOST;
use crate::folder::data::{DataFile, DataFolder};
use crate::tasks::{Progress, Tasks};

const DOWNLOAD: &str = "download:file";
const MAX_REDIRECTS: usize = 10;
const STALL_LIMIT: Duration = Duration::from_secs(30);

pub(crate) fn register(host: HostBuilder, tasks: &Arc<Tasks>, dry_run: bool) -> HostBuilder {
    let http = Methods::under(&["network:host", "network:any"], &Arc::new(()))
        .within(HttpRequest::TIME_LIMIT);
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
            post(caller, &url, json_text(body), "application/json")
        },
    );
    let download = Methods::under(&[DOWNLOAD], tasks)
        .unless(dry_run)
        .checked("download.file", |_, args, caller| {
            Download::request(args, caller)
        });

    // The standard operation serves `fetch` and `host-http-get`.
    host.register(HttpRequest)
        .register(get.awaiting(exchange))
        .register(post_text.awaiting(exchange))
        .register(post_json.awaiting(exchange))
        .register(download.awaiting(|tasks, permit| {
            let caller = permit.caller();
            let download = permit.into_target();
            Box::pin(tasks.run(
                format!("Download {}", download.file.name),
                move |progress| download.run(caller, progress),
            ))
        }))
}

/// A script may pass a value, or text that it has already stringified.
fn json_text(body: Value) -> String {
    match body {
        Value::String(text) if serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok() => text,
        value => value.to_string(),
    }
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
    Box::pin(async move {
        let incoming = permit.send().await?;
        let (status, kind) = (
            incoming.status(),
            incoming.header("content-type").map(str::to_owned),
        );
        let body = incoming.text().await?;
        Ok(
            json!({"status": status, "ok": (200..300).contains(&status), "contentType": kind, "body": body}),
        )
    })
}

struct Download {
    url: String,
    file: DataFile,
    sha1: Option<[u8; 20]>,
}

impl Download {
    fn request(
        (url, name, sha1): (String, String, Option<String>),
        caller: &Caller,
    ) -> Result<Request<Self>, Failure> {
        let parse = |text: String| {
            hex::FromHex::from_hex(text.trim())
                .map_err(|_| Failure::invalid("a SHA-1 has 40 hex digits"))
        };
        let sha1 = sha1
            .filter(|text| !text.is_empty())
            .map(parse)
            .transpose()?;
        let file = DataFolder::within(caller.data_dir()).file(&name)?;
        Ok(Request::new(Need::new(DOWNLOAD), Self { url, file, sha1 }).about(name))
    }

    async fn run(self, caller: &Caller, progress: Arc<Progress>) -> Result<Outcome, Failure> {
        tokio::select! {
            outcome = self.follow_redirects(caller, &progress) => outcome,
            () = progress.cancelled() => Err(Failure::failed("the download was cancelled")),
        }
    }

    /// Every hop goes through the gate as a request of its own, whose record says how it ended.
    async fn follow_redirects(
        &self,
        caller: &Caller,
        progress: &Progress,
    ) -> Result<Outcome, Failure> {
        let mut url = self.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let request = hop(caller, Outgoing::new(caller, "GET", &url)?);
            let fetch = |permit| self.fetch(permit, progress);
            match caller
                .perform("download.file", request, None, fetch)
                .await?
            {
                Some(next) => url = next.into(),
                None => return Ok(Outcome::done(format!("downloaded {}", self.file.name))),
            }
        }
        Err(Failure::failed(format!(
            "more than {MAX_REDIRECTS} redirects"
        )))
    }

    /// Saves the file, or gives the URL that the server redirects to.
    async fn fetch(
        &self,
        permit: Permit<'_, Outgoing>,
        progress: &Progress,
    ) -> Result<Option<Url>, Failure> {
        let here = permit.url().clone();
        let incoming = unless_stalled(permit.send()).await?;
        match (incoming.status(), incoming.header("location")) {
            (200..=299, _) => self.save(incoming, progress).await.map(|()| None),
            (301..=303 | 307 | 308, Some(location)) => {
                here.join(location).map(Some).map_err(Failure::failed)
            }
            (status, _) => Err(Failure::failed(format!("HTTP {status}"))),
        }
    }

    async fn save(&self, mut incoming: Incoming, progress: &Progress) -> Result<(), Failure> {
        let file = self.file.clone();
        let mut draft = effects::blocking(move || file.draft()).await?;
        let length = incoming
            .header("content-length")
            .and_then(|length| length.parse().ok())
            .unwrap_or(0);
        draft.check_fits(length)?;
        progress.expect_bytes(length);

        let mut digest = Sha1::new();
        while let Some(chunk) = unless_stalled(incoming.chunk()).await? {
            digest.update(&chunk);
            progress
                .advance(chunk.len() as u64)
                .map_err(Failure::failed)?;
            draft = effects::blocking(move || draft.write(&chunk).map(|()| draft)).await?;
        }
        let digest: [u8; 20] = digest.finalize().into();
        if self.sha1.is_some_and(|expected| expected != digest) {
            return Err(Failure::failed(format!(
                "the file's SHA-1 is {}, not the one expected",
                hex::encode(digest)
            )));
        }
        effects::blocking(move || draft.finish()).await
    }
}

/// `any_host` stands in for the host list, for public addresses only.
fn hop(caller: &Caller, outgoing: Outgoing) -> Request<Outgoing> {
    let allows = |need: &Need| caller.grants().decide(need).is_some();
    let any_host = Need::new(DOWNLOAD).flag(ANY_HOST);
    let listed = Need::network("GET", outgoing.url()).is_some_and(|need| allows(&need));
    if !listed && allows(&any_host) && !is_private_host(outgoing.url()) {
        return outgoing.into_request().needing(any_host);
    }
    outgoing.into_request()
}

async fn unless_stalled<T>(step: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let stalled = |_| {
        Failure::failed(format!(
            "the server sent nothing for {} s",
            STALL_LIMIT.as_secs()
        ))
    };
    tokio::time::timeout(STALL_LIMIT, step)
        .await
        .map_err(stalled)?
}

pub(super) fn signature(operation: &str) -> Option<menshen::Signature> {
    use super::{Field, Type, reads, writes};

    let fields = [
        Field::new("status", Type::Unsigned, "The status code."),
        Field::new("ok", Type::Boolean, "Whether the status is 2xx."),
        Field::new("contentType", Type::String.or_null(), "The body's type."),
        Field::new("body", Type::String, "The body, of 1 MiB at most."),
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
        "download.file" => {
            let doc = "Downloads a file into the plugin's own folder, and checks any SHA-1 given.";
            writes(doc, &["url", "name"]).optional("sha1", Type::String)
        }
        _ => return None,
    })
}
