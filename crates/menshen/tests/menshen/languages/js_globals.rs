//! The web's globals. Expected values are what the standards give.

use menshen_testkit::{Reply, Server};
use serde_json::{Value, json};

use super::{App, fails, script, tool, works};

const LOOPBACK: [&str; 1] = ["network:host=127.0.0.1"];

async fn value_of(body: &str, grants: &[&str]) -> Value {
    App::new().eval(body, grants).await.parse().unwrap()
}

#[tokio::test]
async fn console_writes_to_the_log() {
    let app = App::new();
    let log = "kept.push(kept); console.log('%s of %d', 1, 2, { a: ['b', new Map([[1, 2n]])] }, kept); console.error('bad');";
    assert_eq!(app.eval(log, &[]).await, "");
    let lines = app.take_lines();
    assert!(
        lines[0].ends_with(r#"1 of 2 { a: [ "b", Map { 1 => 2n } ] } [ [Circular] ]"#),
        "{lines:?}"
    );
    assert!(
        lines[1].contains("error") && lines[1].ends_with("bad"),
        "{lines:?}"
    );
}

#[tokio::test]
async fn text_is_encoded_and_decoded_as_utf8() {
    let body = r"const bytes = new TextEncoder().encode('\uFEFFé😀');
        const stream = new TextDecoder();
        const throws = (run) => { try { run(); } catch (error) { return error.name; } };
        return [
            bytes.length,
            new TextDecoder().decode(bytes.buffer),
            Array.from(bytes, (byte) => stream.decode(Uint8Array.of(byte), { stream: true })).join(''),
            new TextDecoder().decode(bytes.subarray(3, 6)),
            new TextEncoder().encodeInto('a😀', new Uint8Array(4)),
            throws(() => new TextDecoder('UTF8', { fatal: true }).decode(Uint8Array.of(255))),
            throws(() => new TextDecoder('none')),
        ];";
    let expected =
        json!([9, "é😀", "é😀", "é\u{fffd}", {"read": 1, "written": 1}, "TypeError", "RangeError"]);
    assert_eq!(value_of(body, &[]).await, expected);
}

#[tokio::test]
async fn a_url_and_its_parameters_stay_in_step() {
    let body = "const url = new URL('../b c?x=1&y=2&x=3', 'HTTPS://例え.test:443/a/d/');
        const params = url.searchParams, first = url.href;
        params.set('x', 'a&b c');
        url.hash = 'top';
        const second = url.href;
        url.search = '?z=%E9%97%A8';
        return [first, second, url.origin, [...params], URL.canParse('/relative'), `${new URLSearchParams({ a: 1 })}`];";
    let expected = json!([
        "https://xn--r8jz45g.test/a/b%20c?x=1&y=2&x=3",
        "https://xn--r8jz45g.test/a/b%20c?x=a%26b+c&y=2#top",
        "https://xn--r8jz45g.test",
        [["z", "门"]],
        false,
        "a=1",
    ]);
    assert_eq!(value_of(body, &[]).await, expected);
}

#[tokio::test]
async fn each_instance_has_its_own_random_numbers_and_the_real_date() {
    let body = "return [Math.random(), crypto.randomUUID(), [...crypto.getRandomValues(new Uint32Array(4))], Date.now()];";
    let before = jiff::Timestamp::now().as_millisecond();
    let (first, second) = (value_of(body, &[]).await, value_of(body, &[]).await);
    assert!(
        (0..3).all(|index| first[index] != second[index]),
        "{first} {second}"
    );
    assert_eq!(
        first[1]
            .as_str()
            .unwrap()
            .split('-')
            .map(str::len)
            .collect::<Vec<_>>(),
        [8, 4, 4, 4, 12]
    );
    assert!(
        (before..=jiff::Timestamp::now().as_millisecond()).contains(&first[3].as_i64().unwrap())
    );
}

#[tokio::test]
async fn timers_fire_in_order_and_end_with_their_call() {
    let body = "setTimeout(() => kept.push('never'), 1e9);
        clearTimeout(setTimeout(() => kept.push('cleared')));
        setTimeout((word) => kept.push(word), 1, 'timer');
        queueMicrotask(() => kept.push('microtask'));
        let ticks = 0;
        await new Promise((done) => setInterval(() => kept.push(++ticks) && ticks === 2 && done(), 5));
        return kept.splice(0);";
    let plugin = App::new().load(tool(body), &[]).await;
    for _ in 0..2 {
        assert_eq!(
            works(&plugin, "t", Value::Null).await,
            r#"["microtask","timer",1,2]"#
        );
    }
}

#[tokio::test]
async fn a_script_may_reuse_the_name_of_a_global() {
    let source = "var URL = 'a'; const console = 'b'; function fetch() { return 'c'; }
        menshen.tool({ name: 't', run: () => URL + console + fetch() });";
    let plugin = App::new().load(script(source), &[]).await;
    assert_eq!(works(&plugin, "t", Value::Null).await, "abc");
}

#[tokio::test]
async fn fetch_sends_a_request_only_with_a_grant() {
    let server =
        Server::start(|_| Reply::status(404, r#"{"found": false}"#).header("X-Reason", "gone"));
    let body = format!(
        "const init = {{ method: 'post', headers: {{ 'X-A': 'b' }}, body: new URLSearchParams({{ q: '门' }}) }};
        const response = await fetch(new URL('{}'), init);
        return [response.status, response.ok, response.headers.get('X-REASON'), await response.json()];",
        server.url("/find"),
    );
    let refusal = fails(&App::new().load(tool(&body), &[]).await, "t", Value::Null).await;
    assert!(
        refusal.contains("demo.js:4:") && refusal.contains("network access denied"),
        "{refusal}"
    );
    assert!(server.received().is_empty());

    assert_eq!(
        value_of(&body, &LOOPBACK).await,
        json!([404, false, "gone", {"found": false}])
    );
    let request = &server.received()[0];
    assert_eq!(
        (request.method.as_str(), request.body.as_str()),
        ("POST", "q=%E9%97%A8")
    );
    assert_eq!(request.header("x-a"), Some("b"));
    assert!(
        request
            .header("content-type")
            .unwrap()
            .starts_with("application/x-www-form-urlencoded")
    );
}

#[tokio::test]
async fn fetch_takes_each_redirect_through_the_gate_and_leaves_credentials_behind() {
    let other = Server::start(|_| Reply::ok("arrived"));
    let elsewhere = other.url("/end");
    let first = Server::start(move |_| Reply::status(302, "").header("location", &elsewhere));
    let fetch = |options: &str| {
        format!(
            "const headers = {{ 'x-api-key': 'k', accept: 'text/plain' }};
            return fetch('{}', {{ method: 'POST', body: 'b', headers, {options} }})
                .then(async (r) => [r.status, r.redirected, await r.text()], (error) => [error.kind]);",
            first.url("/"),
        )
    };

    let one_port = format!("network:host(host=127.0.0.1, port={})", first.port());
    assert_eq!(value_of(&fetch(""), &[&one_port]).await, json!(["denied"]));
    assert_eq!(
        value_of(&fetch("redirect: 'manual'"), &LOOPBACK).await,
        json!([302, false, ""])
    );
    assert!(other.received().is_empty());

    assert_eq!(
        value_of(&fetch(""), &LOOPBACK).await,
        json!([200, true, "arrived"])
    );
    let hop = &other.received()[0];
    assert_eq!((hop.method.as_str(), hop.body.as_str()), ("GET", ""));
    assert_eq!(
        (hop.header("x-api-key"), hop.header("accept")),
        (None, Some("text/plain"))
    );
}
