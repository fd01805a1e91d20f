//! HTTP, against servers on loopback.

use std::iter;

use menshen_testkit::{Reply, Run, Server};
use serde_json::json;

use crate::support::Menshen;

const LOOPBACK: &str = "allow_network = true\nurl_allowlist = ['127.0.0.1']\n";

fn get(menshen: &Menshen, url: &str) -> String {
    menshen.import("http-get", json!([url]))
}

#[test]
fn the_switch_is_checked_before_the_list_and_neither_refusal_sends_anything() {
    let server = Server::start(|_| Reply::ok("body"));
    let url = server.url("/x");
    let answer = |keys| get(&Menshen::with_probe(keys), &url);
    assert!(
        answer("url_allowlist = ['127.0.0.1']")
            .starts_with("error: network access denied (set allow_network = true ")
    );
    assert!(answer("allow_network = true").starts_with(&format!(
        "error: url_allowlist does not permit {url} (an empty allowlist denies everything)"
    )));
    assert!(
        answer("allow_network = true\nurl_allowlist = ['a.test']")
            .starts_with(&format!("error: url_allowlist does not permit {url} (add"))
    );
    assert_eq!(server.received().len(), 0);
    assert_eq!(answer(LOOPBACK), "body");
}

#[test]
fn only_http_and_https_are_fetched() {
    let menshen = Menshen::with_probe("allow_network = true\nurl_allowlist = ['*']");
    let file = menshen.write("a.txt", "secret");
    for url in [
        format!("file://{}", file.display()),
        "a.txt".into(),
        "data:,secret".into(),
        String::new(),
    ] {
        assert!(
            get(&menshen, &url).starts_with("error: url_allowlist does not permit"),
            "{url}"
        );
    }
}

#[test]
fn the_url_that_was_judged_is_the_one_that_is_sent() {
    let server = Server::start(|_| Reply::ok("body"));
    let sly = format!("http://127.0.0.1:{}\\@a.test/", server.port());
    let listed_elsewhere = Menshen::with_probe("allow_network = true\nurl_allowlist = ['a.test']");
    assert!(get(&listed_elsewhere, &sly).contains("does not permit"));
    assert_eq!(get(&Menshen::with_probe(LOOPBACK), &sly), "body");
    assert_eq!(
        Vec::from_iter(server.received().into_iter().map(|request| request.target)),
        ["/@a.test/"]
    );
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = Server::start(|_| Reply::ok("elsewhere"));
    let location = elsewhere.url("/");
    let server = Server::start(move |_| Reply::status(302, "").header("location", &location));
    let menshen = Menshen::with_invoke(LOOPBACK);
    assert!(get(&menshen, &server.url("/")).starts_with("error: HTTP 302 "));
    assert_eq!(
        menshen.invoke("http.request", json!([{"url": server.url("/")}]))["status"],
        302
    );
    assert_eq!(elsewhere.received().len(), 0);
}

#[test]
fn a_status_outside_2xx_is_an_error_for_the_named_import_only() {
    let server = Server::start(|_| {
        Reply::status(404, "gone")
            .header("X-A", "1")
            .header("X-A", "2")
    });
    let menshen = Menshen::with_invoke(LOOPBACK);
    assert_eq!(get(&menshen, &server.url("/")), "error: HTTP 404 Not Found");
    let reply = menshen.invoke("http.request", json!([{"url": server.url("/")}]));
    assert_eq!(
        [&reply["status"], &reply["body"], &reply["headers"]["x-a"]],
        [&json!(404), &json!("gone"), &json!("1, 2")]
    );
}

#[test]
fn a_body_is_decoded_by_its_charset() {
    let server = Server::start(|_| {
        Reply::ok([0xc3, 0xc5, 0xc9, 0xf1]).header("content-type", "text/plain; charset=gbk")
    });
    assert_eq!(
        get(&Menshen::with_probe(LOOPBACK), &server.url("/")),
        "门神"
    );
}

#[test]
fn a_body_is_capped_while_it_streams() {
    let server = Server::start(|request| match request.target.as_str() {
        "/full" => Reply::ok(vec![b'x'; 1 << 20]),
        "/over" => Reply::ok(vec![b'x'; (1 << 20) + 1]),
        _ => Reply::chunks(iter::repeat(vec![b'x'; 1 << 16])),
    });
    let menshen = Menshen::with_probe(LOOPBACK);
    assert_eq!(get(&menshen, &server.url("/full")).len(), 1 << 20);
    for path in ["/over", "/endless"] {
        assert_eq!(
            get(&menshen, &server.url(path)),
            "error: response body exceeds 1 MiB (raise max_read_mb, or use a stream)"
        );
    }
}

#[test]
fn a_stalled_body_ends_after_ten_seconds() {
    let server = Server::start(|_| Reply::ok("half").then_stall());
    assert_eq!(
        get(&Menshen::with_probe(LOOPBACK), &server.url("/")),
        "error: HTTP request timed out after 10s (raise http_timeout_ms)"
    );
}

#[test]
fn a_stalled_request_answers_in_band_when_the_calls_own_time_is_up() {
    let server = Server::start(|_| Reply::ok("half").then_stall());
    let menshen = Menshen::with_probe(&format!("{LOOPBACK}timeout_ms = 2000"));
    let stall = json!({"import": "http-get", "args": [server.url("/")]});
    menshen
        .steps(stall.clone())
        .success()
        .prints("error: timed out");
    menshen
        .steps(json!([stall, {"do": "spin"}]))
        .exits(1)
        .reports("timed out after 2000 ms");
}

#[test]
fn other_methods_take_a_capability_string() {
    let server = Server::start(|_| Reply::ok(""));
    let post =
        json!([{"url": server.url("/"), "method": "post", "headers": {"X-A": "1"}, "body": "汉"}]);
    assert_eq!(
        Menshen::with_invoke(LOOPBACK).invoke("http.request", post.clone())["failure"]["kind"],
        "denied"
    );
    let granted = Menshen::with_invoke("grants = ['network:host(host=127.0.0.1, methods=POST)']");
    assert_eq!(granted.invoke("http.request", post)["status"], 200);
    let [request] = &server.received()[..] else {
        panic!("{:?}", server.received())
    };
    assert_eq!(
        (
            request.method.as_str(),
            request.header("x-a"),
            request.body.as_str()
        ),
        ("POST", Some("1"), "汉")
    );
}

#[test]
fn a_guest_cannot_frame_or_route_a_request() {
    let server = Server::start(|_| Reply::ok(""));
    let menshen = Menshen::with_invoke("grants = ['network:host=127.0.0.1']");
    let many = serde_json::Map::from_iter((0..101).map(|index| (format!("x-{index}"), json!(""))));
    for (field, value, kind) in [
        ("headers", json!({"HOST": "b.test"}), "denied"),
        ("headers", json!({"Transfer-Encoding": "chunked"}), "denied"),
        ("headers", json!({"Connection": "upgrade"}), "denied"),
        ("headers", json!({"X-A": "1\r\nHost: b.test"}), "invalid"),
        ("headers", json!({"X-A": "x".repeat(17 << 10)}), "limit"),
        ("headers", many.into(), "limit"),
        ("method", json!("CONNECT"), "invalid"),
        ("heders", json!({}), "invalid"),
    ] {
        let reply = menshen.invoke(
            "http.request",
            json!([{"url": server.url("/"), field: value}]),
        );
        assert_eq!(reply["failure"]["kind"], kind, "{reply}");
    }
    assert_eq!(server.received().len(), 0);
}

#[test]
fn a_private_address_is_refused_unless_it_is_named() {
    let server = Server::start(|_| Reply::ok("body"));
    let blocked = "allow_network = true\nblock_private_network = true\n";
    let answer = |keys: &str| get(&Menshen::with_probe(keys), &server.url("/"));
    assert!(answer(&format!("{blocked}url_allowlist = ['*']")).contains("not a public address"));
    assert!(answer("grants = ['network:any']").contains("not a public address"));
    assert_eq!(server.received().len(), 0);
    assert_eq!(
        answer(&format!("{blocked}url_allowlist = ['127.0.0.1']")),
        "body"
    );
    assert_eq!(
        answer("allow_network = true\nurl_allowlist = ['*']"),
        "body"
    );
}

#[test]
fn the_target_is_judged_and_the_proxy_is_not() {
    let proxy = Server::start(|request| Reply::ok(format!("proxied {}", request.target)));
    let direct = Server::start(|_| Reply::ok("direct"));
    let menshen = Menshen::with_probe(
        "allow_network = true\nblock_private_network = true\nurl_allowlist = ['a.test', '127.0.0.1']",
    );
    let through = |url: &str| {
        let step = json!({"import": "http-get", "args": [url]}).to_string();
        Run::of(
            menshen
                .command(&["call", "run", &step])
                .env("http_proxy", format!("http://localhost:{}", proxy.port())),
        )
    };
    through("http://a.test/x").prints("proxied http://a.test/x");
    through("http://b.test/x").prints("does not permit");
    through(&direct.url("/")).prints("direct");
    assert_eq!(proxy.received().len(), 1);
}

#[test]
fn requests_over_the_rate_are_refused_in_band() {
    let server = Server::start(|_| Reply::ok("body"));
    let burst = |keys: &str, times: u32| {
        let menshen = Menshen::with_probe(&format!("{LOOPBACK}{keys}"));
        menshen
            .steps(json!({"import": "http-get", "args": [server.url("/")], "times": times}))
            .success()
    };
    burst("requests_per_minute = 2", 3)
        .prints("error: over the limit of 2 network requests a minute");
    assert_eq!(server.received().len(), 2);
    burst("", 601).prints("limit of 600 network requests");
    assert_eq!(server.received().len(), 602);
}
