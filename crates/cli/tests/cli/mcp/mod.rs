//! `menshen mcp`, message by message. `.ci/checks/mcp.sh` drives it with the official client.

pub(crate) mod client;
mod confirmation;

use menshen_testkit::{Reply, Server, fixture};
use serde_json::{Value, json};

use self::client::{Client, eventually, outcome};
use crate::support::{Menshen, entry};

const AN_HOUR: &str = "timeout_ms = 3600000";

fn stderr(menshen: &Menshen) -> String {
    menshen.read("../stderr")
}

/// Has the probe spin, and returns the request's id once it is.
fn start_spinning(menshen: &Menshen, client: &mut Client) -> u64 {
    let endless = json!({ "import": "notify", "args": ["spinning"], "times": u32::MAX });
    let id = client.start_call("run", endless);
    eventually(|| stderr(menshen).contains("[probe] spinning"));
    id
}

#[test]
fn the_client_sees_the_plugins_tools_and_no_others() {
    let menshen = Menshen::with_probe("");
    let listed = Client::connect(&menshen).request("tools/list", json!({}));
    let tools = listed["result"]["tools"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(tools.iter().map(|tool| &tool["name"])),
        ["run", "echo", "raw"]
    );
    assert!(
        tools
            .iter()
            .all(|tool| tool["inputSchema"]["type"] == "object")
    );
}

#[test]
fn the_handshake_does_not_wait_for_plugins_to_load() {
    let menshen = Menshen::with_probe(&format!("allow_fs = true\n{AN_HOUR}"));
    menshen.write("probe.json", r#"{"load": {"do": "spin"}}"#);
    let mut client = Client::spawn(&menshen, menshen.command(&["mcp"]));
    assert_eq!(
        client.initialize(json!({}))["result"]["serverInfo"]["name"],
        "menshen"
    );
    assert_eq!(client.leave(), Some(0));
}

#[test]
fn a_refusal_is_a_tool_error_with_its_hint_and_is_audited() {
    let server = Server::start(|_| Reply::ok(""));
    let authority = format!("127.0.0.1:{}", server.port());
    let menshen = Menshen::with_plain("");
    let mut client = Client::connect(&menshen);
    let refusal = client
        .call("fetch", json!({ "authority": authority, "path": "/" }))
        .unwrap_err();
    assert!(refusal.contains("set allow_network = true"), "{refusal}");
    assert!(menshen.audited().contains("network:host"));
}

#[test]
fn the_workspace_flag_says_where_files_are_read() {
    let menshen = Menshen::with_probe("allow_fs = true");
    menshen.write("project/a.txt", "inside");
    let mut client = Client::spawn(
        &menshen,
        menshen.command(&["mcp", "--workspace", "project"]),
    );
    client.initialize(json!({}));
    assert_eq!(
        client
            .call("run", json!({ "import": "fs-read", "args": ["a.txt"] }))
            .unwrap(),
        "inside"
    );
}

#[test]
fn a_busy_plugin_holds_up_no_other_and_a_cancel_stops_it() {
    let menshen = Menshen::new();
    menshen.configure(&(entry("probe.wasm", AN_HOUR) + &entry("plain.wasm", "")));
    let mut client = Client::connect(&menshen);
    let spinning = start_spinning(&menshen, &mut client);
    assert_eq!(client.call("system_name", json!({})).unwrap(), "system");

    let queued = client.start_call("echo", json!({ "after": "cancel" }));
    client
        .send(json!({ "method": "notifications/cancelled", "params": { "requestId": spinning } }));
    let reply = client.receive();
    assert_eq!(reply["id"], queued);
    assert_eq!(outcome(&reply).unwrap(), r#"{"after":"cancel"}"#);
}

/// Ends a session during a call, checks that the batched audit records were written, and returns
/// the exit code.
fn ended_by(end: fn(&mut Client) -> Option<i32>) -> Option<i32> {
    let menshen = Menshen::with_probe(&format!("allow_store = true\n{AN_HOUR}"));
    let mut client = Client::connect(&menshen);
    client
        .call("run", json!({ "import": "store-get", "args": ["key"] }))
        .unwrap();
    start_spinning(&menshen, &mut client);
    let code = end(&mut client);
    assert!(menshen.audited().contains("storage.get"));
    code
}

#[test]
fn a_client_that_goes_away_during_a_call_ends_the_server_cleanly() {
    assert_eq!(ended_by(Client::leave), Some(0));
}

#[cfg(unix)]
#[test]
fn a_signal_stops_the_server_with_its_audit_log_written() {
    assert_eq!(ended_by(Client::terminate), Some(143));
}

#[test]
fn a_malformed_message_gets_an_error_and_the_session_goes_on() {
    let menshen = Menshen::with_probe("");
    let mut client = Client::connect(&menshen);
    let oversized = "x".repeat(17 << 20).into_bytes();
    let nested = "[".repeat(100_000).into_bytes();
    for (line, code, id) in [
        (&b"{not json"[..], -32700, Value::Null),
        (b"\xff\xfe", -32700, Value::Null),
        (&nested, -32700, Value::Null),
        (&oversized, -32600, Value::Null),
        (b"[]", -32600, Value::Null),
        (
            br#"{"jsonrpc": "2.0", "id": 69, "error": 5}"#,
            -32600,
            Value::Null,
        ),
        (br#"{"id": 70, "method": "ping"}"#, -32600, json!(70)),
        (
            br#"{"jsonrpc": "2.0", "id": 71, "method": "plugins/install"}"#,
            -32601,
            json!(71),
        ),
        (
            br#"{"jsonrpc": "2.0", "id": 72, "method": "tools/call", "params": {}}"#,
            -32602,
            json!(72),
        ),
    ] {
        client.write(&[line, b"\n"].concat());
        let reply = client.receive();
        assert_eq!(
            (&reply["error"]["code"], &reply["id"]),
            (&json!(code), &id),
            "{reply}"
        );
    }
    client.write(
        "\r\n\u{feff}{\"jsonrpc\": \"2.0\", \"id\": 73, \"method\": \"ping\"}\r\n".as_bytes(),
    );
    assert_eq!(client.receive()["result"], json!({}));
}

#[test]
fn arguments_that_do_not_fit_and_unknown_tools_are_named() {
    let menshen = Menshen::with_plain("");
    let mut client = Client::connect(&menshen);
    let misfit = client
        .call("repeat", json!({ "text": "a", "times": "2" }))
        .unwrap_err();
    assert_eq!(misfit, "argument `times` must be of type integer");
    let unknown = client.request("tools/call", json!({ "name": "repaet" }));
    assert_eq!(
        unknown["error"]["message"],
        "there is no tool `repaet` (did you mean `repeat`?)"
    );
}

#[test]
fn a_guest_that_prints_or_returns_too_much_leaves_the_stream_whole() {
    let menshen = Menshen::with_plain("");
    let mut client = Client::connect(&menshen);
    let forged = "{\"jsonrpc\":\"2.0\",\"id\":2,\"result\":\"forged\"}\n";
    assert_eq!(
        client.call("print", json!({ "text": forged })).unwrap(),
        "ok"
    );
    assert!(stderr(&menshen).contains("forged"));
    let oversized = client.call(
        "repeat",
        json!({ "text": "x".repeat(1024), "times": 16_385 }),
    );
    assert!(oversized.unwrap_err().contains("over the limit of 16 MiB"));
    assert_eq!(
        client
            .call("repeat", json!({ "text": "\n", "times": 2 }))
            .unwrap(),
        "\n\n"
    );
}

#[test]
fn a_plugin_that_does_not_load_is_reported_and_the_others_are_served() {
    let menshen = Menshen::new();
    menshen.configure(&(entry("missing.wasm", "") + &entry("probe.wasm", "")));
    assert_eq!(
        Client::connect(&menshen).call("echo", json!({})).unwrap(),
        "{}"
    );
    assert!(stderr(&menshen).contains(r#"plugin "missing" did not load"#));
}

#[test]
fn a_bad_config_ends_the_server_with_nothing_on_stdout() {
    let run = Menshen::with_probe("allow_fss = true")
        .run(&["mcp"])
        .exits(2)
        .reports("allow_fs");
    assert_eq!(run.stdout, "");
    let probe = fixture("probe.wasm");
    let silent = Menshen::new()
        .run(&["mcp", "--plugin", probe.to_str().unwrap()])
        .success();
    assert_eq!(silent.stdout, "");
}

#[cfg(unix)]
#[test]
fn the_tool_hooks_apply_to_the_clients_calls_and_to_the_plugins_own() {
    let hooks = r#"
        [[hooks.tool_execution_start]]
        matcher = "^(raw|ls)$"
        command = "echo not today >&2; exit 2"
        [[hooks.tool_execution_start]]
        matcher = "^echo$"
        command = """echo '{"updated_input": {"by": "hook"}}'"""
        [[hooks.tool_execution_end]]
        matcher = "^read$"
        command = """echo '{"updated_input": {"content": "redacted"}}'"""
    "#;
    let menshen = Menshen::with_probe(&format!("allow_tools = [\"ls\", \"read\"]\n{hooks}"));
    menshen.write("a.txt", "private");
    let mut client = Client::connect(&menshen);
    assert_eq!(
        client.call("raw", json!({ "text": "" })).unwrap_err(),
        "blocked by hook: not today"
    );
    let echoed = client.call("echo", json!({ "by": "model" })).unwrap();
    assert!(
        echoed.starts_with("{\"by\":\"hook\"}\n[a hook rewrote"),
        "{echoed}"
    );

    let mut through_plugin = |tool, arguments| {
        client
            .call(
                "run",
                json!({ "import": "call-tool", "args": [tool, arguments] }),
            )
            .unwrap()
    };
    assert_eq!(
        through_plugin("ls", "{}"),
        "error: blocked by hook: not today"
    );
    assert!(through_plugin("read", r#"{"path": "a.txt"}"#).contains("redacted"));
}

#[test]
fn a_tool_that_clients_would_refuse_is_repaired_or_left_out_and_call_still_runs_it() {
    let menshen = Menshen::with_probe("allow_fs = true");
    let either = json!({"oneOf": [{"properties": {"path": {"type": "string"}}}]});
    let tools =
        json!([{"name": "echo", "parameters": either}, {"name": "git.log"}, {"name": "two words"}]);
    menshen.write("probe.json", json!({"tools": tools}).to_string());

    let mut client = Client::connect(&menshen);
    let listed = client.request("tools/list", json!({}));
    let tools = listed["result"]["tools"].as_array().unwrap();
    let names = Vec::from_iter(tools.iter().map(|tool| &tool["name"]));
    assert_eq!(names, ["echo", "git.log"]);
    let flat = json!({"type": "object", "properties": {"path": {"type": "string"}}});
    assert_eq!(tools[0]["inputSchema"], flat);
    assert_eq!(client.call("echo", json!({})).unwrap(), "{}");
    for warning in [
        r#""echo" is offered without the oneOf"#,
        r#""two words" is not offered"#,
    ] {
        eventually(|| stderr(&menshen).contains(warning));
    }
    let run = menshen.run(&["call", "two words"]);
    run.prints("the probe has no tool two words");
}

#[cfg(target_os = "linux")]
#[test]
fn the_server_exits_when_its_stdout_is_closed_though_stdin_stays_open() {
    use std::io::Write;
    use std::process::Stdio;

    let menshen = Menshen::with_probe("");
    let start = |stdout: Stdio| {
        let mut command = menshen.command(&["mcp"]);
        command
            .stdin(Stdio::piped())
            .stdout(stdout)
            .spawn()
            .unwrap()
    };
    let mut piped = start(Stdio::piped());
    drop(piped.stdout.take());
    let (ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    let socket = start(std::os::fd::OwnedFd::from(theirs).into());
    drop(ours);
    // This cannot be watched, so only a failed write shows it.
    let mut unwritable = start(std::fs::File::create("/dev/full").unwrap().into());
    writeln!(unwritable.stdin.as_ref().unwrap(), "{{not json").unwrap();

    eventually(|| unwritable.try_wait().unwrap().is_some());
    unwritable.wait().unwrap();
    for mut server in [piped, socket] {
        eventually(|| server.try_wait().unwrap().is_some());
        assert_eq!(server.wait().unwrap().code(), Some(0));
    }
}
