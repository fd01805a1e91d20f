//! Requests in flight, and streams.

use std::time::Duration;

use menshen_gate::audit::Outcome;
use menshen_gate::{Caller, Credential, GateBuilder, Message};
use menshen_policy::{Failure, FrontEnd};
use serde_json::{Value, json};

use crate::support::{Plugin, why};

const GRANTS: [&str; 2] = ["fs:read", "fs:write(path=out)"];

fn message(args: Value) -> Message {
    Message::new(args.to_string(), Vec::new())
}

async fn ask(call: &Caller, operation: &str, args: Value) -> Result<Value, Failure> {
    Ok(call
        .exchange(operation, message(args))
        .await?
        .json
        .parse()
        .unwrap())
}

#[tokio::test]
async fn requests_are_collected_in_any_order_up_to_a_limit() {
    let plugin = Plugin::with(&GRANTS);
    plugin.write("a", "alpha");
    let call = plugin.call();
    let read = || call.start("fs.read".into(), message(json!(["a"])));
    let ids = Vec::from_iter((0..256).map(|_| read().unwrap()));
    assert!(why(read()).contains("at most 256 requests"));

    assert_eq!(call.finish(ids[255]).await.unwrap().json, r#""alpha""#);
    ids[1..].iter().for_each(|id| call.cancel(*id));
    assert_eq!(call.wait(None).await.unwrap().0, ids[0]);
    assert!(call.wait(None).await.is_none());
    assert!(why(call.finish(ids[1]).await).contains("no such request"));
}

#[tokio::test]
async fn a_wait_ends_at_its_timeout_and_leaves_the_request_running() {
    let plugin = Plugin::with(&[]);
    let call = plugin.call();
    let pipe = ask(&call, "stream.pipe", json!([])).await.unwrap();
    let read = call
        .start("stream.read".into(), message(json!([pipe[0]])))
        .unwrap();
    assert!(call.wait(Some(Duration::from_millis(1))).await.is_none());
    ask(&call, "stream.write", json!([pipe[1], "late"]))
        .await
        .unwrap();
    assert_eq!(call.finish(read).await.unwrap().blobs, [b"late"]);
}

#[tokio::test]
async fn streams_end_with_their_call_and_are_limited_in_number() {
    let plugin = Plugin::with(&GRANTS);
    plugin.write("out/a", "old");
    let call = plugin.call();
    let writer = ask(&call, "fs.writeStream", json!(["out/a"]))
        .await
        .unwrap();
    ask(&call, "stream.write", json!([writer, "new"]))
        .await
        .unwrap();
    for _ in 1..128 {
        ask(&call, "fs.readStream", json!(["out/a"])).await.unwrap();
    }
    assert!(
        why(ask(&call, "fs.readStream", json!(["out/a"])).await).contains("at most 128 streams")
    );
    drop(call);

    assert!(
        why(ask(&plugin.call(), "stream.close", json!([writer])).await).contains("earlier call")
    );
    assert_eq!(plugin.read("out/a"), "old");
    let write = plugin
        .records()
        .into_iter()
        .find(|it| it.operation == "fs.writeStream");
    assert_eq!(write.unwrap().outcome, Outcome::Cancelled);
}

#[tokio::test]
async fn a_stream_is_masked_across_its_pieces_and_cannot_be_written_over_the_credential() {
    let mut gate = GateBuilder::standard();
    gate.redact(|text| text.replace("the app's token", "<token>").into());
    let plugin = Plugin::new(gate, FrontEnd::Code, &GRANTS, |_| {});
    plugin
        .gate
        .protected()
        .hide_value("hunter2hunter2", Credential::Secret);
    for (secret, mask) in [
        ("the app's token", "<token>"),
        ("hunter2hunter2", "**************"),
    ] {
        let padding = "x".repeat((256 << 10) - 5);
        plugin.write("out/a", format!("{padding}{secret}\n"));
        let (call, mut read) = (plugin.call(), Vec::new());
        let reader = ask(&call, "fs.readStream", json!(["out/a"])).await.unwrap();
        while let Some(piece) = call
            .exchange("stream.read", message(json!([reader])))
            .await
            .unwrap()
            .blobs
            .pop()
        {
            read.extend(piece);
        }
        assert!(read == format!("{padding}{mask}\n").as_bytes(), "{secret}");
    }
    let call = plugin.call();
    let reader = ask(&call, "fs.readStream", json!(["out/a"])).await.unwrap();
    let writer = ask(&call, "fs.writeStream", json!(["out/a"]))
        .await
        .unwrap();
    ask(&call, "stream.copy", json!([reader, writer]))
        .await
        .unwrap();
    assert!(
        why(ask(&call, "stream.close", json!([writer])).await)
            .contains("would replace with its mask")
    );
    assert!(plugin.read("out/a").contains("hunter2"));
}
