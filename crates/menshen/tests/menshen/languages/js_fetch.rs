//! `fetch`, beyond one small text at a time.

use std::sync::Arc;
use std::time::Duration;

use futures::stream;
use menshen::audit::{self, Outcome};
use menshen::{Host, Source};
use menshen_testkit::{Reply, Server, compressed};
use serde_json::{Value, json};
use tokio::sync::Barrier;

use super::{App, fails, tool, works};

const GRANTS: [&str; 2] = ["network:host=127.0.0.1", "fs:write(path=out)"];

fn server() -> Server {
    let twenty = Arc::new(Barrier::new(20));
    Server::start(move |request| {
        match request
            .target
            .split_once('?')
            .unwrap_or((&request.target, ""))
        {
            ("/bytes", _) => Reply::ok([0x00, 0x80, 0xff, 0x41]),
            ("/coded", "raw") => {
                Reply::ok(compressed("raw", b"plain")).header("content-encoding", "deflate")
            }
            ("/coded", coding) => Reply::ok(compressed(coding, b"plain"))
                .header("content-encoding", &coding.to_uppercase()),
            ("/bomb", _) => {
                Reply::ok(compressed("gzip", &vec![0; 3 << 20])).header("content-encoding", "gzip")
            }
            ("/cut", _) => {
                Reply::ok(&compressed("gzip", b"plain")[..12]).header("content-encoding", "gzip")
            }
            ("/gbk", _) => {
                Reply::ok(*b"\xc3\xc5\xc9\xf1").header("content-type", "text/plain; charset=GBK")
            }
            ("/large", _) => Reply::ok(vec![b'x'; (1 << 20) + 1]),
            ("/endless", _) => Reply::chunks(std::iter::repeat(vec![b'x'; 64 << 10])),
            ("/stalls", _) => Reply::ok("start\n").then_stall(),
            ("/together", _) => {
                let twenty = Arc::clone(&twenty);
                Reply::streamed(stream::once(async move {
                    vec![b'0' + u8::from(twenty.wait().await.is_leader())]
                }))
            }
            _ => Reply::ok(&*request.bytes).header(
                "content-type",
                request.header("content-type").unwrap_or("a/b"),
            ),
        }
    })
}

fn script(server: &Server, body: &str) -> Source {
    let base = server.url("");
    tool(&format!(
        "const get = (path, init) => fetch('{base}' + path, init); {body}"
    ))
}

fn limited(source: Source, limit: &str) -> Source {
    source.limits(limit.parse().unwrap())
}

fn outcomes(app: &App) -> Vec<(String, Outcome)> {
    app.host.flush();
    let records = audit::read(&Host::audit_dir(&app.sandbox.home()), None)
        .unwrap()
        .records;
    let ended = records
        .into_iter()
        .filter(|it| it.outcome != Outcome::Started);
    let mut ended = Vec::from_iter(ended.map(|it| (it.operation, it.outcome)));
    ended.sort_by_key(|it| it.0.clone());
    ended
}

#[tokio::test]
async fn bodies_arrive_as_the_server_meant_them() {
    let (app, server) = (App::new(), server());
    let form = "const form = new FormData(); form.append('a\"', '门'); \
        form.append('f', new Blob([Uint8Array.of(255)], { type: 'a/b' }), 'f.bin'); \
        const back = await (await get('/echo', { method: 'POST', body: form })).formData(); const file = back.get('f'); \
        return [back.get('a\"'), file.name, file.type, ...await file.bytes()]";
    for (body, expected) in [
        (
            "return [...new Uint8Array(await (await get('/bytes')).arrayBuffer())]",
            "[0,128,255,65]",
        ),
        (
            "return [...await (await (await get('/bytes')).blob()).bytes()]",
            "[0,128,255,65]",
        ),
        (
            "const all = []; for await (const piece of (await get('/bytes')).body) all.push(...piece); return all",
            "[0,128,255,65]",
        ),
        ("return (await get('/coded?gzip')).text()", "plain"),
        ("return (await get('/coded?deflate')).text()", "plain"),
        ("return (await get('/coded?raw')).text()", "plain"),
        ("return (await get('/coded?br')).text()", "plain"),
        ("return (await get('/gbk')).text()", "门神"),
        (
            "return (await (await get('/large')).text()).length",
            "1048577",
        ),
        (
            "const one = await get('/gbk'), two = one.clone(); return await one.text() + await two.text()",
            "门神门神",
        ),
        (
            "const { url } = await get('/'); return (await fetch(new Request(url, { method: 'PUT', body: 'x' }).clone())).text()",
            "x",
        ),
        (
            "return (await get('/gbk', { method: 'HEAD' })).body === null",
            "true",
        ),
        (
            "const reply = await get('/large'), reader = reply.body.getReader(); await reader.read(); reader.releaseLock(); \
             return [reply.bodyUsed, await reply.text().catch((it) => it.name)]",
            r#"[true,"TypeError"]"#,
        ),
        (
            "const body = new Blob(['a']).stream(), post = () => get('/', { method: 'POST', body }); \
             return [await (await post()).text(), await post().catch((it) => it.name)]",
            r#"["a","TypeError"]"#,
        ),
        (
            "const blob = new Blob(['a']), one = new Response(blob), two = one.clone(); (await one.bytes()).fill(66); \
             return await blob.text() + await two.text()",
            "aa",
        ),
        (form, r#"["门","f.bin","a/b",255]"#),
    ] {
        let plugin = app.load(script(&server, body), &GRANTS).await;
        assert_eq!(works(&plugin, "t", Value::Null).await, expected, "{body}");
    }
}

#[tokio::test]
async fn fetches_run_side_by_side_and_more_than_the_limit_wait_their_turn() {
    let (app, server) = (App::new(), server());
    for (body, expected) in [
        (
            "const all = Array.from({ length: 20 }, async () => (await get('/together')).json()); return Math.max(...await Promise.all(all))",
            "1",
        ),
        (
            "const all = await Promise.all(Array.from({ length: 300 }, () => get('/gbk'))); return [...new Set(await Promise.all(all.map((it) => it.text())))]",
            r#"["门神"]"#,
        ),
        (
            "const stop = new AbortController(), slow = (await get('/stalls', stop)).text(); \
             return Promise.race([slow, new Promise((done) => setTimeout(done, 1, 'timer'))]).finally(() => stop.abort())",
            "timer",
        ),
        (
            "const save = async (_, at) => (await get('/gbk')).body.pipeTo(ctx.fs.writeStream(`out/${at}`)); \
             return (await Promise.all(Array.from({ length: 300 }, save))).length",
            "300",
        ),
        (
            "const all = Array.from({ length: 20 }, async () => (await get('/coded?br')).text()); return (await Promise.all(all))[19]",
            "plain",
        ),
        (
            "for (let at = 0; at < 140; at++) { const stop = new AbortController(); await get('/stalls', stop); stop.abort(); } return 'none left'",
            "none left",
        ),
        (
            "const stop = new AbortController(); for (let at = 0; at < 40; at++) await get('/stalls', stop); \
             const queued = Array.from({ length: 100 }, () => get('/stalls', stop).then((it) => it.text())); stop.abort(); \
             return (await Promise.allSettled(queued))[99].reason.name",
            "AbortError",
        ),
    ] {
        let plugin = app.load(script(&server, body), &GRANTS).await;
        assert_eq!(works(&plugin, "t", Value::Null).await, expected, "{body}");
    }
}

#[tokio::test]
async fn a_request_that_nothing_awaits_is_still_sent() {
    let (app, server) = (App::new(), server());
    let plugin = app
        .load(
            script(&server, "get('/hook', { method: 'POST', body: 'hi' })"),
            &GRANTS,
        )
        .await;
    works(&plugin, "t", Value::Null).await;
    assert_eq!(server.received()[0].body, "hi");
    assert_eq!(outcomes(&app), [("http.open".into(), Outcome::Ok)]);
}

#[tokio::test]
async fn what_worked_when_fetch_was_synchronous_still_does() {
    let (app, server) = (App::new(), server());
    let url = server.url("/gbk");
    let source = super::script(&format!(
        "const pending = fetch('{url}').then((it) => it.text()), unread = await fetch('{url}'), both = fetch('{url}'); \
         menshen.tool({{ name: 't', async run() {{ \
           fetch('{url}').then((it) => it.text()).then((body) => fetch('{url}', {{ method: 'POST', body }})); \
           return await pending + await unread.text() + await (await both).text() + ('headers' in {{ ...unread }}); \
         }} }});"
    ));
    let plugin = app.load(source, &GRANTS).await;
    assert_eq!(works(&plugin, "t", Value::Null).await, "门神门神门神true");
    assert_eq!(server.received()[4].body, "门神");
}

#[tokio::test]
async fn a_bad_body_is_a_clear_error_and_a_true_record() {
    let server = server();
    let never_answers = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let upload = format!(
        "await fetch('http://{}', {{ method: 'POST', body: new Blob(['a']).stream() }})",
        never_answers.local_addr().unwrap()
    );
    let drain = "for await (const _ of (await get('/bomb')).body);";
    let aborted = "const stop = new AbortController(), reader = (await get('/stalls', stop)).body.getReader(); \
        await reader.read(); setTimeout(() => stop.abort(), 1); await reader.read()";
    for (body, limit, expected, outcome) in [
        (
            "await (await get('/bomb')).text()",
            "max_read_mb=1",
            "max_read_mb",
            Outcome::Limit,
        ),
        (
            drain,
            "max_read_mb=1",
            "times its compressed size",
            Outcome::Limit,
        ),
        (
            "await (await get('/endless')).text()",
            "max_read_mb=2",
            "exceeds 2 MiB (raise max_read_mb",
            Outcome::Limit,
        ),
        (
            "await (await get('/stalls')).text()",
            "http_timeout_ms=1500",
            "http_timeout_ms",
            Outcome::Limit,
        ),
        (
            "await (await get('/cut')).text()",
            "max_read_mb=1",
            "cannot be decoded",
            Outcome::Failed,
        ),
        (
            &upload,
            "http_timeout_ms=300",
            "http_timeout_ms",
            Outcome::Limit,
        ),
        (aborted, "max_read_mb=1", "AbortError", Outcome::Cancelled),
    ] {
        let app = App::new();
        let plugin = app
            .load(limited(script(&server, body), limit), &GRANTS)
            .await;
        let why = fails(&plugin, "t", Value::Null).await;
        assert!(why.contains(expected), "{body}: {why}");
        assert_eq!(outcomes(&app), [("http.open".into(), outcome)], "{body}");
    }
}

#[tokio::test]
async fn a_download_that_is_cut_short_leaves_the_old_file_whole() {
    let server = server();
    let download =
        |path| format!("await (await get('{path}')).body.pipeTo(ctx.fs.writeStream('out/a'))");
    let left = |app: &App| {
        assert_eq!(app.sandbox.read("out/a"), "old");
        std::fs::read_dir(app.sandbox.workspace().join("out"))
            .unwrap()
            .count()
    };

    let app = App::new();
    app.sandbox.write("out/a", "old");
    let plugin = app
        .load(
            limited(script(&server, &download("/endless")), "write_quota_mb=1"),
            &GRANTS,
        )
        .await;
    assert!(
        fails(&plugin, "t", Value::Null)
            .await
            .contains("write_quota_mb")
    );
    let ended = [
        ("fs.writeStream".into(), Outcome::Limit),
        ("http.open".into(), Outcome::Cancelled),
    ];
    assert_eq!((left(&app), outcomes(&app)), (1, ended.into()));

    let app = App::new();
    app.sandbox.write("out/a", "old");
    let plugin = app
        .load(script(&server, &download("/stalls")), &GRANTS)
        .await;
    let begun = async {
        let sizes = || std::fs::read_dir(app.sandbox.workspace().join("out")).unwrap();
        while !sizes().any(|it| it.unwrap().metadata().unwrap().len() == "start\n".len() as u64) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        ended = plugin.call_tool("t", "{}") => unreachable!("{ended:?}"),
        () = begun => {}
    }
    let ended = ["fs.writeStream", "http.open"].map(|it| (it.into(), Outcome::Cancelled));
    assert_eq!((left(&app), outcomes(&app)), (1, ended.into()));
}

#[tokio::test]
async fn a_hint_that_the_script_drops_is_added_to_its_error() {
    let (app, server) = (App::new(), server());
    let body = "try { await get('/') } catch (error) { throw new Error(error.message) }";
    let plugin = app.load(script(&server, body), &[]).await;
    let why = fails(&plugin, "t", json!({})).await;
    assert!(
        why.contains("\nmenshen: network access denied (")
            && why.contains("network:host(host=127.0.0.1)"),
        "{why}"
    );
}
