//! What a plain component can make the host hold, just under each limit and far over it.

use menshen_testkit::{Reply, Run, Server};
use serde_json::json;

use crate::support::Menshen;

fn crowd(server: &Server, count: u32, keys: &str) -> Run {
    let authority = format!("127.0.0.1:{}", server.port());
    Menshen::with_plain(&format!("grants = ['network:host=127.0.0.1']\n{keys}"))
        .call_with("crowd", json!({"authority": authority, "count": count}))
}

#[test]
fn a_ninth_request_waits_for_its_turn() {
    let stalled = Server::start(|_| Reply::ok("").then_stall());
    crowd(&stalled, 100, "timeout_ms = 5000");
    assert_eq!(stalled.received().len(), 8);
    let answering = Server::start(|_| Reply::ok(""));
    assert_eq!(crowd(&answering, 100, "").success().json(), 100);
}

#[test]
fn unread_responses_stop_at_64_mib() {
    let server = Server::start(|_| Reply::ok(vec![0; 1 << 20]));
    let run = crowd(&server, 200, "").success();
    assert_eq!(run.reports("64 MiB of unread HTTP responses").json(), 64);
}

#[test]
fn a_guest_holds_4096_resources_at_most() {
    // A timer is two: the deadline and its pollable.
    let timers = |count: u32| Menshen::with_plain("").call_with("timers", json!({"count": count}));
    timers(2000).success();
    timers(1_000_000).exits(1).reports("4096 WASI resources");
}

#[test]
fn a_list_of_a_million_items_is_returned_and_a_much_longer_one_is_not() {
    let zeros = |count: u32| Menshen::with_plain("").call_with("zeros", json!({"count": count}));
    let list = zeros(1_000_000).success().json();
    assert_eq!(list.as_array().unwrap().len(), 1_000_000);
    zeros(100_000_000).exits(1).reports("a result's limit");
}

#[test]
fn an_exit_with_status_zero_is_a_success_and_the_next_call_gets_a_fresh_instance() {
    let bytes = wat::parse_str(
        r#"(component
        (import "wasi:cli/exit@0.2.0" (instance $cli (export "exit" (func (param "status" (result))))))
        (core func $exit (canon lower (func $cli "exit")))
        (core module $m (import "" "exit" (func $exit (param i32)))
            (func (export "f") (param i32) (call $exit (local.get 0))))
        (core instance $i (instantiate $m (with "" (instance (export "exit" (func $exit))))))
        (func (export "leave") (param "status" u32) (canon lift (core func $i "f"))))"#,
    );
    let menshen = Menshen::new();
    let host = menshen::Host::builder().home(menshen.home());
    let source = menshen::Source::file(menshen.write("exits.wasm", bytes.unwrap()));
    let plugin = host.build_blocking().unwrap().load(source).unwrap();
    let leave = |status: u32| plugin.call_tool("leave", &format!(r#"{{"status": {status}}}"#));
    let error = leave(1).unwrap_err().to_string();
    assert!(
        error.contains("exited with status 1 in the tool `leave`"),
        "{error}"
    );
    for _ in 0..2 {
        assert_eq!(leave(0).unwrap(), menshen::ToolOutput::success("ok"));
    }
}
