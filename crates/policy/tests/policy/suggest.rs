#![cfg(test)]

use std::path::Path;

use menshen_policy::{Asked, Catalog, ConfigFile, Entry, Suggestion};

fn refused(need: &str) -> Asked<'_> {
    Asked {
        need,
        grant: None,
        count: 1,
    }
}

fn suggest<'a>(
    history: impl IntoIterator<Item = Asked<'a>>,
    held: &[&str],
    current: &str,
) -> String {
    let catalog = Catalog::standard();
    let held = Vec::from_iter(held.iter().map(|text| catalog.parse(text).unwrap()));
    let suggestion = Suggestion::new(&catalog, history, &held);
    suggestion.to_entry(Path::new("/plugins/p.wasm"), &current.parse().unwrap())
}

/// What the text grants once it is pasted into a config.
fn granted_by(text: &str) -> Vec<String> {
    let file = ConfigFile::new("config.toml", ".", text);
    let [entry] = &Entry::all_in(&file).unwrap()[..] else {
        panic!("not one entry: {text}");
    };
    let grants = entry.grants(&file, &Catalog::standard()).unwrap();
    grants.iter().map(ToString::to_string).collect()
}

#[test]
fn the_entry_marks_risks_names_unused_grants_and_keeps_other_keys() {
    let history = [
        refused("network:host(host=a.test, port=443, scheme=https, methods=GET)"),
        refused("network:host(host=a.test, port=443, scheme=https, methods=POST)"),
        Asked {
            need: "fs:read(path=a.txt)",
            grant: Some("fs:read"),
            count: 3,
        },
        refused("tool:call(name=bash)"),
    ];
    let current = "path = 'p.wasm'\nallow_fs = true\ntimeout_ms = 5\n[config]\nunit = 'km'";
    let text = suggest(history, &["fs:read", "context:set"], current);
    assert_eq!(
        text,
        r#"[[extensions]]
path = "/plugins/p.wasm"
config = { unit = "km" }
timeout_ms = 5
grants = [
  "fs:read(path=a.txt)", # Medium risk, 3 requests
  "network:host(host=a.test, port=443, scheme=https, methods=GET|POST)", # 2 requests, 2 refused
  "tool:call(name=bash)", # HIGH RISK. Run a built-in tool: bash. 1 request, 1 refused
]
# Granted but never used, so left out: context:set
"#
    );
    assert_eq!(granted_by(&text).len(), 3);
}

#[test]
fn a_need_that_another_covers_gets_no_line() {
    let needs = [
        "fs:read(path=a/b)",
        "fs:read(path=a)",
        "fs:write(path=x)",
        "fs:write(path=x, allow_delete)",
    ];
    let text = suggest(needs.map(refused), &[], "");
    assert_eq!(
        granted_by(&text),
        ["fs:read(path=a)", "fs:write(path=x, allow_delete)"]
    );
}

#[test]
fn a_crowded_folder_is_granted_whole_but_the_workspace_never_is() {
    let paths =
        |prefix: &str| Vec::from_iter((0..21).map(|n| format!("fs:read(path={prefix}{n})")));
    let text = suggest(paths("src/").iter().map(|need| refused(need)), &[], "");
    assert_eq!(granted_by(&text), ["fs:read(path=src)"]);
    assert!(text.contains("widened to the folder"), "{text}");

    for top in ["", "/"] {
        let text = suggest(paths(top).iter().map(|need| refused(need)), &[], "");
        assert_eq!(granted_by(&text).len(), 21);
    }
}

#[test]
fn the_store_keeps_its_quota_and_subscriptions_stay() {
    let used = Asked {
        need: "storage:kv",
        grant: Some("storage:kv(quota=1mb)"),
        count: 1,
    };
    let text = suggest([refused("storage:kv"), used], &[], "");
    assert_eq!(granted_by(&text), ["storage:kv(quota=1mb)"]);

    let held = ["events:subscribe(name=input)", "storage:kv(quota=8kb)"];
    let text = suggest([used], &held, "");
    assert_eq!(granted_by(&text), held);
    assert!(!text.contains("never used"), "{text}");
}

#[test]
fn a_hostile_name_adds_no_key_and_no_escape_sequence() {
    let needs = [
        r#"fs:read(path="a\"]\nallow_network = true\n#\u001b[2J\u202e")"#,
        "nonsense\nallow_fs = true\u{1b}",
    ];
    let text = suggest(needs.map(refused), &[], "");
    assert!(!text.contains(['\u{1b}', '\u{202e}']), "{text:?}");
    let parsed = Catalog::standard().parse(needs[0]).unwrap();
    assert_eq!(granted_by(&text), [parsed.to_string()]);
    assert!(
        text.contains("# Cannot be granted here: nonsense allow_fs"),
        "{text}"
    );
}

#[test]
fn a_flood_of_needs_is_cut_to_the_most_used_and_says_so() {
    let needs = Vec::from_iter((0..600).map(|n| format!("network:host=h{n}.test")));
    let favourite = Asked {
        need: "network:host=z.test",
        grant: None,
        count: 9,
    };
    let text = suggest(
        needs.iter().map(|need| refused(need)).chain([favourite]),
        &[],
        "",
    );
    assert_eq!(granted_by(&text).len(), 500);
    assert!(
        text.contains("z.test") && text.contains("101 more are left out"),
        "{text}"
    );
}

#[test]
fn a_repeated_request_keeps_its_method() {
    let need = "network:host(host=a.test, methods=GET)";
    assert_eq!(granted_by(&suggest([refused(need); 2], &[], "")), [need]);
}

#[test]
fn a_grant_of_another_folder_counts_as_unused() {
    let text = suggest([refused("fs:read=a")], &["fs:read=b"], "");
    assert!(text.ends_with("left out: fs:read(path=b)\n"), "{text}");
}

#[test]
fn a_package_is_offered_permissions_and_ten_unknown_needs_at_most() {
    let unknown = Vec::from_iter((0..12).map(|n| format!("app:{n}")));
    let history = unknown.iter().map(|need| refused(need));
    let history = history.chain([refused("storage:kv")]);
    let text = Suggestion::new(&Catalog::standard(), history, &[]).to_permissions();
    assert!(
        text.starts_with("permissions = [\n  \"storage:kv("),
        "{text}"
    );
    assert!(text.ends_with("# Nor can 2 more.\n"), "{text}");
}

#[test]
fn a_servers_entry_names_its_package_or_its_command() {
    let suggestion = Suggestion::new(&Catalog::standard(), [], &[]);
    for (file, current, origin) in [
        ("npm:a@1", "npm = 'a@1'", r#"npm = "a@1""#),
        ("command:a", "", r#"command = ["a"]"#),
        (
            "command:a",
            "command = ['a', 'b']",
            r#"command = ["a", "b"]"#,
        ),
    ] {
        assert_eq!(
            suggestion.to_entry(Path::new(file), &current.parse().unwrap()),
            format!("[[extensions]]\n{origin}\ngrants = [\n]\n")
        );
    }
}

#[test]
fn a_path_outside_the_workspace_is_a_flag_but_no_permission() {
    let history = ["fs:read=/a", "fs:read=b"].map(refused);
    let suggestion = Suggestion::new(&Catalog::standard(), history, &[]);
    assert_eq!(
        suggestion.to_flags(),
        " --allow 'fs:read(path=/a)' --allow 'fs:read(path=b)'"
    );
    assert_eq!(
        suggestion.to_permissions(),
        r#"permissions = [
  "fs:read(path=b)", # Medium risk, 1 request, 1 refused
]
# Only the user's config can grant this: fs:read(path=/a)
"#
    );
}

#[test]
fn a_grant_that_allowed_a_request_counts_as_used_whatever_the_path_led_to() {
    let through_a_link = Asked {
        need: "fs:read(path=real/a)",
        grant: Some("fs:read(path=link)"),
        count: 1,
    };
    let text = suggest([through_a_link], &["fs:read=link"], "");
    assert!(!text.contains("never used"), "{text}");
}
