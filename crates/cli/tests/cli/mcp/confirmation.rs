//! A High capability of an installed package, confirmed through the client.

use std::fs;

use menshen_testkit::{Reply, Server, fixture};
use serde_json::{Value, json};

use super::client::{Client, outcome};
use crate::support::Menshen;

/// A package that may write `out`, reach loopback and read a variable, all of which are High.
fn installed() -> Menshen {
    let menshen = Menshen::new();
    let manifest = json!({
        "id": "test.writer", "name": "Writer", "version": "1.0.0", "author": "Tests",
        "apiVersion": "2.0",
        "permissions": ["fs:write(path=out, allow_delete)", "network:host=127.0.0.1", "env:read(name=HOME)"],
    });
    menshen.write("../package/manifest.json", manifest.to_string());
    menshen.write(
        "../package/main.wasm",
        fs::read(fixture("plain.wasm")).unwrap(),
    );
    menshen.write("out/a.txt", "");
    menshen.write("out/b.txt", "");
    menshen
        .run(&["plugin", "install", "--yes", "../package"])
        .success();
    menshen
}

fn can_ask() -> Value {
    json!({ "elicitation": {} })
}

fn delete(path: &str) -> Value {
    json!({ "folder": "out", "path": path })
}

fn choosing(choice: &str) -> Value {
    json!({ "action": "accept", "content": { "allow": choice } })
}

fn exists(menshen: &Menshen, path: &str) -> bool {
    menshen.workspace().join("out").join(path).exists()
}

/// Makes a call that asks one question, and returns the question and the call's outcome.
fn answering(
    client: &mut Client,
    tool: &str,
    arguments: Value,
    reply: Value,
) -> (String, Result<String, String>) {
    client.start_call(tool, arguments);
    let asked = client.receive();
    assert_eq!(asked["method"], "elicitation/create", "{asked}");
    client.send(json!({ "id": asked["id"], "result": reply }));
    (
        asked["params"]["message"].as_str().unwrap().to_owned(),
        outcome(&client.receive()),
    )
}

#[test]
fn a_client_that_cannot_ask_gets_a_refusal_with_the_approve_command() {
    let menshen = installed();
    for capabilities in [json!({}), json!({ "elicitation": { "url": {} } })] {
        let refusal =
            Client::with_handshake(&menshen, capabilities).call("delete", delete("a.txt"));
        assert!(
            refusal
                .unwrap_err()
                .contains("menshen plugin approve test.writer")
        );
    }
    assert!(exists(&menshen, "a.txt"));
}

#[test]
fn once_allows_one_request_and_no_is_not_asked_again() {
    let menshen = installed();
    let mut client = Client::with_handshake(&menshen, can_ask());
    let (question, allowed) = answering(&mut client, "delete", delete("a.txt"), choosing("once"));
    assert!(
        question.contains("test.writer wants to delete out/a.txt"),
        "{question}"
    );
    assert!(allowed.is_ok() && !exists(&menshen, "a.txt"));

    let (_, declined) = answering(
        &mut client,
        "delete",
        delete("b.txt"),
        json!({ "action": "decline" }),
    );
    assert!(declined.unwrap_err().contains("the operator said no"));
    assert!(client.call("delete", delete("b.txt")).is_err() && exists(&menshen, "b.txt"));
}

#[test]
fn a_reply_that_makes_no_choice_allows_nothing() {
    let menshen = installed();
    let mut client = Client::with_handshake(&menshen, can_ask());
    let accept = |content| json!({ "action": "accept", "content": content });
    for reply in [
        json!({ "action": "cancel" }),
        accept(json!({})),
        choosing("yes please"),
        json!({}),
    ] {
        let (_, outcome) = answering(&mut client, "delete", delete("a.txt"), reply);
        assert!(outcome.is_err() && exists(&menshen, "a.txt"));
    }
}

#[test]
fn always_holds_for_the_next_session() {
    let menshen = installed();
    let mut client = Client::with_handshake(&menshen, can_ask());
    answering(&mut client, "delete", delete("a.txt"), choosing("always"))
        .1
        .unwrap();
    menshen.write("out/a.txt", "");
    let mut next = Client::connect(&menshen);
    next.call("delete", delete("a.txt")).unwrap();
    next.call("delete", delete("b.txt")).unwrap_err();
    assert!(!exists(&menshen, "a.txt") && exists(&menshen, "b.txt"));
}

#[test]
fn a_wasi_http_request_waits_for_its_answer() {
    let (menshen, server) = (installed(), Server::start(|_| Reply::ok("reached")));
    let mut client = Client::with_handshake(&menshen, can_ask());
    let request = json!({ "authority": format!("127.0.0.1:{}", server.port()), "path": "/" });
    let (_, dismissed) = answering(
        &mut client,
        "fetch",
        request.clone(),
        json!({ "action": "cancel" }),
    );
    assert!(dismissed.is_err() && server.received().is_empty());
    let (question, allowed) = answering(&mut client, "fetch", request, choosing("once"));
    assert!(question.contains(&server.url("/")) && allowed.unwrap().contains("reached"));
}

#[test]
fn a_variable_is_in_the_environment_only_once_it_is_confirmed() {
    let menshen = installed();
    let mut client = Client::with_handshake(&menshen, can_ask());
    let mut environment = |reply| {
        answering(&mut client, "environment", json!({}), reply)
            .1
            .unwrap()
    };
    assert_eq!(environment(json!({ "action": "cancel" })), "[]");
    assert_eq!(
        environment(choosing("once")),
        json!([["HOME", menshen.root()]]).to_string()
    );
}

#[test]
fn without_a_handshake_the_call_waits_until_it_is_repeated_with_the_answer() {
    let menshen = installed();
    let mut client = Client::without_handshake(&menshen, can_ask());
    let mut call = json!({ "name": "delete", "arguments": delete("a.txt") });
    let paused = client.request("tools/call", call.clone())["result"].take();
    assert_eq!(
        paused["inputRequests"]["confirmation"]["method"], "elicitation/create",
        "{paused}"
    );
    assert!(exists(&menshen, "a.txt"));

    call["requestState"] = paused["requestState"].clone();
    call["inputResponses"] = json!({ "confirmation": choosing("once") });
    // The answer is for the request that was shown, whatever the client says now.
    call["arguments"] = delete("b.txt");
    outcome(&client.request("tools/call", call.clone())).unwrap();
    assert!(!exists(&menshen, "a.txt") && exists(&menshen, "b.txt"));

    let replayed = client.request("tools/call", call);
    assert!(
        replayed["error"]["message"]
            .as_str()
            .unwrap()
            .contains("expired")
    );
}
