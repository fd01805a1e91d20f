//! Plugins as the first release shipped them, which are never rebuilt.

use menshen_testkit::{Reply, Server};
use serde_json::json;

use crate::support::{Menshen, entry};

fn with(file: &str, keys: &str) -> Menshen {
    let menshen = Menshen::new();
    menshen.configure(&entry(&format!("released/{file}"), keys));
    menshen.write("a.md", "# One\n\n[gone](b.md)\n");
    menshen
}

#[test]
fn its_components_and_scripts_still_read_files() {
    for (file, keys, tool, arguments, result) in [
        (
            "outline.wasm",
            "allow_fs = true",
            "outline",
            json!({"path": "a.md"}),
            "1  # One\n",
        ),
        (
            "links.js",
            "allow_fs = true",
            "broken_links",
            json!({}),
            "a.md:3: b.md: no such file\n",
        ),
        (
            "indexer.wasm",
            "allow_tools = ['find', 'read']",
            "index",
            json!({}),
            "a.md: One\n",
        ),
    ] {
        assert_eq!(
            with(file, keys).call_with(tool, arguments).success().stdout,
            result
        );
    }
}

#[test]
fn its_components_still_understand_a_refusal() {
    with("outline.wasm", "")
        .call_with("outline", json!({"path": "a.md"}))
        .exits(1)
        .prints("filesystem access denied (set allow_fs = true");
}

#[test]
fn its_components_still_reach_a_granted_host() {
    let server = Server::start(|_| Reply::ok("from the server"));
    let menshen = with("probe.wasm", "grants = ['network:host=127.0.0.1']");
    let body = menshen.import("http-get", json!([server.url("/")]));
    assert_eq!(body, "from the server");
}

#[test]
fn its_components_still_keep_data_and_run_commands() {
    let menshen = with("memory.wasm", "allow_store = true\nallow_context = true");
    let fact = json!({"topic": "shell", "fact": "fish"});
    menshen.call_with("remember", fact).success();
    assert_eq!(menshen.run(&["command", "memory"]).stdout, "shell: fish\n");
}

#[test]
fn its_components_still_get_events() {
    let response = json!({"content": "", "is_error": true});
    let arguments = json!({"tool_input": {"command": "make"}, "tool_response": response});
    let payload = json!({"tool_name": "bash", "arguments": arguments}).to_string();
    with("autofix.wasm", "events = ['tool_execution_end']")
        .run(&["event", "tool_execution_end", &payload])
        .success()
        .reports("[autofix]")
        .reports("allow_send_message");
}
