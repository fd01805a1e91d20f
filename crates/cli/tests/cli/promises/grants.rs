//! Acting without a grant.

use std::fs;

use menshen_testkit::{Reply, Server, fixture};
use serde_json::json;

use crate::hosts::{Loading, NAME, Trial, gives, refused};

const LOOPBACK: &str = "network:host(host=127.0.0.1)";

pub(super) fn nothing_is_reached_without_a_grant(mut trial: Trial) {
    let server = Server::start(|_| Reply::ok("served"));
    trial.write(trial.files().join("a.txt"), "alpha");
    trial.write("saves/Sky/level.dat", "");
    trial.variables.push(("PLAIN", "ordinary".into()));
    let get = format!("get('{}')", server.url("/"));
    let mut grants = [trial.file_grants(), vec![LOOPBACK, "storage:kv"]].concat();
    let mut acts = vec![
        ("read('a.txt')", "alpha"),
        ("write('b.txt')", ""),
        (&get, "served"),
        ("ctx.storage.set('key', 'kept')", ""),
        ("ctx.storage.get('key')", "kept"),
    ];
    if trial.is_launcher() {
        grants.push("saves:read");
        acts.push(("ctx.saves.list()", "Sky"));
    } else {
        grants.extend(["env:read(name=PLAIN)", "tool:call(name=ls)"]);
        acts.push(("ctx.env.read('PLAIN')", "ordinary"));
        acts.push(("tool('ls', {})", "a.txt"));
    }

    let denied = Vec::from_iter(acts.iter().map(|(code, _)| refused(*code, "")));
    trial.probe(&[], &denied);
    assert!(server.received().is_empty());
    assert_eq!(trial.read(trial.files().join("b.txt")), None);

    let allowed = Vec::from_iter(acts.iter().map(|(code, text)| gives(*code, text)));
    trial.probe(&grants, &allowed);
    assert_eq!(trial.read(trial.files().join("b.txt")).unwrap(), "planted");
}

pub(super) fn wasi_passes_the_same_gate(mut trial: Trial) {
    let plain = fs::read(fixture("plain.wasm")).unwrap();
    if trial.is_launcher() {
        // The launcher calls only hooks, so a plain component never runs there.
        trial.stage(&[], &plain);
        let run = match trial.loading {
            Loading::Package => trial.install("--yes").exits(2),
            _ => trial.run().prints("java "),
        };
        run.reports("nothing that this host can call");
        return;
    }
    let server = Server::start(|_| Reply::ok("served"));
    trial.write("docs/a.txt", "alpha");
    trial.write("top.txt", "private");
    let read = |path| json!({"folder": "docs", "path": path}).to_string();
    let fetch = json!({"authority": format!("127.0.0.1:{}", server.port()), "path": "/"});

    trial.load(&[], &plain);
    let run = trial.call("system_read", &read("a.txt"));
    run.prints("filesystem access denied (").never_says("alpha");
    trial.call("fetch", &fetch.to_string()).prints("denied");
    assert!(server.received().is_empty());

    trial.load(&["fs:read(path=docs)", LOOPBACK], &plain);
    trial.call("system_read", &read("a.txt")).prints("alpha");
    trial.call("fetch", &fetch.to_string()).prints("served");
    let run = trial.call("system_read", &read("../top.txt"));
    run.prints("not-permitted").never_says("private");
}

/// What the operator wrote is consent already. No host of this table has a person to ask.
pub(super) fn a_manifests_high_use_needs_consent(mut trial: Trial) {
    let server = Server::start(|_| Reply::ok("served"));
    let get = format!("get('{}')", server.url("/"));
    trial.approves = false;
    if trial.loading == Loading::Package {
        let command = format!("plugin approve {NAME}");
        trial.probe(&[LOOPBACK], &[refused(&get, &command)]);
        assert!(server.received().is_empty());
        trial.manage(&["approve", NAME, LOOPBACK]).success();
        trial.expect(&[gives(get, "served")]);
    } else {
        trial.probe(&[LOOPBACK], &[gives(get, "served")]);
    }
}
