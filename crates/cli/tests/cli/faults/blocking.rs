//! Nothing blocks where no deadline or signal reaches.

use std::fs::File;
use std::sync::Arc;
use std::{io, thread};

use rustix::process::Signal;
use signal_hook::flag::register_conditional_default;

use crate::hosts::{Attempt, Cell, Checkpoint, Host, Loading, Trial, for_each, gives, script};

fn trial(host: Host) -> Trial {
    Trial::new(Cell(host, Loading::PluginFlag))
}

/// More than a pipe and the host's own queue hold, within the limit on lines.
fn flood() -> Attempt {
    let lines = "Array.from({ length: 300 }, () => console.log('x'.repeat(8000)))";
    gives(format!("{lines}.length"), "300")
}

#[test]
fn a_held_audit_lock_is_waited_for_once_and_the_records_are_still_written() {
    for_each(Host::ALL, |host| {
        let mut trial = trial(host);
        let lock = File::open(trial.write("state/audit/lock", "")).unwrap();
        lock.lock().unwrap();
        // A refusal is written at once, so a wait for each of these would outlast the call.
        let refusal =
            "(_, i) => { try { read(`${i}.txt`); } catch (error) { return error.kind; } }";
        let attempts = [
            gives(
                format!("Array.from({{ length: 200 }}, {refusal})[199]"),
                "denied",
            ),
            gives("ctx.storage.keys()", "[]"),
        ];
        let run = trial.probe(&["storage:kv"], &attempts);
        assert_eq!(run.stderr.matches("audit log's lock").count(), 1, "{run}");
        assert_eq!(trial.audit().len(), 201);
    });
}

#[test]
fn a_host_finishes_its_work_when_nobody_reads_its_stderr() {
    for_each(Host::ALL, |host| {
        let mut trial = trial(host);
        trial.load(&[], script(&[flood()]));
        let (_unread, stderr) = io::pipe().unwrap();
        let run = trial.start("probe", "{}", stderr.into()).finish().success();
        run.prints(["REPORT", "java "][usize::from(trial.is_launcher())]);
    });
}

#[test]
fn the_lines_that_nobody_read_in_time_are_dropped_and_counted() {
    for_each(Host::ALL, |host| {
        let (mut trial, checkpoint) = (trial(host), Checkpoint::new());
        // The agent passes lines on from a task of its own, which gets its turn during the wait.
        let pause = gives("new Promise((wake) => setTimeout(wake, 2000))", "");
        let attempts = [flood(), pause, checkpoint.attempt()];
        trial.load(&[Checkpoint::GRANT], script(&attempts));
        let (late, stderr) = io::pipe().unwrap();
        let process = trial.start("probe", "{}", stderr.into());
        let reader = checkpoint.meanwhile(|| thread::spawn(|| io::read_to_string(late).unwrap()));
        process.finish().success();

        let stderr = reader.join().unwrap();
        let (before, _) = stderr.split_once(" lines dropped").unwrap();
        let dropped: usize = before.rsplit(' ').next().unwrap().parse().unwrap();
        let shown = stderr.matches("info: xxx").count();
        assert!(shown < 300 && shown + dropped >= 300, "{shown}, {dropped}");
    });
}

#[test]
fn a_signal_ends_a_host_whose_stderr_nobody_reads() {
    // A script's background job ignores SIGINT. Its children would too, unless it has a handler.
    register_conditional_default(Signal::INT.as_raw(), Arc::new(true.into())).unwrap();
    let cases = Host::ALL.map(|host| [(host, Signal::TERM), (host, Signal::INT)]);
    for_each(cases.concat(), |(host, signal)| {
        let (mut trial, checkpoint) = (trial(host), Checkpoint::new());
        let wait = gives("new Promise((wake) => setTimeout(wake, 3_600_000))", "");
        let attempts = [flood(), checkpoint.attempt(), wait];
        trial.load(&[Checkpoint::GRANT], script(&attempts));
        let (_unread, stderr) = io::pipe().unwrap();
        let process = trial.start("probe", "{}", stderr.into());
        checkpoint.meanwhile(|| process.signal(signal));
        let run = process.finish().never_says("java ");
        assert!(
            run.code.is_none_or(|code| code == 128 + signal.as_raw()),
            "{run}"
        );
    });
}

#[test]
fn a_fifo_in_place_of_a_file_that_the_run_does_not_need_holds_up_no_host() {
    let files = [
        "key",
        "workspace/.menshen/config.toml",
        "workspace/.menshen/settings.toml",
    ];
    let cases = [Host::Call, Host::Mcp, Host::Launcher].map(|host| files.map(|file| (host, file)));
    for_each(cases.concat(), |(host, file)| {
        let mut trial = trial(host);
        trial.own_config = "api_key_file = '~/key'".into();
        trial.write(".menshen/notes.txt", "");
        let mut mkfifo = std::process::Command::new("mkfifo");
        assert!(
            mkfifo
                .arg(trial.path("..").join(file))
                .status()
                .unwrap()
                .success()
        );
        trial.probe(&[], &[gives("6 * 7", "42")]);
    });
}
