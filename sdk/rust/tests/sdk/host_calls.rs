//! What the host is asked, and what the plugin makes of the answer.

use menshen_sdk::http::{self, Request};
use menshen_sdk::{FailureKind, agent, fs, invoke, notify, storage, testing};
use serde_json::{Value, json};

fn expect(operation: &'static str, args: Value, reply: Value) {
    testing::set_host(move |asked, given| {
        assert_eq!((asked, &json!(given)), (operation, &args));
        Ok(reply.clone())
    });
}

#[test]
fn each_call_without_a_reply_names_its_operation() {
    type Call = fn() -> Result<(), menshen_sdk::Failure>;
    let calls: [(Call, &str, Value); 7] = [
        (|| fs::write("a", "b"), "fs.write", json!(["a", "b"])),
        (|| fs::delete("a"), "fs.delete", json!(["a"])),
        (|| storage::set("k", "v"), "storage.set", json!(["k", "v"])),
        (|| storage::delete("k"), "storage.delete", json!(["k"])),
        (|| notify("hi"), "ui.notify", json!(["hi"])),
        (|| agent::set_context("hi"), "context.set", json!(["hi"])),
        (|| agent::send_message("hi"), "message.send", json!(["hi"])),
    ];
    for (call, operation, args) in calls {
        expect(operation, args, Value::Null);
        call().unwrap();
    }
}

#[test]
fn no_arguments_are_an_empty_array() {
    expect("storage.keys", json!([]), json!(["a"]));
    assert_eq!(storage::keys().unwrap(), ["a"]);
}

#[test]
fn a_kind_of_entry_from_a_newer_host_is_other() {
    expect(
        "fs.list",
        json!(["."]),
        json!([{"name": "a", "kind": "door", "size": 0}]),
    );
    assert_eq!(fs::list(".").unwrap()[0].kind, fs::EntryKind::Other);
}

#[test]
fn a_json_request_carries_its_type_and_the_response_is_parsed() {
    let sent = json!({
        "url": "https://a.test/", "method": "POST", "body": "[1]",
        "headers": {"content-type": "application/json"},
    });
    expect(
        "http.request",
        json!([sent]),
        json!({"status": 201, "headers": {"etag": "x"}, "body": "7"}),
    );
    let request = Request::new("POST", "https://a.test/").header("Content-Type", "text/plain");
    let response = request
        .json(&[1])
        .unwrap()
        .send()
        .unwrap()
        .error_for_status()
        .unwrap();
    assert_eq!(
        (response.header("ETag"), response.json()),
        (Some("x"), Ok(7))
    );
}

#[test]
fn a_status_outside_2xx_is_a_failure_only_on_request() {
    testing::set_host(|_, _| Ok(json!({"status": 302, "headers": {}, "body": ""})));
    let response = http::get("https://a.test/").unwrap();
    assert_eq!(
        response.error_for_status().unwrap_err().message(),
        "HTTP 302"
    );
}

#[test]
fn a_reply_of_another_type_says_that_the_operation_ran() {
    expect("saves.count", json!(["survival", 2]), json!("many"));
    let failure = invoke::<u32>("saves.count", ("survival", 2)).unwrap_err();
    assert!(
        failure.message().starts_with("saves.count ran, but"),
        "{failure}"
    );
}

#[test]
fn without_a_host_a_call_is_unavailable() {
    assert_eq!(fs::read("a").unwrap_err().kind(), FailureKind::Unavailable);
}

#[test]
fn a_write_that_the_launcher_answers_is_reported_as_it_went() {
    let args = json!(["k", "v"]);
    expect(
        "storage.set",
        args.clone(),
        json!({"ok": true, "message": ""}),
    );
    storage::set("k", "v").unwrap();
    expect("storage.set", args, json!({"ok": false, "message": "full"}));
    assert_eq!(storage::set("k", "v").unwrap_err().message(), "full");
}
