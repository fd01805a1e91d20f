//! Folders that the operator grants outside the workspace.

use std::os::unix::fs::symlink;

use menshen_gate::Access;
use menshen_testkit::Sandbox;
use serde_json::json;

use crate::support::{Plugin, why};

#[tokio::test]
async fn an_absolute_grant_opens_its_folder_less_what_is_protected() {
    let elsewhere = Sandbox::new();
    let path = |name: &str| {
        elsewhere
            .workspace()
            .join(name)
            .to_str()
            .unwrap()
            .to_owned()
    };
    for name in ["notes/a", "notes/key", "notes2/a", "private"] {
        elsewhere.write(name, name);
    }
    symlink(path("private"), path("notes/link")).unwrap();
    let plugin = Plugin::with(&[
        &format!("fs:read(path={})", path("notes")),
        "fs:read(path=docs)",
    ]);
    for key in ["notes/key", "key"] {
        plugin.gate.protected().hide(path(key).as_ref(), "the key");
    }
    plugin.write("docs/a", "inside");
    plugin.write("top", "");

    let read = async |path: &str| plugin.ask("fs.read", json!([path])).await;
    assert_eq!(read(&path("notes/a")).await.unwrap(), "notes/a");
    assert_eq!(read("docs/a").await.unwrap(), "inside");
    assert_eq!(plugin.records()[0].target, path("notes/a"));
    for (name, expected) in [
        (
            path("notes/key"),
            "off limits to every plugin, as part of the key".to_owned(),
        ),
        (path("key"), "outside the workspace".to_owned()),
        (path("notes/link"), "leads outside the workspace".to_owned()),
        (
            path("notes/../private"),
            format!("fs:read(path={})", path("private")),
        ),
        (
            path("notes2/a"),
            format!("fs:read(path={})", path("notes2/a")),
        ),
        (path("notes/\0/../a"), "no NUL".to_owned()),
        ("top".to_owned(), "fs:read(path=top)".to_owned()),
    ] {
        assert!(why(read(&name).await).contains(&expected), "{name}");
    }
    let written = plugin.ask("fs.write", json!([path("notes/a"), ""])).await;
    assert!(why(written).contains(&format!("fs:write(path={})", path("notes/a"))));
}

#[tokio::test]
async fn the_whole_workspace_is_not_the_whole_disk() {
    let plugin = Plugin::with(&["fs:read", "fs:write(path=.)"]);
    let (outside, hidden) = (
        plugin.write("../outside", ""),
        plugin.write("../hidden", ""),
    );
    plugin.gate.protected().hide(&hidden, "the key");
    symlink(&outside, plugin.workspace().join("link")).unwrap();
    let in_git = outside.with_file_name(".git").join("config");
    for (path, access, has_hint) in [
        (outside, Access::Read, true),
        ("../outside".into(), Access::Read, false),
        (plugin.workspace().join("link"), Access::Read, false),
        (hidden, Access::Read, false),
        (in_git.clone(), Access::Read, true),
        (in_git, Access::Write, false),
        ("/\0".into(), Access::Read, false),
    ] {
        let refusal = plugin
            .caller
            .file(path.to_str().unwrap(), access)
            .err()
            .unwrap();
        assert_eq!(refusal.hint().is_some(), has_hint, "{refusal}");
    }
}

#[tokio::test]
async fn a_grant_above_the_workspace_covers_it_too() {
    let plugin = Plugin::with(&["fs:read(path=/)", "fs:write(path=.)"]);
    plugin.ask("fs.write", json!(["a", "alpha"])).await.unwrap();
    assert_eq!(plugin.ask("fs.read", json!(["a"])).await.unwrap(), "alpha");

    let workspace = plugin.gate.workspace();
    let real = |path: &std::path::Path| {
        workspace
            .real_path_anywhere(path.to_str().unwrap(), Access::Read)
            .unwrap()
    };
    assert_eq!(real(&plugin.workspace().join("a")), "a");
    assert_eq!(real(plugin.root()), plugin.root().to_str().unwrap());
    let home = std::env::home_dir().unwrap();
    assert_eq!(real("~/notes".as_ref()), real(&home.join("notes")));
}
