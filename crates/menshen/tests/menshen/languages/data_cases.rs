//! One set of cases for bytes, streams and rich results, which the SDK of each language passes.

use std::fs;
use std::sync::Arc;
use std::time::Instant;

use futures::stream;
use menshen::{Plugin, Source};
use menshen_testkit::{Reply, Server, compressed, fixture};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Barrier;

use super::{App, python};

const GRANTS: [&str; 3] = [
    "fs:read",
    "fs:write(path=out, allow_delete)",
    "network:host=127.0.0.1",
];

/// Not text, and longer than one piece of any stream.
fn binary() -> Vec<u8> {
    [0x00, 0x80, 0xff, 0x41, 0x0a].repeat(140_000)
}

fn server() -> Server {
    let both = Arc::new(Barrier::new(2));
    Server::start(move |request| match &*request.target {
        "/binary" => Reply::ok(compressed("gzip", &binary())).header("content-encoding", "gzip"),
        "/cookies" => Reply::ok("")
            .header("set-cookie", "a=1, 2")
            .header("set-cookie", "b=3"),
        "/compare" => Reply::ok((request.bytes == binary()).to_string()),
        // Neither is answered until both have come.
        name => Reply::streamed(stream::once({
            let (both, name) = (Arc::clone(&both), name.to_owned());
            async move {
                both.wait().await;
                name.into()
            }
        })),
    })
}

async fn take(plugin: &Plugin, step: &str, source: &str, target: &str) -> Result<Value, String> {
    let args = json!({"step": step, "source": source, "target": target}).to_string();
    match plugin
        .call_tool("data", &args)
        .await
        .map_err(|it| it.to_string())?
    {
        failed if failed.is_error => Err(failed.content),
        output => Ok(output.to_mcp()),
    }
}

async fn passes(guest: Source) {
    let (app, server) = (App::new(), server());
    app.sandbox.write("in.bin", binary());
    app.sandbox.write("out/old", "old");
    let plugin = app.load(guest, &GRANTS).await;
    let written = |path: &str| fs::read(app.sandbox.workspace().join(path)).ok();
    let url = |path| server.url(path);

    for (step, source, target, expected) in [
        ("copy", "in.bin", "out/a", binary()),
        ("append", "in.bin", "out/a", binary().repeat(2)),
        ("rename", "out/a", "out/new/b", binary().repeat(2)),
        ("pieces", "in.bin", "out/c", binary()),
        ("download", &url("/binary"), "out/d", binary()),
    ] {
        take(&plugin, step, source, target).await.unwrap();
        assert!(written(target) == Some(expected), "{step}");
    }
    assert_eq!(written("out/a"), None);
    take(&plugin, "mkdir", "", "out/e/f").await.unwrap();
    assert!(app.sandbox.workspace().join("out/e/f").is_dir());

    for (step, source, target, expected) in [
        ("post", "in.bin".to_owned(), url("/compare"), "true"),
        ("upload", "in.bin".to_owned(), url("/compare"), "true"),
        ("cookies", url("/cookies"), String::new(), "a=1, 2|b=3"),
        ("together", url("/one"), url("/two"), "/one/two"),
    ] {
        let result = take(&plugin, step, &source, &target).await.unwrap();
        assert_eq!(result["structuredContent"]["said"], expected, "{step}");
    }

    for (step, source, target, expected) in [
        ("copy", "in.bin", "top", "fs:write(path=top)"),
        ("pieces", "in.bin", "top", "fs:write(path=top)"),
        ("pieces", "none", "out/g", "cannot read \"none\""),
        (
            "rename",
            "in.bin",
            "out/g",
            "fs:write(path=in.bin, allow_delete)",
        ),
        (
            "download",
            "http://a.test/",
            "out/g",
            "network access denied",
        ),
        (
            "unclosed",
            "",
            "out/old",
            "the stream to \"out/old\" was never closed",
        ),
        (
            "misfit",
            "",
            "",
            "does not match the outputSchema: `said` must be of type string",
        ),
    ] {
        let why = take(&plugin, step, source, target).await.unwrap_err();
        assert!(why.contains(expected), "{step}: {why}");
    }
    assert_eq!(written("out/old").unwrap(), b"old");
    let (out, kept) = (
        app.sandbox.workspace().join("out"),
        ["c", "d", "e", "new", "old"],
    );
    let (names, began) = (|| fs::read_dir(&out).unwrap().count(), Instant::now());
    // Windows may list a removed draft until the write that has it open has ended.
    while cfg!(windows) && names() > kept.len() && began.elapsed().as_secs() < 60 {
        std::thread::yield_now();
    }
    assert_eq!(names(), kept.len());

    app.sandbox.write("a.png", [0x00, 0x80, 0xff, 0x41]);
    let reports = Arc::new(Mutex::new(Vec::new()));
    let heard = Arc::clone(&reports);
    let watched = plugin.reporting(move |it| heard.lock().push((it.done, it.total, it.message)));
    let image = json!({"type": "image", "data": "AID/QQ==", "mimeType": "image/png"});
    assert_eq!(
        take(&watched, "image", "a.png", "").await.unwrap()["content"],
        json!([image])
    );
    assert_eq!(
        *reports.lock(),
        [(1.0, Some(2.0), Some("halfway".to_owned()))]
    );

    let tool = json!(plugin.tools().iter().find(|it| it.name == "data"));
    assert_eq!(tool["title"], "Data");
    assert_eq!(tool["annotations"], json!({"readOnlyHint": false}));
    assert_eq!(tool["outputSchema"]["required"], json!(["said"]));
}

#[tokio::test]
async fn the_rust_sdk_passes() {
    passes(Source::file(fixture("probe-sdk.wasm"))).await;
}

#[tokio::test]
async fn javascript_passes() {
    passes(Source::bytes("data.js", include_str!("guests/data.js"))).await;
}

#[tokio::test]
#[ignore = "needs the component that .ci/checks/python.sh builds"]
async fn the_python_sdk_passes() {
    passes(python()).await;
}
