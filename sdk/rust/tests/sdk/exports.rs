//! What the host receives from each export.

use std::cell::RefCell;

use menshen_sdk::__private::{Declared, Plugin};
use menshen_sdk::agent::Event;
use menshen_sdk::{
    Action, Failure, FailureKind, Result, command, event, fs, hook, plugin, testing, tool,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

thread_local! {
    static SEEN: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

fn saw(what: impl ToString) -> Result {
    SEEN.with_borrow_mut(|seen| seen.push(what.to_string()));
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Case {
    Upper,
    Lower,
}

/// Repeat a word.
///
/// As often as you like.
#[tool]
fn repeat(
    /// The word.
    word: &str,
    #[serde(default)] times: usize,
    r#in: Option<Case>,
) -> Result<String> {
    Ok(match r#in {
        Some(Case::Upper) => word.to_uppercase().repeat(times),
        Some(Case::Lower) | None => word.repeat(times),
    })
}

#[derive(Serialize)]
struct Size {
    lines: usize,
    bytes: usize,
}

mod files {
    use super::*;

    /// Measure a file.
    #[tool(name = "file-size")]
    pub(super) fn size(path: String) -> Result<Size, Failure> {
        let text = fs::read(&path)?;
        Ok(Size {
            lines: text.lines().count(),
            bytes: text.len(),
        })
    }
}

/// Do nothing.
#[tool]
fn nothing() -> Result {
    Ok(())
}

/// Say it back.
#[command]
fn say(text: &str) -> Result<String> {
    match text {
        "" => Err("say what?".into()),
        _ => Ok(text.to_owned()),
    }
}

/// Ask for a review.
#[command(name = "review-it")]
fn review() -> Result<Action> {
    Ok(Action::SendUserMessage("Review it.".to_owned()))
}

#[event("input")]
fn fail_on_input() -> Result {
    Err("no".into())
}

#[event("input")]
fn on_input(event: Event) -> Result {
    saw(&event.arguments["prompt"])
}

#[hook("double")]
fn double(number: u8) -> Result<u8> {
    Ok(number.checked_mul(2).ok_or("too large")?)
}

fn prepare() -> Result {
    saw("load")
}

plugin! {
    load: prepare,
    tools: [repeat, files::size, nothing],
    commands: [say, review],
    events: [fail_on_input, on_input],
    hooks: [double],
}

const PLUGIN: Plugin = __Plugin::PLUGIN;

fn parsed(json: String) -> Value {
    serde_json::from_str(&json).unwrap()
}

fn call(name: &str, args: &str) -> Result<String, String> {
    let output = parsed(PLUGIN.execute_tool(name, args));
    let content = output["content"].as_str().unwrap().to_owned();
    if output["is_error"].as_bool().unwrap() {
        Err(content)
    } else {
        Ok(content)
    }
}

#[test]
fn a_schema_comes_from_the_types_and_doc_comments() {
    let tool = &parsed(PLUGIN.list_tools())[0];
    assert_eq!(tool["name"], "repeat");
    assert_eq!(
        tool["description"],
        "Repeat a word.\n\nAs often as you like."
    );
    assert_eq!(
        tool["parameters"],
        json!({
            "type": "object",
            "properties": {
                "word": {"type": "string", "description": "The word."},
                "times": {"type": "integer", "format": "uint", "minimum": 0, "default": 0},
                "in": {"type": ["string", "null"], "enum": ["upper", "lower", null]},
            },
            "required": ["word"],
            "additionalProperties": false,
        })
    );
}

#[test]
fn a_tool_without_parameters_still_lists_properties() {
    assert_eq!(
        parsed(PLUGIN.list_tools())[2]["parameters"]["properties"],
        json!({})
    );
}

#[test]
fn load_runs_when_the_tools_are_listed() {
    PLUGIN.list_tools();
    assert_eq!(SEEN.take(), ["load"]);
}

#[test]
fn a_string_is_the_content_as_it_is() {
    let args = r#"{"word": "a\"\n", "times": 2, "in": "upper"}"#;
    assert_eq!(call("repeat", args).unwrap(), "A\"\nA\"\n");
    assert_eq!(
        call("repeat", r#"{"word": "null", "times": 1}"#).unwrap(),
        "null"
    );
}

#[test]
fn any_other_value_is_json_and_unit_is_empty() {
    testing::set_host(|_, _| Ok(json!("a\nb\n")));
    assert_eq!(
        call("file-size", r#"{"path": "f"}"#).unwrap(),
        r#"{"lines":2,"bytes":4}"#
    );
    assert_eq!(call("nothing", "{}").unwrap(), "");
}

#[test]
fn bad_arguments_are_named() {
    for (args, expected) in [
        ("{}", "missing field `word`"),
        (r#"{"word": 1}"#, "word: invalid type: integer"),
        (r#"{"word": "a", "tims": 1}"#, "unknown field `tims`"),
        (r#"{"word": "a"} x"#, "trailing characters"),
        ("7", "expected an object"),
    ] {
        let error = call("repeat", args).unwrap_err();
        assert!(
            error.starts_with("invalid arguments: ") && error.contains(expected),
            "{error}"
        );
    }
}

#[test]
fn a_failure_that_is_passed_on_keeps_its_hint() {
    for (message, expected) in [
        ("no", "no (allow it)"),
        ("no (none)", "no (none) — allow it"),
    ] {
        let refusal = Failure::new(FailureKind::Denied, message).with_hint("allow it");
        testing::set_host(move |_, _| Err(refusal.clone()));
        assert_eq!(call("file-size", r#"{"path": "f"}"#).unwrap_err(), expected);
    }
}

#[test]
fn an_unknown_tool_or_command_is_an_error() {
    assert_eq!(
        call("size", "{}").unwrap_err(),
        r#"this plugin has no tool "size""#
    );
    let action = parsed(PLUGIN.execute_command("review", ""));
    assert_eq!(action["error"], r#"this plugin has no command "review""#);
}

#[test]
fn a_command_prints_sends_or_fails() {
    let listed = parsed(PLUGIN.list_commands());
    assert_eq!(
        listed[1],
        json!({"name": "review-it", "description": "Ask for a review."})
    );
    let run = |name, args| parsed(PLUGIN.execute_command(name, args));
    assert_eq!(run("say", "hi"), json!({"print": "hi"}));
    assert_eq!(run("say", ""), json!({"error": "say what?"}));
    assert_eq!(
        run("review-it", ""),
        json!({"send_user_message": "Review it."})
    );
}

#[test]
fn an_event_is_listed_once_and_reaches_each_handler_though_one_fails() {
    assert_eq!(PLUGIN.list_events(), r#"["input"]"#);
    let payload = r#"{"event": "input", "arguments": {"prompt": 1}}"#;
    PLUGIN.handle_event("turn_end", payload);
    PLUGIN.handle_event("input", payload);
    assert_eq!(SEEN.take(), ["1"]);
}

#[test]
fn a_hook_answers_in_json_and_a_missing_one_answers_null() {
    assert_eq!(PLUGIN.handle_hook("double", "4").unwrap(), "8");
    assert_eq!(
        PLUGIN.handle_hook("double", "200").unwrap_err(),
        "too large"
    );
    assert!(
        PLUGIN
            .handle_hook("double", "[]")
            .unwrap_err()
            .starts_with("invalid payload")
    );
    assert_eq!(PLUGIN.handle_hook("halve", "4").unwrap(), "null");
}
