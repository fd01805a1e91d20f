//! What is shown or recorded is what happens.

use std::fs;

use menshen_testkit::Run;
use serde_json::Value;

use crate::hosts::{Cell, Host, Loading, NAME, Trial, for_each, gives, refused, script};

#[test]
fn the_install_review_withholds_nothing_that_a_host_will_honour() {
    for_each(Host::OF_TOOLS, |host| {
        let mut trial = Trial::new(Cell(host, Loading::Package));
        trial.write("a.txt", "alpha");
        let attempts = [gives("tool('read', { path: 'a.txt' })", "alpha")];
        trial.stage(&["tool:call(name=read)"], script(&attempts));

        let review = trial.manage(&["inspect", "../package", "--json"]).json();
        assert_eq!(
            review["permissions"][0]["capability"],
            "tool:call(name=read)"
        );
        assert_eq!(review["permissions"][0]["withheld"], Value::Null);
        let shown = [
            trial.install("--yes"),
            trial.manage(&["list"]),
            trial.expect(&attempts),
        ];
        for run in shown {
            run.success().never_says("ithheld");
        }
    });
}

#[test]
fn the_install_review_does_not_call_withheld_what_only_the_agent_honours() {
    let mut trial = Trial::new(Cell(Host::Agent, Loading::Package));
    let attempts = [gives("ctx.context.set('a note')", "null")];
    trial.stage(&["context:set"], script(&attempts));
    let review = trial.manage(&["inspect", "../package", "--json"]).json();
    let remark = review["permissions"][0]["withheld"].as_str();
    assert!(remark.is_none_or(|it| it.contains("agent")), "{review}");
    trial.install("--yes").success();
    trial.expect(&attempts);
}

/// Runs a script with no grants from a file of this name, in the trial's home.
fn run_as(trial: &Trial, name: &str, code: &str) -> Run {
    let file = trial.write(format!("{name}.js"), code);
    Run::of(trial.menshen(&["call", "probe", "--plugin"]).arg(file))
}

fn with_a_package_on_record() -> Trial {
    let mut trial = Trial::new(Cell(Host::Call, Loading::Package));
    trial.probe(&[], &[refused("read('by-the-package')", "")]);
    trial
}

#[test]
fn a_plugin_with_a_very_long_name_is_recorded_and_spoils_no_others_records() {
    let trial = with_a_package_on_record();
    let names = [245, 246, 247, 250, 252].map(|length| "n".repeat(length));
    for name in &names {
        run_as(&trial, name, &script(&[refused("read('a.txt')", "")])).success();
    }
    let plugins = Vec::from_iter(trial.audit().into_iter().map(|it| it["plugin"].clone()));
    assert_eq!(plugins[0], NAME);
    assert_eq!(plugins[1..], names);
}

#[test]
fn a_file_named_after_a_package_cannot_push_out_the_packages_records() {
    let trial = with_a_package_on_record();
    let refusal = "(_, i) => { try { read(`${i}`.padEnd(4000, '/'.padEnd(200, 'x'))); } catch {} }";
    let flood = gives(
        format!("Array.from({{ length: 700 }}, {refusal}).length"),
        "",
    );
    run_as(&trial, NAME, &script(&[flood])).success();

    let records = trial.audit();
    assert!(
        (2..700).contains(&records.len()),
        "the log did not rotate twice"
    );
    assert_eq!(records[0]["target"], "by-the-package");
    let suggested = Run::of(&mut trial.menshen(&["suggest", NAME]));
    suggested.prints("path=by-the-package").never_says("xxx");
}

#[test]
fn a_file_named_after_a_package_does_not_get_its_store() {
    let mut trial = Trial::new(Cell(Host::Call, Loading::Package));
    let attempts = [gives("ctx.storage.set('key', 'private')", "null")];
    trial.probe(&["storage:kv"], &attempts);
    trial.loading = Loading::PluginFlag;
    trial.probe(&["storage:kv"], &[gives("ctx.storage.keys()", "[]")]);
    let store = trial.path(format!("state/packages/data/{NAME}/store.json"));
    assert!(fs::read_to_string(store).unwrap().contains("private"));
}
