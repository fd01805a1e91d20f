//! A plugin that was stopped gets its later events.

use menshen_testkit::{Reply, Server};

use crate::hosts::{Cell, Host, Loading, Trial, for_each, gives, script};

#[test]
fn events_arrive_after_a_call_has_timed_out_while_waiting_for_http() {
    let waits = [
        "get(url)",
        "(() => { for (;;) try { get(url); } catch {} })()",
    ];
    let cases = Host::OF_TOOLS.map(|host| waits.map(|wait| (host, wait)));
    for_each(cases.concat(), |(host, wait)| {
        let server = Server::start(|_| Reply::ok("never whole").then_stall());
        let mut trial = Trial::new(Cell(host, Loading::OwnConfig));
        trial.timeout_ms = Some(2000);
        let code = format!(
            "{}const url = '{}';
            menshen.on('tool_execution_end', () => console.log(`handled ${{ctx.storage.keys()}}.`));",
            script(&[gives(wait, "")]),
            server.url("/")
        );
        let grants = ["network:host=127.0.0.1", "events:subscribe", "storage:kv"];
        trial.load(&grants, code).run().reports("info: handled .");
        assert!(!server.received().is_empty());
    });
}

#[test]
fn events_arrive_after_a_handler_has_timed_out_in_a_script_that_is_slow_to_start() {
    let code = "for (const end = Date.now() + 2300; Date.now() < end;);
        menshen.on('session_start', () => { for (;;); });
        menshen.on('input', () => console.log('handled'));";
    let mut trial = Trial::new(Cell(Host::Agent, Loading::OwnConfig));
    let run = trial.load(&["events:subscribe"], code).call("ls", "{}");
    run.success()
        .reports("was stopped")
        .reports("info: handled");
}
