#![cfg(test)]

use menshen_policy::{ApiVersion, Capability, Catalog, Manifest};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn catalog() -> Catalog {
    Catalog::standard()
        .forbid("app:login", "plugins cannot sign in")
        .coarse("app:network", &["network:any"])
        .coarse("app:files", &["fs:read", "storage:kv(quota=32mb)"])
}

/// A valid manifest with some keys replaced, or removed where the value is null.
pub(crate) fn text_with(changes: Value) -> String {
    let mut manifest = json!({
        "id": "com.example.notes", "name": "Notes", "version": "1.0.0",
        "author": "Example", "apiVersion": "2.0",
    });
    let fields = manifest.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    format!("{manifest:#}")
}

pub(crate) fn parse(changes: Value) -> Manifest {
    Manifest::parse(&text_with(changes), &catalog()).unwrap()
}

pub(crate) fn only_mistake(text: &str) -> String {
    let error = Manifest::parse(text, &catalog()).unwrap_err();
    assert_eq!(error.mistakes().len(), 1, "{error}");
    error.mistakes()[0].message.clone()
}

fn spelled(capabilities: &[Capability]) -> Vec<String> {
    capabilities.iter().map(Capability::to_string).collect()
}

#[test]
fn every_mistake_is_reported_at_once_with_its_line_and_column() {
    let text = r#"{
  "id": "notes",
  "名前": 1, "name": [],
  "version": "1.0.0",
  "apiVersion": "2.0",
  "permisions": ["fs:raed", "app:login", 7],
  "optionalPermissions": ["storage:quota=1mb", "storage:quota=2mb"]
}"#;
    let error = Manifest::parse(text, &catalog()).unwrap_err();
    let expected = [
        (1, 1, "`author` is missing"),
        (2, 9, "`notes` is not a valid id"),
        (3, 20, "`name` must be a string"),
        (
            6,
            3,
            "unknown key `permisions` (did you mean `permissions`?)",
        ),
        (6, 18, "unknown verb `raed` (did you mean `read`?)"),
        (6, 29, "forbidden: plugins cannot sign in"),
        (6, 42, "a permission must be a string"),
        (7, 48, "two different quotas"),
    ];
    assert_eq!(error.mistakes().len(), expected.len(), "{error}");
    for (line, (row, column, words)) in error.to_string().lines().zip(expected) {
        assert!(
            line.starts_with(&format!("manifest.json:{row}:{column}: ")),
            "{line}"
        );
        assert!(line.contains(words), "{line}");
    }
}

#[test]
fn each_required_key_is_missed_by_name() {
    for key in ["id", "name", "version", "author", "apiVersion"] {
        let missing = only_mistake(&text_with(json!({ key: null })));
        assert_eq!(missing, format!("`{key}` is missing"));
        let blank = only_mistake(&text_with(json!({ key: " " })));
        assert_eq!(blank, format!("`{key}` is empty"));
    }
}

#[test]
fn a_manifest_as_people_save_it_reads_like_a_clean_one() {
    let text = "\u{feff}// Notes\r\n{\r\n \"ID\": \" com.example.notes \", /* why */ \"Name\": \"Notes\",\r\n \
                \"Version\": 1.10, \"Author\": {\"Name\": \"Example\"}, \"APIVERSION\": 2.0,\r\n \
                \"Permissions\": [\" FS : Read \", \"fs:read\",], \"OptionalPermissions\": null,\r\n}\r\n";
    let manifest = Manifest::parse(text, &catalog()).unwrap();
    assert_eq!(
        [
            manifest.id(),
            manifest.name(),
            manifest.version(),
            manifest.author()
        ],
        ["com.example.notes", "Notes", "1.10", "Example"]
    );
    assert_eq!(manifest.api_version(), ApiVersion::V2);
    assert_eq!(spelled(manifest.permissions()), ["fs:read"]);
}

#[test]
fn an_id_is_dotted_ascii_that_starts_with_a_letter_and_fits_64_characters() {
    let longest = format!("a.{}", "b".repeat(62));
    for id in ["a.b", "com.Example.my_plugin2", "a.1", &longest] {
        assert_eq!(parse(json!({ "id": id })).id(), id);
    }
    let too_long = format!("{longest}b");
    for id in [
        "a", "1a.b", "_a.b", "a..b", "a.", ".a", "a.b-c", "a./b", "../a.b", "a.é", &too_long,
    ] {
        let mistake = only_mistake(&text_with(json!({ "id": id })));
        assert!(mistake.contains("not a valid id"), "{id}: {mistake}");
    }
}

#[test]
fn a_key_close_to_a_known_one_is_an_error() {
    for (slip, key) in [
        ("permission", "permissions"),
        ("optional_permissions", "optionalPermissions"),
        ("descripton", "description"),
    ] {
        let mistake = only_mistake(&text_with(json!({ slip: [] })).replace("[]", "null"));
        assert_eq!(
            mistake,
            format!("unknown key `{slip}` (did you mean `{key}`?)")
        );
    }
}

#[test]
fn other_keys_are_metadata_in_any_letter_case() {
    let manifest = parse(json!({
        "game": "any", "ui": {}, "Compatibility": { "MinLauncherVersion": "0.5.0" },
    }));
    let found = manifest.metadata("compatibility.minLauncherVersion");
    assert_eq!(found, Some(&json!("0.5.0")));
    assert_eq!(manifest.metadata("engines.starcloud"), None);
}

#[test]
fn a_repeated_key_is_an_error_rather_than_a_hidden_second_list() {
    let text = text_with(json!({ "permissions": [], "Permissions": ["network:any"] }));
    assert_eq!(only_mistake(&text), "`permissions` is given twice");
}

#[test]
fn api_1_names_lower_to_capabilities() {
    let manifest =
        parse(json!({ "apiVersion": "1.0", "permissions": ["APP:files", "app:network"] }));
    assert_eq!(
        spelled(manifest.permissions()),
        ["fs:read", "storage:kv(quota=32mb)", "network:any"]
    );
}

#[test]
fn each_api_version_refuses_the_syntax_of_the_other_and_forbidden_names() {
    for (version, permission, words) in [
        ("2.0", "app:network", "write `network:any`"),
        ("1.0", "fs:read", "need `\"apiVersion\": \"2.0\"`"),
        ("1.0", "app:login", "forbidden"),
        ("2.0", "app:login", "forbidden"),
        ("3.0", "fs:read", "unknown apiVersion `3.0`"),
    ] {
        let text = text_with(json!({ "apiVersion": version, "permissions": [permission] }));
        let mistake = only_mistake(&text);
        assert!(mistake.contains(words), "{mistake}");
    }
}

#[test]
fn a_permission_in_both_lists_is_required() {
    let manifest = parse(json!({
        "permissions": ["fs:read"], "optionalPermissions": ["fs:read", "network:any"],
    }));
    assert_eq!(spelled(manifest.permissions()), ["fs:read"]);
    assert_eq!(spelled(manifest.optional_permissions()), ["network:any"]);
}

#[test]
fn malformed_and_oversized_manifests_name_the_cause() {
    let many = Vec::from_iter((0..501).map(|n| format!("network:host=h{n}.test")));
    for (text, words) in [
        (String::new(), "must be a JSON object"),
        ("[]".into(), "must be a JSON object"),
        ("{\"id\": \"a.b\"".into(), "not JSON"),
        ("```json\n{}\n```".into(), "remove the Markdown fences"),
        ("{\n“id”: 1}".into(), "curly quotes"),
        (
            text_with(json!({})).replace("\"Notes\"", "null"),
            "`name` must be a string",
        ),
        ("[".repeat(100_000), "nesting depth"),
        (" ".repeat(300_000), "over 256 KiB"),
        (
            text_with(json!({ "permissions": "fs:read" })),
            "must be an array",
        ),
        (
            text_with(json!({ "permissions": many })),
            "over 500 entries",
        ),
        (
            text_with(json!({ "name": "n".repeat(201) })),
            "over 200 characters",
        ),
    ] {
        let mistake = only_mistake(&text);
        assert!(mistake.contains(words), "{mistake}");
    }
}

#[test]
fn a_mistake_cannot_steer_the_terminal_or_forge_a_line() {
    let mistake = only_mistake(&text_with(json!({ "id": "a\u{1b}[2J\nmenshen: ok" })));
    assert!(!mistake.contains(['\u{1b}', '\n']), "{mistake:?}");
}

#[test]
fn a_manifest_at_every_limit_is_read() {
    let hosts = Vec::from_iter((0..500).map(|n| format!("network:host=h{n}.test")));
    let mut text = text_with(json!({ "name": "n".repeat(200), "permissions": hosts }));
    text.push_str(&" ".repeat((256 << 10) - text.len()));
    let manifest = Manifest::parse(&text, &catalog()).unwrap();
    assert_eq!(manifest.permissions().len(), 500);
}

#[test]
fn a_blank_description_is_none() {
    let manifest = parse(json!({ "description": " Keeps notes " }));
    assert_eq!(manifest.description(), Some("Keeps notes"));
    assert_eq!(parse(json!({ "description": " " })).description(), None);
}

#[test]
fn an_api_version_is_shown_as_it_is_written() {
    let versions = [ApiVersion::V1, ApiVersion::V2, ApiVersion::V2_1];
    assert_eq!(versions.map(|it| it.to_string()), ["1.0", "2.0", "2.1"]);
}

#[test]
fn fifty_mistakes_are_shown_and_the_rest_are_counted() {
    let text = text_with(json!({ "permissions": vec![0; 52] }));
    let shown = Manifest::parse(&text, &catalog()).unwrap_err().to_string();
    assert_eq!(Vec::from_iter(shown.lines().skip(50)), ["and 2 more"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_manifest_is_read_or_refused_with_a_place_in_it(at in 0..170_usize, noise in "\\PC{0,3}|[\"\\\\{}\\[\\],:/*]{1,3}") {
        let mut text = text_with(json!({ "permissions": ["network:host=a.test"] }));
        text.insert_str(at.min(text.len()), &noise);
        if let Err(error) = Manifest::parse(&text, &catalog()) {
            prop_assert!(!error.mistakes().is_empty());
            prop_assert!(error.mistakes().iter().all(|mistake| mistake.line <= text.lines().count()));
        }
    }
}
