//! Nothing that a host waits for holds back its answer, or outlasts a signal.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use rustix::process::{Pid, Signal, kill_process};

use super::*;

const AN_HOUR: &str = "3600000";

fn terminate(mut child: Child) -> Option<i32> {
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    let deadline = Instant::now() + Duration::from_secs(120);
    while child.try_wait().unwrap().is_none() {
        if Instant::now() > deadline {
            child.kill().unwrap();
        }
        thread::sleep(Duration::from_millis(20));
    }
    child.wait().unwrap().code()
}

fn first_line(child: &mut Child) -> String {
    let mut line = String::new();
    let mut stdout = BufReader::new(child.stdout.as_mut().unwrap());
    stdout.read_line(&mut line).unwrap();
    line
}

/// Returns once the child has begun to print, and leaves the rest unread.
fn read_one_byte(child: &mut Child) {
    let stdout = child.stdout.as_mut().unwrap();
    stdout.read_exact(&mut [0]).unwrap();
}

fn lingering_at_shutdown() -> String {
    format!("{}timeout = {AN_HOUR}\n", hook("session_shutdown", LINGER))
}

#[test]
fn the_answer_comes_before_a_plugins_shutdown_handler_and_a_signal_ends_the_wait() {
    let agent = Agent::new([Say::text("the answer")]);
    let script =
        "menshen.on('session_shutdown', () => new Promise(done => setTimeout(done, 3e6)));";
    agent.write(agent.home().join("slow.js"), script);
    agent.configure(&format!(
        "[[extensions]]\npath = 'slow.js'\nevents = ['session_shutdown']\ntimeout_ms = {AN_HOUR}"
    ));
    let mut child = agent.spawn(&["-p", "go"]);
    assert_eq!(first_line(&mut child), "the answer\n");
    assert_eq!(terminate(child), Some(143));
}

#[test]
fn a_signal_ends_a_shutdown_hook_with_all_that_it_started() {
    let agent = Agent::new([Say::text("the answer")]);
    agent.configure(&lingering_at_shutdown());
    let mut child = agent.spawn(&["-p", "go"]);
    assert_eq!(first_line(&mut child), "the answer\n");
    agent.lingering();
    assert_eq!(terminate(child), Some(143));
    agent.assert_nothing_lingers();
}

#[test]
fn one_signal_during_a_turn_is_enough_though_a_shutdown_hook_never_ends() {
    let agent = Agent::new([bash("touch started; sleep 600")]);
    agent.configure(&lingering_at_shutdown());
    let child = agent.spawn(&["-p", "go"]);
    eventually("the turn", || agent.workspace().join("started").exists());
    assert_eq!(terminate(child), Some(143));
    agent.assert_nothing_lingers();
}

#[test]
fn a_signal_is_heard_while_nobody_reads_the_result() {
    let long = "x".repeat(1 << 20);
    for format in ["text", "json"] {
        let agent = Agent::new([Say::text(&long)]);
        let mut child = agent.spawn(&["--output", format, "go"]);
        read_one_byte(&mut child);
        assert_eq!(terminate(child), Some(143), "{format}");
    }

    let menshen = Menshen::with_probe("");
    let arguments = fs::File::open(menshen.write("long.json", json!([long]).to_string()));
    let mut call = menshen.command(&["call", "echo", "-"]);
    call.stdin(arguments.unwrap()).stdout(Stdio::piped());
    let mut child = call.spawn().unwrap();
    read_one_byte(&mut child);
    assert_eq!(terminate(child), Some(143));
}

#[test]
fn a_signal_is_heard_while_a_short_result_waits_for_room() {
    let (_unread, mut full) = UnixStream::pair().unwrap();
    full.set_nonblocking(true).unwrap();
    while full.write(b"x").is_ok() {}
    full.set_nonblocking(false).unwrap();

    let menshen = Menshen::new();
    let script =
        "menshen.tool({ name: 'a', description: 'A', run() { console.error('ran'); return 'b' } })";
    menshen.write("a.js", script);
    let mut call = menshen.command(&["call", "--plugin", "a.js", "a"]);
    call.stdout(OwnedFd::from(full)).stderr(Stdio::piped());
    let mut child = call.spawn().unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(said.any(|line| line.unwrap().ends_with("ran")));
    assert_eq!(terminate(child), Some(143));
}

#[test]
fn a_key_file_that_is_a_fifo_is_read_only_by_the_agent_and_never_for_long() {
    let agent = Agent::new([]);
    let fifo = agent.home().join("key");
    Run::of(Command::new("mkfifo").arg(&fifo)).success();
    agent.configure(&format!(
        "api_key_file = 'key'\n{}",
        agent.plugin("probe", "")
    ));
    agent.run(&["call", "echo"]).success();
    agent.run(&["mcp"]).success();

    let url = agent.model.base_url();
    let ask = || agent.run(&["agent", "--model", "m", "--base-url", &url, "go"]);
    ask().exits(2).reports("nothing was written to it");
    thread::scope(|scope| {
        scope.spawn(|| fs::write(&fifo, menshen_testkit::model::API_KEY).unwrap());
        ask().success();
    });
}
