//! The Rust SDK against the real host, which its own tests can only imitate.

use std::time::Duration;

use menshen::{Budget, Host, Source};
use menshen_testkit::{Reply, Sandbox, Server, cache_dir, fixture};
use serde_json::{Value, json};

use crate::support::{Menshen, entry};

const GUEST: &str = "probe-sdk.wasm";

fn with(grants: &[&str]) -> Menshen {
    let menshen = Menshen::new();
    menshen.configure(&entry(GUEST, &format!("grants = {}", json!(grants))));
    menshen
}

#[test]
fn files_are_written_listed_read_and_deleted() {
    let menshen = with(&["fs:read", "fs:write(path=out, allow_delete)"]);
    menshen.write("out/sub/b.txt", "");
    let run = menshen.run(&["call", "files"]).success();
    run.prints(r#"("a.txt", File, 14)"#)
        .prints(r#"("sub", Dir, "#)
        .prints("] error: not one");
    assert!(!menshen.workspace().join("out/a.txt").exists());
}

#[test]
fn a_request_and_its_response_arrive_whole() {
    let server =
        Server::start(|request| Reply::status(201, request.body.as_str()).header("ETag", "v1"));
    let args = json!({"url": server.url("/")}).to_string();
    let run = with(&["network:host=127.0.0.1"])
        .run(&["call", "post", &args])
        .success();
    assert_eq!(run.json(), json!([201, "v1", [1, 2]]));
    assert_eq!(
        server.received()[0].header("content-type"),
        Some("application/json")
    );
}

#[test]
fn each_kind_of_failure_keeps_its_kind() {
    let menshen = with(&["fs:read", "storage:kv", "context:set"]);
    let cases: [(&str, Value, &str); 5] = [
        ("fs.write", json!(["a", "b"]), "Denied true"),
        ("context.set", json!(["a"]), "Unavailable"),
        ("fs.read", json!([7]), "Invalid"),
        ("storage.set", json!(["k".repeat(200), "v"]), "Limit"),
        ("fs.read", json!(["missing"]), "Failed false"),
    ];
    for (operation, args, expected) in cases {
        let args = json!({"operation": operation, "args": args}).to_string();
        menshen
            .run(&["call", "failure", &args])
            .success()
            .prints(expected);
    }
}

#[test]
fn notifications_and_logs_reach_stderr() {
    let run = with(&[]).run(&["call", "speak"]).success();
    assert_eq!(
        run.reports("[probe-sdk] notified").reports("logged").stdout,
        ""
    );
}

#[test]
fn a_panic_is_logged_with_its_place_and_message() {
    let run = with(&[]).run(&["call", "nth", r#"{"index": 5}"#]).exits(1);
    run.reports("panicked at ")
        .reports("/src/lib.rs:")
        .reports("the index is 5");
}

#[tokio::test]
async fn an_embedding_app_can_call_a_hook() {
    let sandbox = Sandbox::new();
    let host = Host::builder()
        .home(sandbox.home())
        .cache_dir(cache_dir())
        .build()
        .unwrap();
    let plugin = host.load(Source::file(fixture(GUEST))).await.unwrap();
    let double =
        |payload| plugin.call_hook("double", payload, Budget::wall(Duration::from_secs(60)));
    assert_eq!(double("4").await.unwrap(), "8");
    assert!(
        double("200")
            .await
            .unwrap_err()
            .to_string()
            .contains("too large")
    );
}
