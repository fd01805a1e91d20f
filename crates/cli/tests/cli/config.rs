//! Finding and reading the config, and what the operator sees of it.

use std::fs;

use menshen_testkit::{Run, fixture};
use serde_json::json;

use crate::support::{Menshen, entry};

fn copy_probe(menshen: &Menshen, path: &str) {
    menshen.write(path, fs::read(fixture("probe.wasm")).unwrap());
}

fn loaded(run: Run) -> Vec<String> {
    let json = run.success().json();
    json["plugins"]
        .as_array()
        .unwrap()
        .iter()
        .map(|plugin| plugin["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn an_unknown_key_is_an_error_in_an_entry_and_a_warning_at_the_top() {
    Menshen::with_probe("allow_stor = true")
        .run(&["tools"])
        .exits(2)
        .reports("config.toml:3:1: unknown key `allow_stor` in [[extensions]] (did you mean `allow_store`?)");
    let menshen = Menshen::new();
    menshen.configure("model = 'm'\ntheme = 'dark'");
    menshen
        .run(&["check"])
        .success()
        .reports("config.toml:2:1: unknown key `theme`")
        .never_says("`model`");
}

#[test]
fn check_finds_a_mistake_in_the_launchers_table() {
    let menshen = Menshen::new();
    menshen.configure("[launcher]\nstart_timeout = 5");
    menshen
        .run(&["check"])
        .exits(2)
        .reports("config.toml:2:1")
        .reports("start_timeout_ms");
}

#[test]
fn a_bad_list_item_fails_that_plugin_alone() {
    for (keys, cause) in [
        (
            "allow_tools = ['python']",
            "bash, edit, find, grep, ls, read, write",
        ),
        ("url_allowlist = ['api.*.test']", "a star"),
    ] {
        let menshen = Menshen::new();
        menshen.configure(&(entry("probe-invoke.wasm", keys) + &entry("probe.wasm", "")));
        menshen
            .run(&["call", "echo"])
            .success()
            .reports("\"probe-invoke\" did not load")
            .reports(cause);
    }
}

#[test]
fn a_config_that_is_not_utf8_says_so() {
    let menshen = Menshen::new();
    menshen.write(menshen.home().join("config.toml"), b"\xff\xfem\0");
    menshen
        .run(&["check"])
        .exits(2)
        .reports("config.toml: not UTF-8 text");
}

#[test]
fn paths_start_from_the_configs_folder_or_the_users_home() {
    let menshen = Menshen::new();
    ["etc/near.wasm", "../tilde.wasm", "../dollar.component.wasm"]
        .into_iter()
        .for_each(|path| copy_probe(&menshen, path));
    let entries = ["near.wasm", "~/tilde.wasm", "$HOME/dollar.component.wasm"]
        .map(|path| format!("[[extensions]]\npath = '{path}'\n"));
    menshen.write("etc/m.toml", entries.concat());
    menshen.configure(&entry("probe.wasm", ""));
    assert_eq!(
        loaded(menshen.run(&["tools", "--json", "--config", "etc/m.toml"])),
        ["near", "tilde", "dollar.component"]
    );
}

#[test]
fn menshen_home_may_start_with_a_tilde() {
    let menshen = Menshen::new();
    menshen.write("../.nanopi/config.toml", entry("probe.wasm", ""));
    assert_eq!(
        loaded(Run::of(
            menshen
                .command(&["tools", "--json"])
                .env("MENSHEN_HOME", "~/.nanopi")
        )),
        ["probe"]
    );
}

#[test]
fn a_folder_gives_its_plugins_in_order_up_to_max_files() {
    let menshen = Menshen::new();
    for name in ["b.wasm", "a.WASM", "deeper/c.wasm", "notes.txt", "._a.wasm"] {
        copy_probe(&menshen, &format!("../home/all/{name}"));
    }
    menshen.configure("[[extensions]]\npath = 'all'\nallow_fs = true\nmax_files = 2");
    let rows = "Plugin grants (2 plugins)\n  a                   allow_fs\n  b                   allow_fs\n";
    menshen.run(&["tools"]).success().prints(rows);
    menshen.configure("[[extensions]]\npath = 'all'\nmax_files = 1");
    menshen
        .run(&["check"])
        .exits(2)
        .reports("holds 2 plugins, over max_files = 1");
}

#[test]
fn a_plugin_loads_only_with_the_digest_that_the_config_gives() {
    let wrong = Menshen::with_probe(&format!("sha256 = '{}'", "0".repeat(64)))
        .run(&["check"])
        .exits(2);
    let digest = &wrong.stderr.split_once("its sha256 is ").unwrap().1[..64];
    Menshen::with_probe(&format!("sha256 = '{}'", digest.to_uppercase()))
        .run(&["check"])
        .success();
}

#[test]
fn a_projects_config_is_skipped_until_approved_and_then_appended() {
    let menshen = Menshen::with_probe("");
    copy_probe(&menshen, "tools/local.wasm");
    menshen.write(
        ".menshen/config.toml",
        "[[extensions]]\npath = 'tools/local.wasm'",
    );
    assert_eq!(
        loaded(menshen.run(&["tools", "--json", "--approve"])),
        ["probe", "local"]
    );
    assert_eq!(
        loaded(menshen.run(&["tools", "--json"]).reports("pass --approve")),
        ["probe"]
    );
    menshen.write(".menshen/config.toml", "not even toml");
    menshen
        .run(&["call", "echo"])
        .success()
        .reports("skipped the project's config");
    menshen
        .run(&["call", "--approve", "echo"])
        .exits(2)
        .reports("config.toml:1:");
}

#[test]
fn the_earlier_of_two_tools_stays_and_a_built_in_is_never_replaced() {
    let menshen = Menshen::new();
    menshen.configure(&(entry("probe.wasm", "allow_fs = true") + &entry("probe-invoke.wasm", "")));
    menshen.write("probe.json", json!({"tools": [{"name": "bash"}, {"name": "echo"}], "commands": [{"name": "probe"}, {"name": "a:b"}]}).to_string());
    let run = menshen
        .run(&["tools", "--json"])
        .reports("probe: its tool `bash` is left out: a built-in tool has that name")
        .reports("probe-invoke: its tool `echo` is left out: probe already has")
        .reports("its command `a:b` is left out");
    let offered = |kind: &str| {
        Vec::from_iter(
            run.json()[kind]
                .as_array()
                .unwrap()
                .iter()
                .map(|item| format!("{} {}", item["plugin"], item["name"]).replace('"', "")),
        )
    };
    assert_eq!(
        offered("tools"),
        ["probe echo", "probe-invoke run", "probe-invoke raw"]
    );
    assert_eq!(offered("commands"), ["probe-invoke probe-raw"]);
}

#[test]
fn tools_shows_the_rows_and_the_real_subscriptions() {
    let menshen = Menshen::with_probe(
        "allow_fs = true\nallow_store = true\nevents = ['input', 'message_end', 'turn_edn']",
    );
    menshen.write(
        "probe.json",
        json!({"events": ["input", "turn_end", "lunch"]}).to_string(),
    );
    let run = menshen.run(&["tools"]).success();
    insta::assert_snapshot!(format!("{}\n{}", run.stdout, run.stderr));
}

#[test]
fn start_up_warnings_name_the_plugin() {
    let run =
        Menshen::with_probe("allow_network = true\nurl_allowlist = ['*']\nallow_tools = ['bash']")
            .run(&["call", "echo"]);
    run.success()
        .reports("menshen: warning: probe: may reach any host")
        .reports("menshen: warning: probe: DANGER: has bash")
        .reports("process:run(program=NAME)");
}

#[test]
fn check_compares_imports_with_grants() {
    let menshen = Menshen::with_probe(
        "allow_fs = true\nallow_network = true\nurl_allowlist = ['a.test']\ngrants = ['fs:write=out']",
    );
    let report = menshen
        .run(&["check", "--json"])
        .success()
        .reports("can read files and use the network")
        .json();
    let unmet = Vec::from_iter(
        report["plugins"][0]["unmet"]
            .as_array()
            .unwrap()
            .iter()
            .map(|unmet| &unmet["import"]),
    );
    assert_eq!(
        unmet,
        [
            "host-store-get",
            "host-store-set",
            "host-set-context",
            "host-call-tool",
            "host-send-user-message"
        ]
    );
    assert_eq!(
        report["plugins"][0]["unused"],
        json!(["fs:write(path=out)"])
    );
    menshen
        .run(&["check"])
        .prints("unmet: it imports host-store-get; to allow that, set allow_store = true")
        .prints("unused: fs:write(path=out)");
    menshen
        .run(&["tools"])
        .never_says("can read files and use the network");
}
