//! Rich results and progress, in `call` and over MCP.

use menshen_testkit::fixture;
use serde_json::{Value, json};

use crate::mcp::client::Client;
use crate::support::Menshen;

const SCRIPT: &str = r#"
menshen.tool({
  name: "show", title: "Show", annotations: { readOnlyHint: true },
  outputSchema: { type: "object", properties: { width: { type: "integer" } }, required: ["width"] },
  run({ width = 1, content }, ctx) {
    [1, 1, 2].forEach((done) => ctx.progress(done, 2, `step\n${done}`));
    const data = Uint8Array.of(0, 128, 255, 65);
    content ??= [{ type: "text", text: "here" }, { type: "image", data, mimeType: "image/png" }];
    return menshen.result({ content, structuredContent: { width } });
  },
});
menshen.tool({ name: "plain", run: () => ({ content: [1] }) });
"#;

fn with_script(more: &str) -> Menshen {
    let menshen = Menshen::new();
    menshen.write("../show.js", SCRIPT);
    menshen.configure(&format!("[[extensions]]\npath = '../show.js'\n{more}"));
    menshen
}

fn whole() -> Value {
    let image = json!({"type": "image", "data": "AID/QQ==", "mimeType": "image/png"});
    json!({"content": [{"type": "text", "text": "here"}, image], "structuredContent": {"width": 1}, "isError": false})
}

#[test]
fn call_prints_the_text_and_with_json_the_whole_result() {
    let menshen = with_script("");
    let run = menshen.run(&["call", "show"]).success();
    assert_eq!(
        (&*run.stdout, &*run.stderr),
        ("here\n[image: image/png, 4 bytes]\n", "")
    );
    assert_eq!(
        menshen.run(&["call", "--json", "show"]).success().json(),
        whole()
    );
    let plain =
        json!({"content": [{"type": "text", "text": r#"{"content":[1]}"#}], "isError": false});
    assert_eq!(
        menshen.run(&["call", "--json", "plain"]).success().json(),
        plain
    );
}

#[test]
fn a_malformed_result_is_a_clear_error() {
    let menshen = with_script("");
    for (args, expected) in [
        (json!({"width": "wide"}), "`width` must be of type integer"),
        (
            json!({"content": [{"type": "video"}]}),
            "unknown variant `video`",
        ),
        (
            json!({"content": [{"type": "image", "data": "AA=="}]}),
            "missing field `mimeType`",
        ),
        (
            json!({"content": [{"type": "image", "data": "?", "mimeType": "a/b"}]}),
            "must be Base64",
        ),
    ] {
        let args = args.to_string();
        menshen
            .run(&["call", "show", &args])
            .exits(1)
            .reports(expected);
        assert_eq!(
            menshen
                .run(&["call", "--json", "show", &args])
                .exits(1)
                .json()["isError"],
            true
        );
    }
}

#[test]
fn an_mcp_client_gets_the_listing_the_progress_and_the_parts() {
    let menshen = with_script("");
    let mut client = Client::connect(&menshen);
    let tool = &client.request("tools/list", json!({}))["result"]["tools"][0];
    assert_eq!(
        (&tool["title"], &tool["annotations"]),
        (&json!("Show"), &json!({"readOnlyHint": true}))
    );
    assert_eq!(tool["outputSchema"]["required"], json!(["width"]));

    client.start(
        "tools/call",
        json!({"name": "show", "_meta": {"progressToken": "p"}}),
    );
    for done in [1.0, 2.0] {
        let progress = json!({"progressToken": "p", "progress": done, "total": 2.0, "message": format!("step {done}")});
        assert_eq!(client.receive()["params"], progress);
    }
    assert_eq!(client.receive()["result"], whole());
}

#[cfg(unix)]
#[test]
fn a_hook_that_rewrites_a_rich_result_replaces_all_of_it() {
    let with_hook = |command: &str| {
        let menshen = with_script(&format!(
            "[[hooks.tool_execution_end]]\ncommand = {}",
            json!(command)
        ));
        menshen.run(&["call", "--json", "show"]).success().json()
    };
    assert_eq!(with_hook("true"), whole());
    let rewritten = with_hook(r#"echo '{"updated_input": {"content": "removed"}}'"#);
    assert_eq!(
        rewritten,
        json!({"content": [{"type": "text", "text": "removed"}], "isError": false})
    );
}

#[cfg(unix)]
#[test]
fn call_draws_a_bar_on_a_terminal() {
    let menshen = Menshen::new();
    let wait = "ctx.progress(1, 4, 'fetching'); while (!ctx.fs.list().length);";
    menshen.write(
        "../bar.js",
        format!("menshen.tool({{ name: 't', run(_, ctx) {{ {wait} return 'done' }} }})"),
    );
    let mut command =
        menshen.command(&["call", "--plugin", "../bar.js", "--allow", "fs:read", "t"]);
    command.env("TERM", "xterm");
    let terminal = crate::terminal::pty::Pty::spawn(command);
    terminal.wait_for("25% fetching");
    menshen.write("go", "");
    assert!(!terminal.wait_for("done").contains("fetching"));
}

#[test]
fn a_plain_components_value_is_structured_too() {
    let (menshen, plugin) = (Menshen::new(), fixture("plain.wasm"));
    let plugin = plugin.to_str().unwrap();
    let drawing = json!({"shape": {"tag": "polygon", "val": []}, "color": "red", "style": [], "size": [1, 2], "initial": "a", "visible": true});
    let args = json!({"drawing": drawing}).to_string();
    let result = menshen
        .run(&["call", "--plugin", plugin, "--json", "draw", &args])
        .success()
        .json();
    let text: Value = result["content"][0]["text"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    assert_eq!(result["structuredContent"], text);
    let tools = menshen.run(&["tools", "--plugin", plugin, "--json"]).json();
    let schemas = tools["tools"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|it| it.get("outputSchema"));
    assert!(
        Vec::from_iter(schemas)
            .iter()
            .any(|it| it["required"] == json!(["result"]))
    );
}
