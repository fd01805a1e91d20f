//! The audit log says what happened, also where a plugin is only told `{ok: false}`.

use std::net::TcpListener;

use menshen_testkit::{Reply, Server};

use super::*;

/// Each record as `operation target: outcome`.
fn records(game: &Game) -> Vec<String> {
    let describe = |line: &str| {
        let record: Value = line.parse().unwrap();
        let [operation, target, outcome] =
            ["operation", "target", "outcome"].map(|key| record[key].as_str().unwrap());
        format!("{operation} {target}: {outcome}")
    };
    let log = game.run(&["audit", "--json"]).success().stdout;
    let mut records = Vec::from_iter(log.lines().map(describe));
    records.sort();
    records.dedup();
    records
}

#[test]
fn a_refused_argument_is_audited_as_refused_with_its_option_and_never_its_value() {
    let steps = [
        "ctx.args.append('--accessToken=hunter2').ok",
        "ctx.args.append('--username').ok",
        "ctx.args.append('hunter2').ok",
        "ctx.args.append('-xhunter2').ok",
        "ctx.args.append('hunter2').ok",
        "ctx.args.appendJvm('-javaagent:hunter2.jar').ok",
        "ctx.args.appendJvm('-Xmx4G').ok",
        "ctx.args.removeKey('--width').ok",
    ];
    let game = Game::new();
    let script = format!("function beforeGameLaunch(ctx) {{ {} }}", said(&steps));
    assert_answers(
        &game.install(&["game:arguments"], &script).play(),
        json!([false, false, false, false, false, false, true, false]),
    );
    assert_eq!(
        records(&game),
        [
            "args.append --accessToken: refused",
            "args.append --username: refused",
            "args.append --xuid: refused",
            "args.appendJvm -Xmx: ok",
            "args.appendJvm -javaagent: refused",
            "args.removeKey --width: failed",
        ]
    );
    game.run(&["audit", "--json"]).never_says("hunter2");
}

#[test]
fn a_download_that_fails_is_audited_as_failed_with_its_url() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
    let server = Server::start(|request| match request.target.as_str() {
        "/missing" => Reply::status(404, ""),
        _ => Reply::ok("not what the digest is of"),
    });
    let urls = [
        format!("http://{}/closed", closed.unwrap()),
        server.url("/missing"),
        server.url("/damaged"),
    ];
    let sha1 = "0".repeat(40);
    let steps = urls
        .each_ref()
        .map(|url| format!("ctx.download.file('{url}', 'a', '{sha1}').ok"));
    let game = Game::new();
    game.install(
        &["download:file", LOOPBACK],
        &saying(&steps.each_ref().map(String::as_str)),
    );
    assert_answers(&game.approve(LOOPBACK).play(), json!([false, false, false]));

    let mut expected = Vec::from_iter(urls.map(|url| format!("download.file GET {url}: failed")));
    expected.sort();
    expected.push("download.file a: failed".to_owned());
    assert_eq!(records(&game), expected);
}

#[test]
fn other_failures_are_audited_with_their_targets() {
    let steps = [
        "ctx.events.on('game.crashed').ok",
        "ctx.tasks.cancel('7').ok",
        "ctx.instances.files('Gone')",
    ];
    let game = Game::new();
    let grants = ["events:subscribe", "tasks:cancel", "instances:read"];
    game.install(&grants, &saying(&steps)).play();
    assert_eq!(
        records(&game),
        [
            "events.on game.crashed: failed",
            "instances.files Gone: failed",
            "tasks.cancel 7: failed",
        ]
    );
}

#[test]
fn a_backup_that_a_signal_cuts_short_is_audited_as_cancelled_and_leaves_nothing() {
    use rustix::process::{Pid, Signal, kill_process};

    let game = Game::new();
    let region = fs::File::create(game.write("saves/Sky/region.mca", "")).unwrap();
    region.set_len(200 << 20).unwrap();
    game.install(
        &["events:subscribe", "saves:write"],
        &saying_at("game.exited", &["ctx.saves.backup('Sky')"]),
    );
    let mut wrapper = game.wrapper(&[]);
    let mut wrapper = wrapper.stdout(std::process::Stdio::null()).spawn().unwrap();
    wait_until("the backup begins", || game.has("backups/menshen/.partial"));
    kill_process(Pid::from_child(&wrapper), Signal::TERM).unwrap();
    assert!(wrapper.wait().unwrap().success());
    assert_eq!(
        records(&game),
        ["events.on game.exited: ok", "saves.backup Sky: cancelled"]
    );
    assert!(!game.has("backups/menshen/.partial"));
}
