//! What a plugin can do to a file's Unix permissions.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use menshen_gate::Folder;
use serde_json::json;

use crate::support::{Plugin, why};

fn plugin() -> Plugin {
    Plugin::with(&["fs:read", "fs:write(path=out, allow_delete)"])
}

fn set_mode(plugin: &Plugin, path: &str, mode: u32) {
    fs::set_permissions(plugin.workspace().join(path), Permissions::from_mode(mode)).unwrap();
}

async fn mode_of(plugin: &Plugin, path: &str) -> String {
    let stat = plugin.ask("fs.stat", json!([path])).await.unwrap();
    format!("{:o}", stat["mode"].as_u64().unwrap())
}

#[tokio::test]
async fn restricting_takes_nothing_from_the_owner_and_gives_nobody_anything() {
    let plugin = plugin();
    plugin.write("out/a", "");
    for (path, before, asked, after) in [
        ("out/a", 0o664, 0o600, "600"),
        ("out/a", 0o744, 0, "700"),
        ("out/a", 0o640, 0o7777, "640"),
        ("out/a", 0o4755, 0o4750, "750"),
        ("out", 0o755, 0o750, "750"),
        // Without its sticky bit, everyone could delete the files of others.
        ("out", 0o1777, 0o777, "1777"),
    ] {
        set_mode(&plugin, path, before);
        let restricted = plugin.ask("fs.restrict", json!([path, asked])).await;
        restricted.unwrap();
        assert_eq!(mode_of(&plugin, path).await, after, "{before:o}");
    }
}

#[tokio::test]
async fn a_file_is_not_restricted_without_a_grant_or_through_a_hard_link() {
    let plugin = plugin();
    let (original, beside) = (plugin.write("a", ""), plugin.write("out/b", ""));
    fs::hard_link(original, beside.with_file_name("a")).unwrap();
    set_mode(&plugin, "a", 0o644);
    for (path, words) in [("a", "access denied"), ("out/a", "it is a hard link")] {
        let refusal = why(plugin.ask("fs.restrict", json!([path, 0])).await);
        assert!(refusal.contains(words), "{refusal}");
    }
    assert_eq!(mode_of(&plugin, "a").await, "644");

    let folder = Folder::open_ambient(&plugin.workspace()).unwrap();
    let names = ["out/a", "out/b"].map(|path| folder.at(path).hard_links().unwrap());
    assert_eq!(names, [2, 1]);
}

#[tokio::test]
async fn a_file_that_is_moved_over_another_can_be_run_alike_and_has_no_more_readers() {
    let plugin = plugin();
    for (moved, replaced, after) in [
        (0o644, 0o755, "755"),
        (0o644, 0o600, "600"),
        (0o600, 0o644, "600"),
        (0o755, 0o755, "755"),
        (0o755, 0o644, "644"),
    ] {
        for (path, mode) in [("out/new", moved), ("out/a", replaced)] {
            plugin.write(path, "");
            set_mode(&plugin, path, mode);
        }
        let renamed = plugin.ask("fs.rename", json!(["out/new", "out/a"])).await;
        renamed.unwrap();
        assert_eq!(mode_of(&plugin, "out/a").await, after);
    }
}
