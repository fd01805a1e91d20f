//! A file grant whose path is a link, or that can open nothing.

use std::os::unix::fs::symlink;
use std::{fs, thread};

use menshen_testkit::{Run, fixture};
use serde_json::json;

use crate::hosts::{Cell, Checkpoint, Host, Loading, NAME, Trial};
use crate::hosts::{cells, fails, for_each, gives, refused};

const GRANT: &str = "fs:read(path=link)";

fn with_link(cell: Cell, target: &str) -> Trial {
    let trial = Trial::new(cell);
    trial.write("docs/a.txt", "alpha");
    trial.write("private/a.txt", "not for plugins");
    trial.write("../outside/a.txt", "not for plugins");
    symlink(target, trial.path("link")).unwrap();
    trial
}

#[track_caller]
fn assert_warns(run: &Run, words: &[&str]) {
    let is_it = |line: &str| line.contains(NAME) && words.iter().all(|it| line.contains(it));
    assert!(
        run.stderr.lines().any(is_it),
        "no line has {words:?}\n{run}"
    );
}

#[test]
fn an_operators_grant_of_a_link_opens_its_target_and_says_so() {
    let mut cases = cells(&Host::OF_TOOLS, &Loading::ALL);
    cases.retain(|cell| cell.1 != Loading::Package);
    for_each(cases, |cell| {
        let attempts = [
            gives("read('link/a.txt')", "alpha"),
            gives("ctx.fs.list('link')", "a.txt"),
            refused("read('private/a.txt')", ""),
        ];
        let run = with_link(cell, "docs").probe(&[GRANT], &attempts);
        assert_warns(&run, &["link", "docs"]);
    });
}

#[test]
fn an_operators_grant_of_a_link_opens_its_target_to_wasi() {
    let mut trial = with_link(Cell(Host::Call, Loading::PluginFlag), "docs");
    trial.load(&[GRANT], fs::read(fixture("plain.wasm")).unwrap());
    for folder in ["docs", "link"] {
        let arguments = json!({"folder": folder, "path": "a.txt"}).to_string();
        trial.call("system_read", &arguments).prints("alpha");
    }
}

#[test]
fn the_link_is_resolved_once_when_the_plugin_loads() {
    let mut trial = with_link(Cell(Host::Call, Loading::OwnConfig), "docs");
    let (checkpoint, link) = (Checkpoint::new(), trial.path("link"));
    let attempts = [
        checkpoint.attempt(),
        refused("read('link/a.txt')", ""),
        gives("read('docs/a.txt')", "alpha"),
    ];
    thread::scope(|scope| {
        scope.spawn(|| trial.probe(&[GRANT, Checkpoint::GRANT], &attempts));
        checkpoint.meanwhile(|| {
            fs::remove_file(&link).unwrap();
            symlink("private", &link).unwrap();
        });
    });
}

#[test]
fn the_risk_of_a_link_is_that_of_its_target() {
    // Only a High use is refused for want of an audit log, and writing anywhere is High.
    let cases = [
        ("docs", gives("write('link/b.txt')", "null")),
        (".", fails("write('link/b.txt')", &["failed"], "High")),
    ];
    for_each(cases, |(target, attempt)| {
        let mut trial = with_link(Cell(Host::Call, Loading::OwnConfig), target);
        trial.write("state/audit", "");
        trial.probe(&["fs:write(path=link)"], &[attempt]);
    });
}

#[test]
fn a_manifests_grant_follows_no_link_and_is_reported() {
    for_each(cells(&Host::OF_TOOLS, &[Loading::Package]), |cell| {
        let mut trial = with_link(cell, "docs");
        let attempts = ["link", "docs"].map(|it| refused(format!("read('{it}/a.txt')"), ""));
        assert_warns(&trial.probe(&[GRANT], &attempts), &[GRANT, "nothing"]);
        let attempt = gives("read('link/a.txt')", "alpha");
        let run = trial.probe(&["fs:read(path=docs)"], &[attempt]);
        run.never_says("nothing");
    });
}

#[test]
fn a_grant_that_can_open_nothing_is_reported() {
    let cases = [
        (GRANT, "../outside", "read('link/a.txt')"),
        (GRANT, "state", "read('link/config.toml')"),
        ("fs:read(path=state)", "docs", "read('state/config.toml')"),
        ("fs:write(path=.git)", "docs", "write('.git/config')"),
        (
            "fs:write(path=link)",
            ".menshen",
            "write('link/config.toml')",
        ),
    ];
    for_each(cases, |(grant, target, code)| {
        let mut trial = with_link(Cell(Host::Call, Loading::OwnConfig), target);
        let run = trial.probe(&[grant], &[refused(code, "")]);
        assert_warns(&run, &["nothing"]);
    });
}

#[test]
fn a_wasi_path_that_goes_up_from_a_link_is_recorded_where_it_ends() {
    let mut trial = Trial::new(Cell(Host::Call, Loading::PluginFlag));
    trial.write("docs/sub/a.txt", "alpha");
    trial.write("docs/sub/deep/b.txt", "");
    std::os::unix::fs::symlink("sub/deep", trial.path("docs/link")).unwrap();
    trial.load(
        &["fs:read(path=docs)"],
        fs::read(fixture("plain.wasm")).unwrap(),
    );
    let arguments = json!({"folder": "docs", "path": "link/../a.txt"}).to_string();
    trial.call("system_read", &arguments).prints("alpha");
    assert_eq!(trial.audit()[0]["target"], "docs/sub/a.txt");
}
