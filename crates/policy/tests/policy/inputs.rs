//! The settings, folders and secrets that a manifest asks its operator for.

use menshen_policy::{ApiVersion, Secret};
use serde_json::{Value, json};

use crate::manifest::{only_mistake, parse, text_with};

fn named(count: usize) -> Value {
    Value::from_iter((0..count).map(|n| json!({"name": format!("{n:064}")})))
}

#[test]
fn each_kind_of_input_is_read() {
    let manifest = parse(json!({
        "apiVersion": "2.1",
        "settings": [
            {"name": "a_b-c.d", "default": "km"},
            {"name": "count", "default": 3},
            {"name": "token", "default": null, "required": true},
        ],
        " Folders ": [{"name": "notes", "write": true}],
        "secrets": [{"name": "token", "host": "a.test", "header": "X-Key", "prefix": "k "}],
    }));
    assert_eq!(manifest.api_version(), ApiVersion::V2_1);
    assert_eq!(manifest.warnings(), [""; 0]);
    let inputs = manifest.inputs();
    assert_eq!(
        Vec::from_iter(inputs.settings.iter().map(|it| it.default.as_deref())),
        [Some("km"), Some("3"), None]
    );
    assert!(inputs.folders[0].write);
    assert_eq!(
        inputs.secrets[0].bound_to("MINE"),
        Secret::new("MINE", "a.test", "X-Key", "k ")
    );
}

#[test]
fn a_secret_is_met_by_one_for_the_same_host_and_header() {
    let secrets = json!([{"env": "KEY", "host": "a.test", "header": "X-Key"}]);
    let manifest = parse(json!({"apiVersion": "2.1", "secrets": secrets}));
    for (host, header, is_met) in [
        (" A.test", "x-key ", true),
        ("b.test", "X-Key", false),
        ("a.test", "Authorization", false),
    ] {
        let secret = Secret::new("MINE", host, header, "");
        assert_eq!(manifest.inputs().secrets[0].is_met_by(&secret), is_met);
    }
}

#[test]
fn an_earlier_version_ignores_inputs_and_says_so() {
    let manifest = parse(json!({"settings": named(1), "foldres": 1}));
    assert_eq!(manifest.inputs().settings, []);
    assert_eq!(
        manifest.warnings(),
        ["its manifest's `settings` is ignored, since that takes apiVersion 2.1"]
    );
}

#[test]
fn a_list_may_have_100_inputs_with_names_of_64_characters() {
    let manifest = parse(json!({"apiVersion": "2.1", "folders": named(100)}));
    assert_eq!(manifest.inputs().folders.len(), 100);
}

#[test]
fn a_mistake_in_an_input_is_named() {
    for (mut keys, words) in [
        (json!({"setings": []}), "did you mean `settings`?"),
        (json!({"settings": {}}), "must be an array"),
        (json!({"settings": named(101)}), "at most 100"),
        (json!({"settings": [{"name": ""}]}), "a name is up to 64"),
        (json!({"settings": [{"name": "a b"}]}), "a name is up to 64"),
        (json!({"folders": [{"name": "a".repeat(65)}]}), "up to 64"),
        (json!({"folders": [{"name": "a", "path": "/"}]}), "`path`"),
        (json!({"secrets": [{"env": "A"}]}), "missing field `host`"),
        (
            json!({"settings": [{"name": "a", "default": []}]}),
            "must be a string, a number or a boolean",
        ),
        (
            json!({"settings": named(1), "folders": named(1)}),
            "is given twice",
        ),
    ] {
        keys["apiVersion"] = "2.1".into();
        let mistake = only_mistake(&text_with(keys));
        assert!(mistake.contains(words), "{mistake}");
    }
}
