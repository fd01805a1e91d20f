//! A plugin's calls of the built-in tools, and the tools that a host lists.

use serde_json::json;

use crate::hosts::{Cell, Host, Loading, Trial, for_each, gives, refused};
use crate::mcp::client::Client;
use crate::support::Menshen;

#[test]
fn a_tool_call_is_audited_with_its_target_and_how_it_really_ended() {
    for_each(Host::OF_TOOLS, |host| {
        let mut trial = Trial::new(Cell(host, Loading::PluginFlag));
        trial.write("a.txt", "alpha");
        let read = |path| format!("tool('read', {{ path: '{path}' }})");
        let attempts = [
            gives(read("./a.txt"), "alpha"),
            refused(read("none"), ""),
            refused(read("../outside"), "outside the workspace"),
        ];
        trial.probe(&["tool:call(name=read)"], &attempts);
        let records = trial.audit();
        let ends = records
            .iter()
            .map(|it| json!([it["target"], it["outcome"]]));
        let expected = json!([
            ["read a.txt", "ok"],
            ["read none", "failed"],
            ["read ../outside", "refused"]
        ]);
        assert_eq!(json!(Vec::from_iter(ends)), expected);
    });
}

#[test]
fn a_search_takes_no_huge_pattern_and_finds_nothing_off_limits_or_outside() {
    let mut trial = Trial::new(Cell(Host::Call, Loading::PluginFlag));
    trial.write("docs/a.txt", "needle");
    trial.write("state/private.txt", "needle");
    let outside = trial.write("../outside/b.txt", "needle");
    std::os::unix::fs::symlink(outside, trial.path("docs/link")).unwrap();
    let attempts = [
        refused(r"tool('grep', { pattern: '\\w'.repeat(1e5) })", "too long"),
        refused(r"tool('find', { pattern: '\\w'.repeat(1e5) })", "too long"),
        gives(
            "tool('grep', { pattern: '^needle$', all: true })",
            r#""docs/a.txt:1:needle""#,
        ),
        gives(
            "tool('find', { pattern: 'txt|link', all: true })",
            r#""docs/a.txt""#,
        ),
    ];
    trial.probe(&["tool:call(name=grep)", "tool:call(name=find)"], &attempts);
}

#[test]
fn the_question_shows_what_the_tool_will_act_on() {
    let padding = " ".repeat(2500);
    for (tool, arguments, shown) in [
        (
            "bash",
            format!(r#"{{"command": "true",{padding}"command": "touch ran"}}"#),
            r#"run bash "touch ran"."#,
        ),
        (
            "write",
            format!(r#"{{"content": "{padding}", "path": "ran"}}"#),
            r#"run write "ran" with"#,
        ),
    ] {
        let menshen = Menshen::with_package(&[&format!("tool:call(name={tool})")]);
        let mut client = Client::with_handshake(&menshen, json!({"elicitation": {}}));
        client.start_call(
            "run",
            json!({"import": "call-tool", "args": [tool, arguments]}),
        );
        let question = client.receive()["params"]["message"].take();
        assert!(question.as_str().unwrap().contains(shown), "{question}");
    }
}

#[test]
fn a_schema_with_one_of_at_the_top_is_listed_over_mcp_as_a_plain_object() {
    let menshen = Menshen::new();
    let script = "menshen.tool({ name: 'a.b', description: '', run: () => 'ran', parameters: \
                  { oneOf: [{ type: 'object', properties: { x: { type: 'string' } } }] } });";
    let path = json!(menshen.write("either.js", script));
    menshen.configure(&format!("[[extensions]]\npath = {path}"));
    let mut client = Client::connect(&menshen);
    let listed = client.request("tools/list", json!({}));
    let schema = &listed["result"]["tools"][0]["inputSchema"];
    assert_eq!(
        (&schema["type"], schema.get("oneOf")),
        (&json!("object"), None)
    );
    assert_eq!(client.call("a.b", json!({"x": ""})).unwrap(), "ran");
    menshen.run(&["call", "a.b"]).success().prints("ran");
}
