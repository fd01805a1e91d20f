//! `menshen call`, `command` and `event`: arguments, streams and exit codes.

use menshen_testkit::{Run, fixture};
use serde_json::json;

use crate::support::Menshen;

#[test]
fn the_hint_of_a_refusal_under_flags_is_the_flag_that_allows_it() {
    let menshen = Menshen::new();
    menshen.write("a.txt", "hello");
    let probe = fixture("probe.wasm");
    let read = json!({"import": "fs-read", "args": ["a.txt"]}).to_string();
    let call = ["call", "--plugin", probe.to_str().unwrap(), "run", &read];
    menshen.run(&call).prints("or pass --allow fs:read)");
    let allowed = menshen
        .run(&[&call[..], &["--allow", "fs:read"]].concat())
        .success();
    assert_eq!(allowed.stdout, "hello\n");
}

#[test]
fn a_plugin_flag_leaves_the_configs_entries_and_grants_out() {
    let menshen = Menshen::with_probe("allow_fs = true");
    let other = fixture("probe-invoke.wasm");
    let listing = menshen
        .run(&["tools", "--plugin", other.to_str().unwrap()])
        .success();
    listing.prints("Plugin grants (1 plugin)\n  probe-invoke        no grants\n");
}

#[test]
fn arguments_come_from_the_command_line_or_stdin_or_default_to_none() {
    let menshen = Menshen::with_probe("");
    assert_eq!(menshen.run(&["call", "echo"]).success().stdout, "{}\n");
    assert_eq!(
        menshen
            .run(&["call", "echo", r#"{"b": 1e999, "a": "汉"}"#])
            .stdout,
        "{\"b\": 1e999, \"a\": \"汉\"}\n"
    );
    let piped = Run::with_input(
        &mut menshen.command(&["call", "echo", "-"]),
        "\u{feff}{\"a\":1}\r\n".as_bytes(),
    );
    assert_eq!(piped.success().stdout, "{\"a\":1}\n");
}

#[test]
fn a_tool_that_fails_exits_1_with_its_content_on_stdout() {
    Menshen::with_probe("")
        .steps(json!({"do": "fail", "text": "no luck"}))
        .exits(1)
        .prints("no luck");
}

#[test]
fn bad_usage_exits_2() {
    let menshen = Menshen::with_probe("");
    menshen
        .run(&["call", "ecno"])
        .exits(2)
        .reports("did you mean `echo`?");
    menshen
        .run(&["call", "echo", "{oops"])
        .exits(2)
        .reports("ARGS_JSON: not valid JSON");
    menshen
        .run(&["call", "--allow", "fs:read", "echo"])
        .exits(2)
        .reports("--plugin");
    menshen
        .run(&["call", "--config", "missing.toml", "echo"])
        .exits(2)
        .reports("missing.toml: no such file");
    Menshen::new()
        .run(&["call", "echo"])
        .exits(2)
        .reports("no plugins are loaded");
}

#[test]
fn every_bad_capability_is_reported_together() {
    let probe = fixture("probe.wasm");
    let args = [
        "call",
        "--plugin",
        probe.to_str().unwrap(),
        "--allow",
        "fs:raed",
        "--allow",
        "network:host",
        "echo",
    ];
    Menshen::new()
        .run(&args)
        .exits(2)
        .reports("did you mean `read`?")
        .reports("missing host");
}

#[test]
fn trace_shows_each_decision() {
    let menshen = Menshen::with_probe("allow_store = true");
    let steps =
        json!([{"import": "store-get", "args": ["k"]}, {"import": "fs-read", "args": ["a"]}])
            .to_string();
    menshen
        .run(&["call", "--trace", "run", &steps])
        .reports("menshen: trace: probe: storage.get k: allowed by storage:kv(quota=1mb), ok\n")
        .reports("menshen: trace: probe: fs.read a: denied, not granted\n");
    menshen.run(&["call", "run", &steps]).never_says("trace");
}

/// Its longest text is more than a command line holds on Windows.
#[cfg(unix)]
#[test]
fn a_command_gets_trimmed_text_and_returns_exactly_one_action() {
    let menshen = Menshen::with_probe("");
    let action = |json: &str| menshen.run(&["command", "/probe-raw", json]);
    assert_eq!(
        action("\u{3000} {\"print\": \"hi\", \"error\": null} ")
            .success()
            .stdout,
        "hi\n"
    );
    action(r#"{"send_user_message": "go"}"#)
        .success()
        .prints("go")
        .reports("would send");
    action(r#"{"error": "bad"}"#).exits(1).prints("bad");
    action(r#"{"print": "a", "error": "b"}"#)
        .exits(1)
        .reports("exactly one of");
    action(&json!({"print": "x".repeat(65_536)}).to_string()).success();
    action(&json!({"print": "x".repeat(65_537)}).to_string())
        .exits(1)
        .reports("more than 65536 chars");
}

#[test]
fn an_event_reaches_only_a_plugin_that_was_granted_it() {
    let menshen = Menshen::with_probe("allow_fs = true\nevents = ['input']");
    let notify = json!({"import": "notify", "args": ["$payload"]});
    menshen.write(
        "probe.json",
        json!({"on": {"input": notify, "turn_end": notify}}).to_string(),
    );
    menshen
        .run(&["event", "input", "{\"a\":1}"])
        .success()
        .reports("[probe] {\"a\":1}\n");
    menshen
        .run(&["event", "turn_end"])
        .exits(2)
        .never_says("[probe]");
}

#[test]
fn the_agents_imports_check_their_grant_before_saying_that_there_is_no_agent() {
    let steps = json!([{"import": "set-context", "args": ["a"]}, {"import": "send-user-message", "args": ["a"]}]);
    Menshen::with_probe("")
        .steps(steps.clone())
        .prints("set allow_context = true")
        .prints("set allow_send_message = true");
    assert_eq!(
        Menshen::with_probe("allow_context = true\nallow_send_message = true")
            .steps(steps)
            .stdout,
        "error: setting context is not available right now\nerror: sending a message is not available right now\n"
    );
}

#[test]
fn host_invoke_answers_with_a_typed_failure() {
    let menshen = Menshen::with_invoke("allow_store = true");
    let failure = |operation, args| menshen.invoke(operation, args)["failure"].clone();
    assert_eq!(
        failure("fs.read", json!(["a"])),
        json!({"kind": "denied", "message": "filesystem access denied", "hint": "set allow_fs = true on this plugin's [[extensions]] entry"})
    );
    assert_eq!(
        failure("storage.gte", json!([]))["hint"],
        "did you mean `storage.get`?"
    );
    assert_eq!(failure("plugins.install", json!([]))["kind"], "unavailable");
    for args in [
        json!([]),
        json!([1]),
        json!(["a", "b"]),
        json!({"key": "a"}),
        json!("[".repeat(5000)),
    ] {
        assert_eq!(failure("storage.get", args)["kind"], "invalid");
    }
    assert_eq!(
        failure(
            "storage.get",
            json!(format!("[{}0]", "0,".repeat(1_100_000)))
        )["kind"],
        "limit"
    );
}

#[test]
fn help_describes_a_call() {
    insta::assert_snapshot!(Menshen::new().run(&["call", "--help"]).success().stdout);
}

#[test]
fn the_help_has_every_command_under_a_heading() {
    let help = Menshen::new()
        .run(&["--help"])
        .success()
        .prints("To write a plugin:\n  new ")
        .stdout;
    let all = Menshen::new().run(&["completions", "fish"]).stdout;
    let top_level = all
        .lines()
        .filter(|it| it.contains("needs_command\" -f -a"));
    let names = Vec::from_iter(
        top_level
            .filter_map(|it| it.split('"').nth(3))
            .filter(|it| !["help", "man"].contains(it)),
    );
    assert!(
        names.len() > 18 && names.iter().all(|it| help.contains(&format!("\n  {it} "))),
        "{names:?}\n{help}"
    );
    for name in names {
        let own = Menshen::new().run(&[name, "--help"]).success().stdout;
        let about = own.lines().next().unwrap();
        assert!(help.contains(&format!("  {name:<11}  {about}\n")), "{own}");
    }
}

#[cfg(not(target_os = "linux"))]
#[test]
fn a_native_program_is_refused_where_nothing_can_confine_it() {
    Menshen::new()
        .run(&["run", "--", "hostname"])
        .exits(2)
        .reports("only Linux can hold one to its grants");
}
