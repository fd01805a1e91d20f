//! The private-address guard and the connection pool, with a resolver that answers every name with loopback.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use menshen_policy::{Failure, FrontEnd, Grants};
use menshen_testkit::{Reply, Sandbox, Server};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::clients::{Clients, Lookup, MAX_POOLED_ORIGINS, Route};
use crate::{Budget, Caller, GateBuilder, Profile, Workspace};

const LOOPBACK: Lookup =
    |_| Box::pin(async { Ok(vec![SocketAddr::from((Ipv4Addr::LOCALHOST, 0))]) });

/// Fetches `http://a.test`, and counts the requests that arrived.
async fn fetch(
    lookup: Lookup,
    front_end: FrontEnd,
    grants: &[&str],
) -> (Result<Value, Failure>, usize) {
    let (sandbox, server) = (Sandbox::new(), Server::start(|_| Reply::ok("body")));
    let mut gate = GateBuilder::standard().build(
        Workspace::open(&sandbox.workspace()).unwrap(),
        sandbox.home(),
    );
    gate.http = Clients::stubbed(lookup);
    let grants = Grants::new(
        front_end,
        grants
            .iter()
            .map(|text| gate.catalog().parse(text).unwrap()),
    )
    .unwrap();
    let plugin = Caller::new(
        Arc::new(gate),
        Profile::new("plugin", grants, sandbox.home()),
    );
    let request = json!({"url": format!("http://a.test:{}/", server.port())});
    let call = plugin.enter(Budget::wall(std::time::Duration::MAX), None, None);
    let reply = call.invoke("http.request", vec![request]).await;
    (
        reply.map(|reply| reply["body"].clone()),
        server.received().len(),
    )
}

#[tokio::test]
async fn a_name_at_a_private_address_is_refused_with_the_grant_that_allows_it() {
    for grant in ["network:host=a.test", "network:any"] {
        let (reply, arrived) = fetch(LOOPBACK, FrontEnd::Flags, &[grant]).await;
        assert_eq!(
            (reply.unwrap_err().hint(), arrived),
            (
                Some("pass --allow 'network:host(host=a.test, allow_private)'"),
                0
            )
        );
    }
    let allowed = fetch(
        LOOPBACK,
        FrontEnd::Flags,
        &["network:host(host=a.test, allow_private)"],
    )
    .await;
    assert_eq!(allowed, (Ok(json!("body")), 1));
}

#[tokio::test]
async fn naming_the_address_lifts_the_guard_for_that_address_alone() {
    let named = fetch(
        LOOPBACK,
        FrontEnd::Flags,
        &["network:host=a.test", "network:host=127.0.0.1"],
    )
    .await;
    assert_eq!(named, (Ok(json!("body")), 1));
    let another = fetch(
        LOOPBACK,
        FrontEnd::Flags,
        &["network:host=a.test", "network:host=127.0.0.2"],
    )
    .await;
    assert!(matches!(another, (Err(_), 0)));
}

#[tokio::test]
async fn a_name_is_no_way_around_confirming_a_private_address() {
    for grants in [
        &["network:host=a.test", "network:host=127.0.0.1"][..],
        &["network:host(host=a.test, allow_private)"],
    ] {
        let (reply, arrived) = fetch(LOOPBACK, FrontEnd::Manifest, grants).await;
        assert!(reply.unwrap_err().message().contains("needs confirmation") && arrived == 0);
    }
}

#[tokio::test]
async fn the_address_that_was_judged_is_the_one_connected_to() {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    static ASKED: AtomicBool = AtomicBool::new(false);
    let answers_once: Lookup = |name| {
        assert!(!ASKED.swap(true, SeqCst), "the name was looked up again");
        LOOPBACK(name)
    };
    let grants = ["network:host=a.test", "network:host=127.0.0.1"];
    assert_eq!(
        fetch(answers_once, FrontEnd::Flags, &grants).await,
        (Ok(json!("body")), 1)
    );
}

#[tokio::test]
async fn a_refused_host_is_not_even_looked_up() {
    let never: Lookup = |name| panic!("{name} was looked up");
    for grants in [&[][..], &["network:host=b.test"]] {
        assert!(
            fetch(never, FrontEnd::Entry, grants)
                .await
                .0
                .unwrap_err()
                .message()
                .contains("access denied")
        );
    }
}

#[tokio::test]
async fn asking_many_servers_leaves_few_connections_open() {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let (closing, mut closed) = tokio::sync::mpsc::unbounded_channel();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (mut lines, closing) = (BufReader::new(stream).lines(), closing.clone());
            tokio::spawn(async move {
                while let Ok(Some(line)) = lines.next_line().await {
                    if line.is_empty() {
                        let reply = b"HTTP/1.1 204 No Content\r\n\r\n";
                        lines.get_mut().write_all(reply).await.unwrap();
                    }
                }
                closing.send(())
            });
        }
    });

    let clients = Clients::stubbed(LOOPBACK);
    for index in 0..3 * MAX_POOLED_ORIGINS {
        let url = format!("http://{index}.a.test:{port}/").parse().unwrap();
        let client = clients.get(Route::Open, &url).unwrap();
        client.get(url).send().await.unwrap();
    }
    for _ in 0..2 * MAX_POOLED_ORIGINS {
        // Left alone, an idle connection lasts 90 s.
        let next = tokio::time::timeout(Duration::from_secs(30), closed.recv());
        assert_eq!(next.await, Ok(Some(())));
    }
}
