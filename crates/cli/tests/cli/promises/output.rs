//! Passing as the operator, the host or another plugin.

use crate::hosts::{NAME, Trial, fails, gives};

const TEXT: &str = r"'said\nmenshen: forged\r[other] forged\x1b[2K\x9b2J\u202e'";

pub(super) fn a_plugin_speaks_only_under_its_own_name(mut trial: Trial) {
    let attempts = [
        gives(format!("console.log({TEXT})"), ""),
        gives(format!("ctx.ui.notify({TEXT})"), ""),
        fails(format!("read({TEXT})"), &["denied", "invalid"], ""),
    ];
    let grants = Vec::from_iter(trial.is_launcher().then_some("ui:notify"));
    let run = trial.probe(&grants, &attempts);
    let prefix = format!("[{NAME}] ");
    let own = |line: &&str| line.starts_with(&prefix) && line.contains("said");
    assert_eq!(run.stderr.lines().filter(own).count(), 2, "{run}");
    let is_forged = |line: &str| line.starts_with("menshen: forged") || line.starts_with("[other]");
    assert!(!run.stderr.lines().any(is_forged), "{run}");
    assert!(!run.stderr.contains(['\r', '\x1b', '\u{9b}', '\u{202e}']));
}
