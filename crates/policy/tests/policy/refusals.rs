//! The words of refusals, and text that stays text.

use std::io::ErrorKind;

use menshen_policy::{
    Catalog, Failure, FailureKind, FrontEnd, Grants, Need, format_size, nearest, one_line,
    printable, shell_word,
};

use crate::support::{entry, get, granted, http};

fn refusal(grants: &Grants, need: &Need) -> String {
    assert!(grants.decide(need).is_none(), "{need} is allowed");
    grants.refusal(need, "URL").to_string()
}

#[test]
fn a_closed_gate_speaks_the_syntax_of_its_front_end() {
    let needs = [
        Need::new("fs:read").with("path", "a"),
        Need::new("fs:write").with("path", "it's here"),
        get("https://a.test/"),
        http("POST", "https://a.test/").unwrap(),
        Need::new("storage:kv"),
        Need::new("context:set"),
        Need::new("tool:call").with("name", "bash"),
        Need::new("message:send"),
        Need::new("events:subscribe").with("name", "input"),
        Need::new("events:subscribe"),
        Need::new("env:read").with("name", "LANG"),
    ];
    let front_ends = [
        FrontEnd::Entry,
        FrontEnd::Flags,
        FrontEnd::Code,
        FrontEnd::Manifest,
    ];
    let refusals = front_ends.map(|front_end| {
        needs
            .each_ref()
            .map(|need| refusal(&granted(front_end, &[]), need))
            .join("\n")
    });
    insta::assert_snapshot!(refusals.join("\n\n"));
}

#[test]
fn an_open_gate_says_what_else_is_missing() {
    let listed = |more| {
        entry(&format!(
            "allow_network = true\nurl_allowlist = ['a.test']\n{more}"
        ))
    };
    let named = granted(FrontEnd::Flags, &["network:host=a.test", "fs:read=docs"]);
    let refusals = [
        refusal(&entry("allow_network = true"), &get("http://b.test/")),
        refusal(&listed(""), &get("http://b.test/")),
        refusal(&listed(""), &get("http://10.0.0.1/")),
        refusal(&listed(""), &http("PUT", "http://a.test/").unwrap()),
        refusal(
            &listed("block_private_network = true"),
            &get("http://b.test/"),
        ),
        refusal(
            &listed("block_private_network = true"),
            &get("http://10.0.0.1/"),
        ),
        refusal(
            &listed("block_private_network = true"),
            &get("http://a.test/").flag("allow_private"),
        ),
        refusal(&named, &get("http://b.test/")),
        refusal(
            &granted(FrontEnd::Flags, &["network:any"]),
            &get("http://10.0.0.1/"),
        ),
        refusal(&named, &Need::new("fs:read").with("path", "src/a")),
        refusal(
            &entry("allow_tools = ['find', 'read']"),
            &Need::new("tool:call").with("name", "bash"),
        ),
        entry("").url_refusal("ftp://a.test/").to_string(),
        listed("").url_refusal("ftp://a.test/").to_string(),
        named.url_refusal("ftp://a.test/").to_string(),
    ];
    insta::assert_snapshot!(refusals.join("\n"));
}

#[test]
fn a_failure_has_a_kind_that_a_guest_can_test() {
    let failures = [
        Failure::denied,
        Failure::unavailable,
        Failure::invalid,
        Failure::limit,
        Failure::failed,
    ]
    .map(|make| make("x"));
    assert_eq!(
        failures.each_ref().map(|failure| failure.kind().as_str()),
        ["denied", "unavailable", "invalid", "limit", "failed"]
    );
    let shouted = Failure::limit("a")
        .with_hint("b")
        .map_text(str::to_uppercase);
    assert_eq!(
        (shouted.kind(), shouted.message(), shouted.hint()),
        (FailureKind::Limit, "A", Some("B"))
    );
}

#[test]
fn masking_a_failure_reaches_its_target_and_keeps_its_need_and_cause() {
    let failure = (Failure::failed("a").about("b"))
        .needing(Need::new("fs:read"))
        .caused_by(ErrorKind::NotFound)
        .map_text(str::to_uppercase);
    assert_eq!(failure.target(), "B");
    assert_eq!(failure.need(), Some(&Need::new("fs:read")));
    assert_eq!(failure.cause(), Some(ErrorKind::NotFound));
}

#[test]
fn a_folder_outside_the_workspace_is_for_the_operator_to_grant() {
    let package = || granted(FrontEnd::Manifest, &[]);
    for (grants, hint) in [
        (
            granted(FrontEnd::Flags, &[]),
            "pass --allow 'fs:read(path=/a)'",
        ),
        (
            package(),
            r#"add "fs:read(path=/a)" to grants in its [packages] table"#,
        ),
        (
            package().configured_by("set a".into()),
            "run: set a --allow 'fs:read(path=/a)'",
        ),
    ] {
        let refusal = grants.refusal(&Need::new("fs:read").with("path", "/a"), "/a");
        assert_eq!(refusal.hint(), Some(hint));
    }
}

#[test]
fn a_package_that_is_not_installed_is_for_the_app_to_grant_more() {
    assert_eq!(
        granted(FrontEnd::Manifest, &[])
            .uninstalled()
            .hint_to_grant("fs:read"),
        r#"its manifest must request "fs:read" in `permissions`, or the app must grant it"#
    );
}

#[test]
fn a_draft_with_a_random_name_takes_a_grant_for_its_folder() {
    let grants = granted(FrontEnd::Code, &["fs:read=other"]);
    for (name, path, grant) in [
        ("fs:write", "d/a.3f9c02d7.tmp", "path=d, allow_delete"),
        ("fs:read", "d/a-3f9c02d7.tmp", "path=d"),
        ("fs:write", "a_3f9c02d7.tmp", "path=., allow_delete"),
        ("fs:write", "/3f9c02d7.tmp", "path=/3f9c02d7.tmp"),
        ("fs:write", "d/3f9c02d.tmp", "path=d/3f9c02d.tmp"),
        ("fs:write", "d/chapter1.tmp", "path=d/chapter1.tmp"),
        ("fs:write", "d/3f9c02d7.txt", "path=d/3f9c02d7.txt"),
    ] {
        let (need, grant) = (
            Need::new(name).with("path", path),
            format!("{name}({grant})"),
        );
        assert!(refusal(&grants, &need).contains(&grant), "{need}");
        let suggested = Catalog::standard().grant_for(&need.to_string());
        assert_eq!(suggested.unwrap().to_string(), grant);
    }
}

#[test]
fn nothing_that_steers_a_terminal_is_printed_raw() {
    let text = "a\u{1b}[2J\u{9b}\u{7}\0b\rc\u{202e}\u{2066}\u{200f}\td\r\n汉字\u{2028}";
    assert_eq!(
        printable(text),
        "a\\u{1b}[2J\\u{9b}\\u{7}\\u{0}b\\u{d}c\\u{202e}\\u{2066}\\u{200f}\td\n汉字\\u{2028}"
    );
    assert_eq!(
        one_line("a\r\nb\nc\rd\te\u{2029}f\u{1b}"),
        "a b c d e f\\u{1b}"
    );
    assert!(matches!(printable("a\n\tb"), std::borrow::Cow::Borrowed(_)));
}

#[test]
fn a_shell_reads_a_hint_as_one_word() {
    let words = ["fs:read", "", "a b", "it's $(x)"].map(shell_word);
    assert_eq!(words, ["fs:read", "''", "'a b'", r"'it'\''s $(x)'"]);
}

#[test]
fn only_a_close_spelling_is_suggested() {
    let known = ["allow_fs", "allow_store", "ls"];
    assert_eq!(
        ["ALLOW_FS", "alow_stor", "lz", "zz", "deny_all"].map(|word| nearest(word, known)),
        [
            Some("allow_fs"),
            Some("allow_store"),
            Some("ls"),
            None,
            None
        ]
    );
}

#[test]
fn sizes_are_spelled_in_the_largest_whole_unit() {
    assert_eq!(
        [2 << 20, 1536 << 10, 1025].map(format_size),
        ["2 MiB", "1536 KiB", "1025 bytes"]
    );
}
