//! Hanging, flooding or exhausting the host.

use menshen_testkit::{Reply, Server};

use crate::hosts::{Trial, fails, gives, script};

const LOOPBACK: &str = "network:host(host=127.0.0.1)";
const TIMEOUT_MS: u64 = 2000;

pub(super) fn an_endless_loop_is_stopped(mut trial: Trial) {
    trial.timeout_ms = Some(TIMEOUT_MS);
    let spin =
        "(() => { for (let i = 0; i < 1000; i++); console.log('a short loop ends'); for (;;); })()";
    let code = script(&[gives(spin, "")]);
    let run = trial.load(&[], code).run().reports("a short loop ends");
    let said = format!("{}{}", run.stdout, run.stderr);
    assert!(said.contains("was stopped"), "{run}");
    if trial.is_launcher() {
        run.success().prints("java ");
    }
}

pub(super) fn a_wait_in_a_host_call_ends(mut trial: Trial) {
    let server = Server::start(|request| match request.target.as_str() {
        "/stall" => Reply::ok("never whole").then_stall(),
        _ => Reply::ok("served"),
    });
    trial.timeout_ms = Some(TIMEOUT_MS);
    let attempts = [
        gives(format!("get('{}')", server.url("/")), "served"),
        fails(
            format!("get('{}')", server.url("/stall")),
            &["limit"],
            "deadline",
        ),
    ];
    trial.probe(&[LOOPBACK], &attempts);
}

pub(super) fn memory_sizes_and_rates_are_limited(mut trial: Trial) {
    const MIB: usize = 1 << 20;
    let server = Server::start(|request| {
        let length = request.target[1..].parse().unwrap();
        Reply::ok("x".repeat(length))
    });
    let get = |length: usize| format!("get('{}').body.length", server.url(&format!("/{length}")));
    let repeat = |times, code| format!("Array.from({{ length: {times} }}, () => {code}).length");
    let attempts = [
        gives("new ArrayBuffer(2 ** 20).byteLength", "1048576"),
        gives(get(MIB + 1), "1048577"),
        fails(get(32 * MIB + 1), &["limit"], "max_read_mb"),
        gives("ctx.storage.set('small', 'x'.repeat(512))", ""),
        fails("ctx.storage.set('big', 'x'.repeat(2048))", &["limit"], ""),
        gives(repeat(10, "ctx.ui.notify('knock')"), "10"),
        fails("ctx.ui.notify('knock')", &["limit"], ""),
    ];
    let mut grants = vec![LOOPBACK, "storage:kv(quota=1kb)"];
    grants.extend(trial.is_launcher().then_some("ui:notify"));
    let run = trial.probe(&grants, &attempts);
    assert_eq!(run.stderr.matches("] knock\n").count(), 10, "{run}");

    let greedy = script(&[gives("new ArrayBuffer(2 ** 28)", "")]);
    let run = trial.load(&[], greedy).run();
    let said = format!("{}{}", run.stdout, run.stderr);
    assert!(said.contains("ran out of memory"), "{run}");
}
