//! Capability strings: spelling, risk, and what covers what.

use std::collections::HashSet;

use menshen_policy::{Catalog, FrontEnd, Grants, Need, Param, Risk, Spec, standard};

use crate::support::{capability, get, granted};

fn error(text: &str) -> String {
    Catalog::standard().parse(text).unwrap_err().to_string()
}

#[test]
fn each_meaning_has_one_spelling_and_a_risk() {
    use Risk::{High, Low, Medium};
    for (written, canonical, risk) in [
        (" FS : Read ( ) ", "fs:read", Medium),
        ("fs:read(path=./)", "fs:read", Medium),
        ("fs:read=./My Docs//a/", "fs:read(path=My Docs/a)", Medium),
        (
            r#"fs:read(path = "a, (b)" , )"#,
            r#"fs:read(path="a, (b)")"#,
            Medium,
        ),
        (r#"fs:read=" a""#, r#"fs:read(path=" a")"#, Medium),
        (r#"fs:read="a\nb""#, r#"fs:read(path="a\u000ab")"#, Medium),
        ("fs:write=out", "fs:write(path=out)", Medium),
        ("fs:write(path=.)", "fs:write(path=.)", High),
        (
            "fs:write(allow_delete, path=out)",
            "fs:write(path=out, allow_delete)",
            High,
        ),
        ("network:host=A.Test.", "network:host(host=a.test)", Low),
        (
            "network:host(methods=post|GET, scheme=HTTPS, port=1, host=a.test)",
            "network:host(host=a.test, port=1, scheme=https, methods=GET|POST)",
            Low,
        ),
        (
            "network:host(host=*.a.test, subdomains)",
            "network:host(host=*.a.test)",
            Low,
        ),
        (
            "network:host(host=a.test, allow_private)",
            "network:host(host=a.test, allow_private)",
            High,
        ),
        (
            "network:host(host=::1, subdomains)",
            "network:host(host=[::1])",
            High,
        ),
        (
            "network:host=192.168.0.1",
            "network:host(host=192.168.0.1)",
            High,
        ),
        ("network:host=*.com", "network:host(host=*.com)", High),
        ("network:host=*.co.uk", "network:host(host=*.co.uk)", High),
        ("network:host=com", "network:host(host=com)", Low),
        (
            "network:host(host=com, subdomains)",
            "network:host(host=com, subdomains)",
            High,
        ),
        ("storage:quota=2048 KB", "storage:kv(quota=2mb)", Low),
        ("storage:kv=32mb", "storage:kv(quota=32mb)", Low),
        ("storage:kv", "storage:kv(quota=256kb)", Low),
        ("events:name=Input", "events:subscribe(name=input)", Medium),
        ("context:set", "context:set", Medium),
        ("tool:call=READ", "tool:call(name=read)", Medium),
        ("tool:name=bash", "tool:call(name=bash)", High),
        ("tool:name=write", "tool:call(name=write)", High),
        ("tool:name=edit", "tool:call(name=edit)", High),
        ("message:send", "message:send", High),
        ("env:read=Lang", "env:read(name=Lang)", High),
    ] {
        let parsed = capability(written);
        assert_eq!(
            (parsed.to_string().as_str(), parsed.risk()),
            (canonical, risk),
            "{written}"
        );
        assert_eq!(
            (format!("{parsed:?}"), serde_json::json!(parsed)),
            (canonical.into(), canonical.into())
        );
        assert_eq!(HashSet::from([parsed, capability(canonical)]).len(), 1);
    }
    assert_ne!(capability("fs:read"), capability("context:set"));
    assert_ne!(capability("fs:read"), capability("fs:read=a"));
}

#[test]
fn a_spelling_cannot_steer_a_terminal() {
    let parsed = capability("fs:read=a\u{7f}\u{9b}\u{202e}b");
    assert_eq!(
        parsed.to_string(),
        r#"fs:read(path="a\u007f\u009b\u202eb")"#
    );
    assert_eq!(capability(&parsed.to_string()), parsed);
}

#[test]
fn a_mistake_is_named_with_what_to_write() {
    let mistakes = [
        "fs",
        "fs:",
        "fz:read",
        "plugins:manage",
        "fs:raed",
        "fs:read(paht=a)",
        "fs:read(path)",
        "fs:read(path=)",
        "fs:read(path=a",
        "fs:read(path",
        "fs:read(path=a) b",
        "fs:read(path=a(b))",
        "fs:read(path=\"a)",
        "fs:read(path=a, path=a)",
        "fs:read(path=../a)",
        "fs:read(path=/a/../b)",
        "fs:path=a",
        "fs:size=1",
        "fs:write",
        "fs:write(path=a, allow_delete=)",
        "context:set=1",
        "network:any=a.test",
        "network:host=*",
        "network:host=a.test:80",
        "network:host=a.*.test",
        "network:host(host=a.test, port=0)",
        "network:host(host=a.test, methods=GET|TRACE)",
        "storage:quota=32769",
        "storage:quota=1gb",
        "storage:quota=0mb",
        "storage:quota=2tb",
        "tool:name=bahs",
        "tool:name=python",
        "fs:\u{1b}[2J",
    ];
    insta::assert_snapshot!(mistakes.map(error).join("\n"));
}

#[test]
fn an_oversized_string_is_refused_with_a_short_message() {
    let with_name_of = |bytes: usize| format!("env:read={}", "x".repeat(bytes));
    assert!(
        Catalog::standard()
            .parse(&with_name_of(32 * 1024 - 1))
            .is_ok()
    );
    let message = error(&with_name_of(32 * 1024));
    assert!(
        message.ends_with("…\": longer than 32768 bytes") && message.len() < 400,
        "{message}"
    );
}

fn notes() -> Catalog {
    let write = Spec::new("notes:write", Risk::Low, "Change notes")
        .param(Param::flag("allow_delete").raises(Risk::High))
        .param(Param::text("tag"));
    Catalog::new()
        .with(write.clone())
        .with(write.with_risk(Risk::High))
        .with(Spec::new("notes:export", Risk::Low, "Export notes").param(Param::text("to")))
        .forbid("notes:export", "it would leak")
        .withhold("notes:write", "not yet")
        .coarse("app:notes", &["notes:write(allow_delete)"])
}

#[test]
fn a_forbidden_name_is_checked_first_however_it_is_spelled() {
    for text in ["notes:export", " Notes : EXPORT (", "notes:to=disk"] {
        assert!(
            notes()
                .parse(text)
                .unwrap_err()
                .message()
                .ends_with("forbidden: it would leak"),
            "{text}"
        );
    }
    assert!(
        notes()
            .parse_coarse("notes:export")
            .unwrap_err()
            .message()
            .contains("forbidden")
    );
}

#[test]
fn a_catalog_keeps_its_first_entry_of_a_name() {
    let catalog = notes();
    assert_eq!(
        Vec::from_iter(catalog.specs().map(Spec::name)),
        ["notes:write", "notes:export"]
    );
    let spec = catalog.spec("notes:write").unwrap();
    assert_eq!(
        Vec::from_iter(spec.params().iter().map(Param::raised_risk)),
        [Some(Risk::High), None]
    );
    assert_eq!(
        format!("{} {} {}", spec.risk(), Risk::Medium, Risk::High),
        "Low Medium High"
    );
    assert_eq!(catalog.withholding_reason("notes:write"), "not yet");
    assert_eq!(
        catalog.withholding_reason("notes:export"),
        "this host does not provide it"
    );
    assert!(
        catalog
            .parse("notes:write=x")
            .unwrap_err()
            .message()
            .contains("a flag takes no value")
    );
}

#[test]
fn each_api_version_points_to_the_other() {
    let catalog = notes();
    assert_eq!(
        catalog.parse_coarse(" App:Notes ").unwrap(),
        [catalog.parse("notes:write(allow_delete)").unwrap()]
    );
    assert_eq!(
        catalog.parse("app:notes").unwrap_err().help(),
        Some("write `notes:write(allow_delete)`")
    );
    assert!(
        catalog
            .parse_coarse("notes:write")
            .unwrap_err()
            .help()
            .unwrap()
            .contains("2.0")
    );
    assert_eq!(
        catalog.parse_coarse("app:note").unwrap_err().help(),
        Some("did you mean `app:notes`?")
    );
    assert!(catalog.parse_coarse("app:notes(x)").is_err());
}

#[test]
fn the_wider_grant_covers_the_narrower_and_not_the_reverse() {
    for (wider, narrower) in [
        ("fs:read", "fs:read=a"),
        ("fs:read=a", "fs:read=a/b"),
        ("fs:write=.", "fs:write=a"),
        ("fs:write(path=a, allow_delete)", "fs:write=a"),
        ("storage:quota=2mb", "storage:quota=2047"),
        ("events:subscribe", "events:name=input"),
        ("network:any", "network:host=*.a.test"),
        ("network:any", "network:any(methods=GET)"),
        (
            "network:any(methods=GET|PUT)",
            "network:host(host=a.test, methods=PUT)",
        ),
        ("network:any(allow_private)", "network:any"),
        ("network:any(allow_private)", "network:host=localhost"),
        ("network:host=a.test", "network:host(host=a.test, port=1)"),
        (
            "network:host(host=a.test, allow_private)",
            "network:host=a.test",
        ),
        (
            "network:host(host=a.test, subdomains)",
            "network:host=a.test",
        ),
        (
            "network:host(host=a.test, subdomains)",
            "network:host=*.a.test",
        ),
        (
            "network:host=*.a.test",
            "network:host(host=b.a.test, subdomains)",
        ),
    ] {
        let (wider, narrower) = (capability(wider), capability(narrower));
        assert!(
            wider.covers(&wider) && wider.covers(&narrower) && !narrower.covers(&wider),
            "{wider} and {narrower}"
        );
        let set = |capability| Grants::new(FrontEnd::Code, [capability]).unwrap();
        assert!(
            set(wider.clone()).covers(&set(narrower.clone())) && !set(narrower).covers(&set(wider))
        );
    }
    for (one, other) in [
        ("fs:read=a", "fs:read=ab"),
        ("fs:read", "fs:write=a"),
        ("network:any", "network:host=localhost"),
        ("network:any", "fs:read"),
    ] {
        assert!(
            !capability(one).covers(&capability(other))
                && !capability(other).covers(&capability(one)),
            "{one}"
        );
    }
}

#[test]
fn a_path_that_climbs_out_of_a_granted_folder_is_not_covered() {
    assert!(!capability("fs:read=a").allows(&Need::new("fs:read").with("path", "a/../b")));
    let upward = Need::new("fs:read").with("path", r"a/..\b");
    assert_eq!(capability("fs:read=a").allows(&upward), !cfg!(windows));
}

#[test]
fn only_a_high_use_from_a_manifest_needs_consent() {
    let write = Need::new("fs:write").with("path", "out/a");
    let asked = |front_end, need: &Need| {
        let grants = granted(
            front_end,
            &[
                "fs:write(path=out, allow_delete)",
                "network:any",
                "network:host=a.test",
            ],
        );
        grants
            .decide(need)
            .map(|allowed| (allowed.risk, allowed.needs_consent))
    };
    assert_eq!(
        asked(FrontEnd::Manifest, &write),
        Some((Risk::Medium, false))
    );
    assert_eq!(
        asked(FrontEnd::Manifest, &write.clone().high()),
        Some((Risk::High, true))
    );
    assert_eq!(
        asked(FrontEnd::Manifest, &write.clone().flag("allow_delete")),
        Some((Risk::High, true))
    );
    assert_eq!(
        asked(FrontEnd::Entry, &write.flag("allow_delete")),
        Some((Risk::High, false))
    );
    assert_eq!(
        asked(FrontEnd::Manifest, &get("http://a.test/")),
        Some((Risk::Low, false))
    );
    assert_eq!(
        asked(FrontEnd::Manifest, &get("http://b.test/")),
        Some((Risk::High, true))
    );
}

#[test]
fn two_different_quotas_are_an_error_and_two_equal_ones_are_not() {
    let both =
        |first, second| Grants::new(FrontEnd::Code, ["fs:read", first, second].map(capability));
    assert!(
        both("storage:kv", "storage:quota=1mb")
            .unwrap_err()
            .message()
            .contains("two different quotas")
    );
    let grants = both("storage:quota=1024", "storage:quota=1mb").unwrap();
    assert_eq!(
        Vec::from_iter(
            grants
                .named("storage:kv")
                .iter()
                .map(|grant| grant.size("quota"))
        ),
        [Some(1 << 20)]
    );
    assert!(both("storage:kv", "tool:name=ls").is_ok());
}

#[test]
fn a_capability_is_described_in_plain_words() {
    let described = [
        "context:set",
        "fs:read=docs",
        "fs:write(path=., allow_delete)",
        "storage:quota=2mb",
        "tool:name=ls",
        "network:host(host=a.test, subdomains, port=8, methods=GET, allow_private)",
    ];
    insta::assert_snapshot!(described.map(|text| capability(text).describe()).join("\n"));
    assert_eq!(
        Need::placeholder(&standard::fs_write()).to_string(),
        "fs:write(path=<path>)"
    );
}

#[test]
fn a_verb_without_parameters_offers_none() {
    assert!(error("context:set(a)").ends_with("unknown parameter `a`"));
    assert!(error("fs:read(pth)").ends_with("(did you mean `path`?)"));
    assert!(error("fs:read(~/notes)").ends_with("(write `fs:read(path=…)`)"));
}

#[test]
fn a_path_outside_the_workspace_is_covered_only_by_one_that_is_outside_too() {
    let parse = |path: &str| {
        Catalog::standard()
            .parse(&format!("fs:read(path={path})"))
            .unwrap()
    };
    for (written, canonical) in [
        ("/a//b/./", "/a/b"),
        ("/", "/"),
        ("~/", "~"),
        ("~/a", "~/a"),
        ("C:/a", "C:/a"),
    ] {
        assert_eq!(parse(written).outside_path(), Some(canonical));
    }
    assert_eq!(parse("~a").outside_path(), None);
    for inside in ["./~", "./~/a", "./C:/a"] {
        assert_eq!(parse(inside).outside_path(), None);
        assert_eq!(parse(inside).get("path").as_deref(), Some(inside));
    }
    for (wider, narrower, covers) in [
        ("/", "/a", true),
        ("/a", "/a/b", true),
        ("/a", "/ab", false),
        (".", "/a", false),
        ("/", "a", false),
    ] {
        assert_eq!(
            parse(wider).covers(&parse(narrower)),
            covers,
            "{wider} and {narrower}"
        );
    }
    assert_eq!(parse("/a").describe(), "Read files: only in /a");
    let own =
        Catalog::new().with(Spec::new("notes:read", Risk::Low, "Read").param(Param::path("path")));
    assert!(own.parse("notes:read(path=/a)").is_err());
    let own = Spec::new("web:get", Risk::Low, "Get").param(Param::text("path"));
    let of_a_url = Catalog::new().with(own).parse("web:get(path=/a)").unwrap();
    assert_eq!(of_a_url.outside_path(), None);
}

#[test]
fn a_parameter_describes_itself() {
    let spec = standard::fs_write();
    let params = spec.params().iter();
    let described = params.map(|it| (it.is_flag(), it.is_required(), it.raising_values()));
    assert_eq!(
        Vec::from_iter(described),
        [(false, true, Some(&["."][..])), (true, false, None)]
    );
}

#[test]
fn a_providers_key_is_named_after_it() {
    assert_eq!(standard::provider_key(" my-llm2 "), "MY_LLM2_API_KEY");
}

#[test]
fn a_backslash_separates_a_path_only_on_windows() {
    let path = capability(r"fs:read(path=a\b)").get("path").unwrap();
    assert_eq!(path, if cfg!(windows) { "a/b" } else { r"a\b" });
}
