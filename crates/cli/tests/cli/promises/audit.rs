//! Acting unseen.

use std::fs;

use menshen_testkit::{Reply, Server};

use crate::hosts::{NAME, Trial, fails, gives, refused};

const LOOPBACK: &str = "network:host(host=127.0.0.1)";

pub(super) fn each_decision_is_recorded(mut trial: Trial) {
    let [granted, other] = [(); 2].map(|()| Server::start(|_| Reply::ok("served")));
    let grant = format!("network:host(host=127.0.0.1, port={})", granted.port());
    let (yes, no) = (granted.url("/page"), other.url("/page"));
    let attempts = [
        gives(format!("get('{yes}?query')"), "served"),
        refused(format!("get('{no}')"), ""),
        gives("ctx.storage.set('key', 'value')", ""),
        refused("read('a.txt')", ""),
    ];
    trial.probe(&[&grant, "storage:kv"], &attempts);

    let fields = ["plugin", "decision", "outcome", "target"];
    let line = |record: &serde_json::Value| fields.map(|it| record[it].as_str().unwrap()).join(" ");
    let expected = [
        format!("{NAME} allowed ok GET {yes}"),
        format!("{NAME} denied refused GET {no}"),
        format!("{NAME} allowed ok key"),
        format!("{NAME} denied refused a.txt"),
    ];
    assert_eq!(Vec::from_iter(trial.audit().iter().map(line)), expected);
}

pub(super) fn a_high_use_that_cannot_be_recorded_is_refused(mut trial: Trial) {
    let server = Server::start(|_| Reply::ok("served"));
    let get = format!("get('{}')", server.url("/"));
    let obstacle = trial.write("state/audit", "a file where the log's folder should be");

    let kinds = &["denied", "unavailable", "failed"];
    trial.probe(&[LOOPBACK], &[fails(&get, kinds, "audit log")]);
    assert!(server.received().is_empty());

    fs::remove_file(obstacle).unwrap();
    trial.expect(&[gives(get, "served")]);
}
