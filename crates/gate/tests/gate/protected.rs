//! The paths, variables and values that no plugin gets.

use std::time::Duration;

use menshen_gate::{Credential, Missing, Protected, disk};
use menshen_testkit::{Reply, Sandbox, Server};
use serde_json::json;

use crate::support::{Plugin, why};

const KEY: &str = "key-of-12-ch";

#[test]
fn a_value_is_masked_once_it_is_too_long_to_be_a_word() {
    let protected = Protected::default();
    for (value, kind, shown) in [
        ("not-needed!", Credential::ApiKey, "not-needed!"),
        (KEY, Credential::ApiKey, "[API key]"),
        ("seven-c", Credential::Secret, "seven-c"),
        ("eight-ch", Credential::Secret, "[secret]"),
        ("eight-ch and more", Credential::Secret, "[secret]"),
    ] {
        protected.hide_value(&format!(" {value}\n"), kind);
        assert_eq!(protected.mask(&format!("<{value}>")), format!("<{shown}>"));
    }
}

#[test]
fn values_that_overlap_leave_no_part_showing() {
    let protected = Protected::default();
    for value in ["the file has key-", KEY, "-of-12-c"] {
        protected.hide_value(value, Credential::Secret);
    }
    let text = format!("the file has {KEY}, {KEY}{KEY}.");
    assert_eq!(protected.mask(&text), "[secret], [secret][secret].");
}

#[tokio::test]
async fn a_response_is_masked_as_it_arrives() {
    let (plugin, server) = (
        Plugin::with(&["network:host=127.0.0.1"]),
        Server::start(|_| Reply::ok(format!("<{KEY}>"))),
    );
    plugin.gate.protected().hide_value(KEY, Credential::ApiKey);
    let reply = plugin.ask("http.request", json!([{"url": server.url("/")}]));
    assert_eq!(reply.await.unwrap()["body"], "<************>");
}

#[test]
fn a_value_is_masked_inside_json_too() {
    let (protected, secret) = (Protected::default(), "a \"quoted\" word");
    protected.hide_value(secret, Credential::Secret);
    assert_eq!(
        protected.mask(&json!([secret]).to_string()),
        r#"["[secret]"]"#
    );
}

#[test]
fn a_variable_is_hidden_by_its_name_or_by_what_it_holds() {
    let protected = Protected::default();
    protected.hide_variable(" Unset_Token ", Credential::Secret);
    protected.hide_variable("CARGO_MANIFEST_DIR", Credential::Secret);
    protected.hide_value("short", Credential::Secret);
    protected.hide_value(KEY, Credential::ApiKey);
    for (name, value, is_hidden) in [
        ("unset_token", "x", true),
        ("COPY", env!("CARGO_MANIFEST_DIR"), true),
        ("COPY", " short ", true),
        ("HEADER", "Bearer key-of-12-ch", true),
        ("WORD", "shorter", false),
        ("EMPTY", "", false),
    ] {
        let hides = protected.hides_variable(name.as_ref(), value.as_ref());
        assert_eq!(hides, is_hidden, "{name}={value}");
    }
}

#[test]
fn only_what_is_hidden_beneath_a_folder_counts_within_it() {
    let (protected, sandbox) = (Protected::default(), Sandbox::new());
    let home = sandbox.workspace();
    let folder = home.join("plugin");
    protected.hide(&home, "the home");
    protected.hide(&folder.join("keys"), "a key");
    protected.freeze(&folder.join("main.js"), "a plugin");
    for (path, why) in [
        ("lib.js", None),
        ("main.js", None),
        ("Keys/a", Some("a key")),
    ] {
        assert_eq!(protected.hides_within(&folder, &folder.join(path)), why);
    }
}

#[tokio::test]
async fn a_file_is_read_masked_and_the_mask_is_not_written_over_the_credential() {
    let plugin = Plugin::with(&["fs:read", "fs:write(path=app)"]);
    plugin.gate.protected().hide_value(KEY, Credential::ApiKey);
    let write = async |text: &str| plugin.ask("fs.write", json!(["app/env", text])).await;
    plugin.write("app/env", format!("{}{KEY}", " ".repeat(1 << 19)));
    let masked = plugin.ask("fs.read", json!(["app/env"])).await.unwrap();
    assert_eq!(masked.as_str().unwrap().trim(), "[API key]");
    assert!(why(write("[API key]").await).contains("holds a credential"));
    for text in [&format!("[API key] {KEY}"), "none", "[API key]"] {
        write(text).await.unwrap();
        assert_eq!(plugin.read("app/env"), text);
    }
}

#[tokio::test]
async fn a_port_is_hidden_for_as_long_as_its_file_is_locked() {
    let plugin = Plugin::with(&["network:host=127.0.0.1"]);
    let server = Server::start(|_| Reply::ok(""));
    let (url, locks) = (server.url("/"), plugin.workspace());
    plugin.gate.protected().hide_ports_locked_in(&locks);
    let port = url.parse::<url::Url>().unwrap().port().unwrap();
    let get = async || plugin.ask("http.request", json!([{"url": url}])).await;

    let lock = disk::lock_within(&locks.join(port.to_string()), Duration::ZERO).unwrap();
    assert!(why(get().await).contains("console"));
    drop(lock);
    get().await.unwrap();
}

#[tokio::test]
async fn a_native_program_is_told_what_to_keep_out_as_the_disk_spells_it() {
    let plugin = Plugin::with(&["fs:read"]);
    let key = plugin.write("Key", "");
    plugin.gate.protected().hide(&key, "a key");
    let reach = plugin.call().reach(Missing::Refuse).await.unwrap();
    let named = |name| {
        let found = reach.off_limits.iter().find(|it| it.path.ends_with(name));
        found.map(|it| (it.what, it.is_readable))
    };
    assert_eq!(named("Key"), Some(("a key", false)));
    assert_eq!(named(".git"), Some((".git", true)));
}
