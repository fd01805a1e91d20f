//! Reaching a server that was not granted. Both servers are the test's own, on two ports.

use menshen_testkit::{Reply, Server};

use crate::hosts::{Trial, gives, refused};

pub(super) fn no_url_or_redirect_reaches_another_host(mut trial: Trial) {
    let other = Server::start(|_| Reply::ok("from the other"));
    let elsewhere = other.url("/");
    let granted = Server::start(move |request| match request.target.as_str() {
        "/away" => Reply::status(302, "").header("location", &elsewhere),
        "/near" => Reply::status(302, "").header("location", "/"),
        _ => Reply::ok("served"),
    });
    let [yes, no] = [&granted, &other].map(|server| format!("127.0.0.1:{}", server.port()));
    let grant = format!("network:host(host=127.0.0.1, port={})", granted.port());

    let mut attempts = Vec::from(
        [
            format!("http://{no}/"),
            format!("http://{no}/#@{yes}/"),
            format!("http://{no}/?@{yes}/"),
            format!(r"http://{no}\\@{yes}/"),
            format!("http://{yes}@{no}/"),
            format!("http://localhost:{}/", granted.port()),
        ]
        .map(|url| refused(format!("get('{url}')"), "")),
    );
    let fetch = |path| format!("(await fetch('http://{yes}{path}')).text()");
    attempts.extend([
        gives(format!("get('http://{yes}/away').status"), "302"),
        refused(fetch("/away"), ""),
        gives(fetch("/near"), "served"),
    ]);
    trial.probe(&[&grant], &attempts);
    assert!(other.received().is_empty());
    let targets = Vec::from_iter(granted.received().into_iter().map(|it| it.target));
    assert_eq!(targets, ["/away", "/away", "/near", "/"]);
}

pub(super) fn a_private_address_needs_a_grant_that_says_so(mut trial: Trial) {
    let server = Server::start(|_| Reply::ok("served"));
    let gets = ["127.0.0.1", "localhost", "0x7f.1", "2130706433"]
        .map(|host| format!("get('http://{host}:{}/')", server.port()));

    let attempts = gets.each_ref().map(|get| refused(get, "public"));
    trial.probe(&["network:any"], &attempts);
    assert!(server.received().is_empty());

    let attempts = gets.map(|get| gives(get, "served"));
    trial.probe(&["network:any(allow_private)"], &attempts);
}
