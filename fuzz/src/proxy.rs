//! Plain HTTP from a native program to the proxy. The requests are read and judged, and never sent.

// It is private to its crate.
#[path = "../../crates/confine/src/proxy/messages.rs"]
mod messages;

use std::convert::Infallible;
use std::io::Cursor;
use std::sync::{Arc, LazyLock};

use http_body_util::BodyExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use menshen_gate::{Caller, GateBuilder, Outgoing, Profile, Workspace};
use menshen_policy::{FrontEnd, Grants};
use tempfile::TempDir;

use self::messages::{read, refusal};
use crate::{RUNTIME, STANDARD, assert_printable};

const GRANT: &str = "network:host(host=a.test, port=80, methods=GET|POST)";

static PROGRAM: LazyLock<(Caller, TempDir)> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let workspace = Workspace::open(folder.path()).unwrap();
    let gate = GateBuilder::standard().build(workspace, folder.path().join("audit"));
    let grants = Grants::new(FrontEnd::Flags, [STANDARD.parse(GRANT).unwrap()]).unwrap();
    let profile = Profile::new("program", grants, folder.path().join("data"));
    (Caller::new(Arc::new(gate), profile), folder)
});

pub(crate) fn check(input: &[u8]) {
    let caller = &PROGRAM.0;
    let answer = service_fn(|request: http::Request<_>| async {
        let method = request.method().to_string().to_ascii_uppercase();
        match read(request, caller).await {
            Ok(outgoing) => check_verdict(&method, &outgoing, outgoing.is_granted(caller)),
            Err(failure) => {
                let (head, body) = refusal(&failure).into_parts();
                let text = body.collect().await.unwrap().to_bytes();
                assert!(head.status.as_u16() >= 400);
                assert_printable(str::from_utf8(&text).unwrap().trim_end_matches('\n'));
            }
        }
        Ok::<_, Infallible>(http::Response::<String>::default())
    });
    let client = TokioIo::new(tokio::io::join(Cursor::new(input), tokio::io::sink()));
    let mut server = http1::Builder::new();
    let _ = RUNTIME.block_on(server.half_close(true).serve_connection(client, answer));
}

#[track_caller]
fn check_verdict(method: &str, outgoing: &Outgoing, is_granted: bool) {
    let url = outgoing.url();
    let fits = matches!(url.host_str(), Some("a.test" | "a.test."))
        && url.port_or_known_default() == Some(80)
        && matches!(method, "GET" | "POST");
    assert_eq!(is_granted, fits, "{method} {url}");
}
