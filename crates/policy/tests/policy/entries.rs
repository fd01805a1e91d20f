//! `[[extensions]]` entries: their errors, rows and warnings.

use std::path::Path;

use menshen_policy::{ConfigError, Entry, FrontEnd, Secret};

use crate::support::{entry, file, granted, try_entry};

const EVERY_KEY: &str = "events = ['input', 'message_end']
allow_send_message = true
allow_tools = ['find', 'read']
allow_context = true
allow_store = true
url_allowlist = ['a.test', '*.b.test']
allow_network = true
allow_fs = true
grants = ['fs:write=out']";

#[test]
fn a_row_lists_the_keys_in_a_fixed_order_with_their_scope() {
    assert_eq!(
        entry(EVERY_KEY).row(),
        "allow_fs, allow_network(a.test, *.b.test), allow_store, allow_context, allow_tools(find, read), \
         allow_send_message(can start billed turns), events(input, message_end), fs:write(path=out)"
    );
    assert_eq!(entry("").row(), "no grants");
    assert_eq!(
        entry("allow_network = true").row(),
        "allow_network(no allowlist, reaches nothing)"
    );
    assert_eq!(
        entry("allow_network = true\nurl_allowlist = ['*']").row(),
        "allow_network(*)"
    );
}

#[test]
fn keys_lower_to_capabilities() {
    let grants = entry(EVERY_KEY);
    assert_eq!(grants.front_end(), FrontEnd::Entry);
    insta::assert_snapshot!(Vec::from_iter(grants.iter().map(ToString::to_string)).join("\n"));
    assert_eq!(entry("").iter().count(), 0);
}

#[test]
fn a_mistake_points_to_its_line() {
    let mistakes = [
        "allow_fss = true",
        "Allow_FS = true",
        "allow_fs = 'yes'",
        "allow_fs = true\nallow_fs = false",
        "timeout_ms = 0",
        "sha256 = 'abc'",
        &format!("sha256 = '{}'", "g".repeat(64)),
        "allow_tools = ['read', 'python']",
        "url_allowlist = ['api.*.test']\ngrants = ['fs:raed', 'fs:read', 'storage:quota=33mb']",
        "allow_store = true\ngrants = ['storage:quota=2mb']",
        "secrets = [{ env = 'A', hots = 'a.test', header = 'X' }]",
        "config = { list = [1] }",
        "[[extensions]]\nallow_fs = true",
        "[[extensions]]\npath = ' '",
    ];
    insta::assert_snapshot!(mistakes.map(|keys| try_entry(keys).unwrap_err()).join("\n"));
}

#[test]
fn single_brackets_are_explained() {
    let error = Entry::all_in(&file("\n[extensions]\npath = 'a.wasm'")).unwrap_err();
    assert_eq!(error.line(), Some(2));
    assert!(error.to_string().contains("double brackets"), "{error}");
    assert_eq!(
        ConfigError::new("a.toml", "gone")
            .with_help("find it")
            .to_string(),
        "a.toml: gone (find it)"
    );
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let text =
        format!("\u{feff}[[extensions]]\npath = 'a.wasm'\n{EVERY_KEY}").replace('\n', "\r\n");
    let saved = file(&text);
    let grants = Entry::all_in(&saved).unwrap()[0]
        .grants(&saved, &menshen_policy::Catalog::standard())
        .unwrap();
    assert_eq!(grants.row(), entry(EVERY_KEY).row());
    assert_eq!(
        entry("allow_tools = [' Read ']\nevents = [' Input']").row(),
        "allow_tools(read), events(input)"
    );
}

#[test]
fn secrets_and_settings_are_read() {
    let text = format!(
        "[[extensions]]\npath = 'a'\nsha256 = '{}'\nconfig = {{ a = 'x', b = 2 }}\nsecrets = [{{ env = 'E', host = 'a.test', header = 'H' }}]",
        "aB".repeat(32)
    );
    let entry = Entry::all_in(&file(&text)).unwrap().remove(0);
    assert_eq!(entry.secrets, [Secret::new("E", "a.test", "H", "")]);
    assert_eq!(Vec::from_iter(entry.config.values()), ["x", "2"]);
}

#[test]
fn an_unknown_top_level_key_is_a_remark_with_the_nearest_key() {
    let remarks = file("model = 'a'\nmodle = 'b'\ntheme = 1")
        .unknown_keys(&["model"])
        .unwrap();
    assert_eq!(
        Vec::from_iter(remarks.iter().map(ToString::to_string)),
        [
            "config.toml:2:1: unknown key `modle` is ignored (did you mean `model`?)",
            "config.toml:3:1: unknown key `theme` is ignored"
        ]
    );
}

#[test]
fn a_config_never_shows_its_text() {
    let file = file("api_key = 'sk-1' oops");
    let shown = format!("{file:?} {}", Entry::all_in(&file).unwrap_err());
    assert!(
        shown.starts_with("ConfigFile(\"config.toml\") config.toml:1:") && !shown.contains("sk-1"),
        "{shown}"
    );
}

#[test]
fn paths_start_from_the_base_or_the_home_folder() {
    for (written, meant) in [
        ("a", "/base/a"),
        ("/a", "/a"),
        (" ~/a ", "/me/a"),
        ("$HOME/a", "/me/a"),
        ("~a", "/base/~a"),
    ] {
        assert_eq!(
            file("").resolve(written, Path::new("/me")),
            Path::new(meant)
        );
    }
}

#[test]
fn risky_grants_warn_alike_as_keys_and_as_capability_strings() {
    let (network, host) = (
        "allow_network = true\nurl_allowlist = ['a.test']\n",
        "network:host=a.test",
    );
    for (keys, capabilities, expected) in [
        (
            "allow_network = true\nurl_allowlist = ['*']".into(),
            vec!["network:any(allow_private)"],
            "set block_private_network = true",
        ),
        (
            "allow_network = true\nurl_allowlist = ['*']\nblock_private_network = true".into(),
            vec!["network:any"],
            "any public host",
        ),
        (
            format!("{network}events = ['input']"),
            vec![host, "events:subscribe"],
            "allow_network and events",
        ),
        (
            format!("{network}allow_store = true"),
            vec![host, "storage:kv"],
            "allow_network and allow_store",
        ),
        (
            format!("{network}allow_context = true"),
            vec![host, "context:set"],
            "DANGER: has allow_network and allow_context",
        ),
        (
            "allow_tools = ['bash']".into(),
            vec!["tool:name=bash"],
            "DANGER: has bash",
        ),
        (
            "allow_send_message = true".into(),
            vec!["message:send"],
            "allow_send_message",
        ),
    ] {
        let warnings = entry(&keys).warnings();
        assert!(
            matches!(&warnings[..], [warning] if warning.contains(expected)),
            "{keys}: {warnings:?}"
        );
        assert_eq!(granted(FrontEnd::Flags, &capabilities).warnings(), warnings);
    }
    assert_eq!(
        entry("allow_network = true\nallow_store = true")
            .warnings()
            .len(),
        1
    );
}

#[test]
fn harmless_grants_do_not_warn() {
    let keys = "allow_tools = ['find', 'read']\nallow_fs = true\nallow_store = true\nallow_context = true\nevents = ['input']";
    assert_eq!(
        [entry(keys).warnings(), entry(keys).review_warnings()].concat(),
        [""; 0]
    );
}

#[test]
fn reading_files_with_network_is_pointed_out_in_a_review_only() {
    for reading in ["fs:read=a", "tool:name=read", "tool:name=grep"] {
        let grants = granted(FrontEnd::Manifest, &[reading, "network:host=a.test"]);
        assert_eq!(grants.warnings(), [""; 0]);
        assert!(
            grants
                .review_warnings()
                .concat()
                .contains("send your files away"),
            "{reading}"
        );
    }
    assert_eq!(
        granted(FrontEnd::Manifest, &["network:host=a.test"]).review_warnings(),
        [""; 0]
    );
}

#[test]
fn what_pasting_left_in_a_line_is_named() {
    for (text, words) in [
        ("```toml\n[[extensions]]\n```", "remove the Markdown fences"),
        ("[[extensions]]\npath =\u{a0}\"a.wasm\"", "no-break"),
        ("[[extensions]]\npath = “a.wasm”", "curly quotes"),
    ] {
        let file = menshen_policy::ConfigFile::new("config.toml", ".", text);
        let error = menshen_policy::Entry::all_in(&file).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn an_entry_finds_its_own_table_among_entries_of_one_path() {
    let file = file("extensions = [{ path = 'a', memory_mb = 1 }, { path = 'a', memory_mb = 2 }]");
    let entries = Entry::all_in(&file).unwrap();
    assert_eq!(entries[1].table_in(&file)["memory_mb"], 2.into());
}

#[test]
fn an_entry_names_a_file_an_npm_package_or_a_command() {
    let origin = |keys: &str| {
        let entries = Entry::all_in(&file(&format!("[[extensions]]\n{keys}")));
        entries.map(|entries| entries[0].origin().get_ref().clone())
    };
    for keys in ["path = 'a'", "npm = 'a'", "command = ['a', 'b']"] {
        assert_eq!(origin(keys).unwrap(), "a");
    }
    let pinned = format!("command = ['a']\nsha256 = '{}'", "0".repeat(64));
    for (keys, words) in [
        ("command = ['a']\nnpm = 'a'", "has no `path` or `npm`"),
        ("command = ['a']\npath = 'a'", "has no `path` or `npm`"),
        (&pinned, "cannot pin a native program"),
        ("command = []", "names no program"),
        ("command = [' ']", "names no program"),
        ("npm = 'a'\npath = 'a'", "not both"),
        ("npm = ' '", "`npm` is empty"),
    ] {
        let error = origin(keys).unwrap_err().to_string();
        assert!(error.contains(words), "{keys}: {error}");
    }
}

#[test]
fn a_packages_table_is_an_entry_with_its_id_as_the_path() {
    let text = "[packages.'com.a']\nallow_fs = true\n[packages.'game/com.a']\nmemory_mb = 1";
    let tables = Entry::packages_in(&file(text)).unwrap();
    assert_eq!(
        Vec::from_iter(tables.iter().map(|it| it.path.get_ref())),
        ["com.a", "game/com.a"]
    );
    assert!(Entry::packages_in(&file("")).unwrap().is_empty());

    for (text, words) in [
        ("[packages.com.a]", "write the whole id in quotes"),
        ("[packages.'com.a']\n[packages.' COM.a']", "has two tables"),
        ("[packages.'com.a']\npath = 'a'", "`path` in [packages]"),
    ] {
        let error = Entry::packages_in(&file(text)).unwrap_err().to_string();
        assert!(error.contains(words), "{text}: {error}");
    }
}

#[test]
fn a_secret_with_a_stand_in_is_the_same_in_code_and_in_a_config() {
    let text = "[[extensions]]\nnpm = 'a'\nsecrets = [{ env = 'E', as = 'V', host = 'a.test' }]";
    assert_eq!(
        Entry::all_in(&file(text)).unwrap()[0].secrets,
        [Secret::standing_in("E", "V", "a.test")]
    );
}

#[test]
fn the_strings_of_a_damaged_file_are_still_found() {
    let text = "a = 'x'\nn = 1\n[b]\nc = ['y', { d = 'z' }]\n";
    assert_eq!(file(text).most_values(), 8);
    for (text, is_valid) in [(text.to_owned(), true), (format!("{text}oops"), false)] {
        let mut found = Vec::new();
        let note = |keys: &[&str], text: &str| found.push(format!("{}={text}", keys.join(".")));
        assert_eq!(file(&text).visit_strings(note), is_valid);
        assert_eq!(found, ["a=x", "b.c=y", "b.c.d=z"]);
    }
}
