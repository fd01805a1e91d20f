//! However the agent ends, it shuts down in order and leaves the terminal usable.

use rustix::process::Signal;

use super::{Desk, IDLE, assert_shows, bash, control};
use crate::support::Menshen;

fn noting_shutdown() -> Menshen {
    let menshen = Menshen::new();
    menshen.configure("[[hooks.session_shutdown]]\ncommand = 'touch shut-down'");
    menshen
}

#[test]
fn each_way_to_quit_restores_the_terminal_and_says_how_to_continue() {
    for keys in ["/quit\r".to_owned(), control('d'), control('c').repeat(2)] {
        let desk = Desk::new(noting_shutdown(), []);
        let mut pty = desk.open(&["hello"]);
        pty.finish_with("● done");
        assert!(!pty.is_restored());
        pty.press(&keys);

        assert_eq!(pty.exit_code(), Some(0), "{keys:?}");
        assert!(pty.is_restored() && desk.has_file("shut-down"), "{keys:?}");
        let shown = pty.look(|display| display.text());
        assert!(
            !shown.contains("──"),
            "the live area is still there:\n{shown}"
        );
        let (_, id) = shown.split_once("menshen agent --session").unwrap();
        desk.open(&["--session", id.trim()])
            .finish_with("❯ hello\n\n● done");
    }
}

#[test]
fn a_signal_during_a_tool_call_shuts_down_and_restores_the_terminal() {
    for (signal, code) in [(Signal::HUP, 129), (Signal::INT, 130), (Signal::TERM, 143)] {
        let desk = Desk::new(noting_shutdown(), [bash("sleep 600")]);
        let mut pty = desk.open(&[]);
        pty.enter("wait");
        pty.wait_for("bash sleep 600 ·");
        pty.signal(signal);

        assert_eq!(pty.exit_code(), Some(code));
        assert!(pty.is_restored() && desk.has_file("shut-down"));
        assert_shows(&pty.look(|display| display.text()), "✗ bash sleep 600");
    }
}

#[test]
fn ctrl_c_on_a_draft_clears_it_into_the_history_and_does_not_leave() {
    let desk = Desk::new(Menshen::new(), []);
    let pty = desk.open(&[]);
    pty.press("unsent");
    pty.wait_for("❯ unsent");
    pty.press(&control('c').repeat(2));
    assert_shows(&pty.wait_for("Press Ctrl+C again to leave"), IDLE);
    pty.enter(super::UP);
    assert_eq!(desk.prompt(0), "unsent");
}

#[test]
fn one_signal_is_enough_though_a_shutdown_hook_never_ends() {
    let menshen = Menshen::new();
    menshen.configure("[[hooks.session_shutdown]]\ncommand = 'sleep 600'\ntimeout = 600000");
    let desk = Desk::new(menshen, []);
    let mut pty = desk.open(&[]);
    pty.signal(Signal::TERM);
    assert_eq!(pty.exit_code(), Some(143));
    assert!(pty.is_restored());
}

#[test]
fn a_signal_is_heard_while_the_terminal_takes_no_output() {
    let desk = Desk::new(Menshen::new(), []);
    let mut pty = desk.open(&[]);
    pty.stop_output();
    pty.signal(Signal::TERM);
    assert_eq!(pty.exit_code(), Some(143));
}
