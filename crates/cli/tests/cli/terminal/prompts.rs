//! The questions that the other commands ask on the terminal.

use std::path::PathBuf;

use serde_json::json;

use super::pty::Pty;
use crate::support::{BINARY, Menshen};

const GRANT: &str = "fs:write(path=out, allow_delete)";
const CHOICES: &str = "[N]o:";

/// Runs a shell line in which `menshen` is the binary and `$1` deletes both of the returned files.
fn delete_two(menshen: &Menshen, line: &str) -> (Pty, [PathBuf; 2]) {
    let paths = ["out/a", "out/b"];
    let steps = json!(paths.map(|path| json!({"import": "invoke", "args": ["fs.delete", [path]]})));
    let mut shell = (**menshen).command("sh");
    shell.args([
        "-c",
        &line.replace("menshen", "\"$0\""),
        BINARY,
        &steps.to_string(),
    ]);
    let files = paths.map(|path| menshen.write(path, ""));
    (Pty::spawn(shell), files)
}

#[test]
fn only_what_is_typed_on_the_terminal_after_the_question_answers_it() {
    let menshen = Menshen::with_package(&[GRANT]);
    let line = "echo ready; read -r go; echo always | menshen call run \"$1\"";
    let (mut pty, [first, second]) = delete_two(&menshen, line);
    pty.wait_for("ready");
    pty.press("go\ralways\r");
    assert!(
        pty.wait_for(CHOICES)
            .contains("com.example.probe asks to delete out/a")
    );
    pty.enter("what?");
    pty.wait_until("the choices again", |display| {
        display.text().matches(CHOICES).count() == 2
    });
    pty.enter(" Once ");
    pty.wait_until("the next question", |display| {
        display.text().matches(CHOICES).count() == 3
    });
    pty.enter("");
    assert_eq!(pty.exit_code(), Some(0));
    assert!(!first.exists() && second.exists());
}

#[test]
fn always_on_the_terminal_holds_for_later_runs_without_one() {
    let menshen = Menshen::with_package(&[GRANT]);
    let (mut pty, files) = delete_two(&menshen, "menshen call run \"$1\"");
    pty.wait_for(CHOICES);
    pty.enter("a");
    pty.wait_for("only fs.delete for out/b.");
    pty.enter("o");
    assert_eq!(pty.exit_code(), Some(0));
    assert!(!files.iter().any(|file| file.exists()));

    for (path, is_allowed) in [("out/a", true), ("out/b", false)] {
        menshen.write(path, "");
        let answer = menshen.invoke("fs.delete", json!([path]));
        assert_eq!(answer.is_null(), is_allowed, "{answer}");
    }
    let listed = menshen.run(&["plugin", "list"]);
    listed.prints("always allowed: fs.delete for out/a");
}

#[test]
fn an_interrupt_at_the_question_ends_the_call_and_allows_nothing() {
    let menshen = Menshen::with_package(&[GRANT]);
    let (mut pty, files) = delete_two(&menshen, "exec menshen call run \"$1\"");
    pty.wait_for(CHOICES);
    pty.press("\x03");
    assert_eq!(pty.exit_code(), Some(130));
    assert!(files.iter().all(|file| file.exists()));
}

#[test]
fn a_background_job_or_one_whose_errors_are_captured_is_refused_without_a_question() {
    let menshen = Menshen::with_package(&[GRANT]);
    for line in [
        "set -m; menshen call run \"$1\" & wait",
        "menshen call run \"$1\" 2>log",
    ] {
        let (mut pty, files) = delete_two(&menshen, line);
        assert_eq!(pty.exit_code(), Some(0));
        assert!(!pty.wait_for("denied").contains(CHOICES));
        assert!(files.iter().all(|file| file.exists()));
    }
}

#[test]
fn an_upgrade_that_grows_is_applied_only_after_a_yes_on_the_terminal() {
    let menshen = Menshen::with_package(&["fs:read"]);
    menshen.write(
        "p/manifest.json",
        menshen
            .read("p/manifest.json")
            .replace("fs:read", "network:any"),
    );
    for (answer, code, grant) in [("", 1, "fs:read"), ("y", 0, "network:any")] {
        let mut pty = Pty::spawn(menshen.command(&["plugin", "install", "p"]));
        assert!(
            pty.wait_for("new permissions? [y/N]")
                .contains("added     network:any")
        );
        pty.enter(answer);
        assert_eq!(pty.exit_code(), Some(code));
        menshen.run(&["plugin", "list"]).prints(grant);
    }
}

#[test]
fn a_yes_typed_before_the_question_neither_trusts_a_project_nor_installs() {
    let menshen = Menshen::with_package(&[]);
    menshen.write(".menshen/config.toml", "model = 'any'");
    for (command, refusal) in [
        ("check", "which you have not trusted"),
        ("plugin install p", "nothing was installed"),
    ] {
        let line = format!("echo ready; read -r go; menshen {command}");
        let (pty, _) = delete_two(&menshen, &line);
        pty.wait_for("ready");
        pty.press("go\ry\r");
        pty.wait_for("[y/N]");
        pty.enter("n");
        pty.wait_until(refusal, |display| {
            display
                .text()
                .replace(['\n', ' '], "")
                .contains(&refusal.replace(' ', ""))
        });
    }
}
