//! Bytes, appending, moving, and the quota on all that a plugin writes.

use std::fs;

use menshen_gate::effects::{self, FsRead};
use menshen_gate::{Credential, GateBuilder, Message, Profile, Request};
use menshen_policy::{FrontEnd, standard};
use serde_json::{Value, json};

use crate::support::{Plugin, why};

const WRITE_OUT: &str = "fs:write(path=out, allow_delete)";

fn text(kibibytes: usize) -> String {
    "x".repeat(kibibytes << 10)
}

#[tokio::test]
async fn bytes_cross_beside_the_json_with_credentials_blanked() {
    let plugin = Plugin::with(&["fs:read", WRITE_OUT]);
    plugin
        .gate
        .protected()
        .hide_value("hunter2hunter2", Credential::Secret);
    let (call, bytes) = (plugin.call(), b"\xff hunter2hunter2".to_vec());
    let write = |bytes| {
        call.exchange(
            "fs.write",
            Message::new(r#"["out/a", {"$bytes": 0}]"#.into(), vec![bytes]),
        )
    };
    write(bytes.clone()).await.unwrap();

    let read = call.exchange(
        "fs.readBytes",
        Message::new(r#"["out/a"]"#.into(), Vec::new()),
    );
    let blanked = b"\xff **************".to_vec();
    assert_eq!(
        read.await.unwrap(),
        Message::new(r#"{"$bytes":0}"#.into(), vec![blanked.clone()])
    );
    assert!(why(write(blanked).await).contains("would replace with its mask"));
    assert_eq!(fs::read(plugin.workspace().join("out/a")).unwrap(), bytes);
    assert!(
        why(plugin.ask("fs.readBytes", json!(["out/a"])).await)
            .contains("only the `requests` interface")
    );
}

#[tokio::test]
async fn max_read_mb_bounds_a_whole_read_and_names_itself() {
    let plugin = Plugin::new(
        GateBuilder::standard(),
        FrontEnd::Code,
        &["fs:read"],
        |it| it.max_read_mb = 2.try_into().ok(),
    );
    plugin.write("fits", text(2048));
    plugin.write("over", text(2048) + "x");
    let small = plugin.call();
    assert!(
        small
            .with_small_defaults()
            .invoke("fs.read", vec!["fits".into()])
            .await
            .is_ok()
    );
    assert!(
        why(plugin.ask("fs.read", json!(["over"])).await)
            .ends_with("larger than 2 MiB (raise max_read_mb, or use a stream)")
    );
    assert!(!why(plugin.ask("fs.read", json!(["none"])).await).contains("max_read_mb"));
}

#[tokio::test]
async fn appending_adds_to_a_file_unless_it_has_another_name() {
    let plugin = Plugin::with(&[WRITE_OUT]);
    for piece in ["a", "b"] {
        plugin
            .ask("fs.append", json!(["out/new/log", piece]))
            .await
            .unwrap();
    }
    assert_eq!(plugin.read("out/new/log"), "ab");
    let elsewhere = plugin.write("elsewhere", "kept");
    fs::hard_link(elsewhere, plugin.workspace().join("out/link")).unwrap();
    assert!(why(plugin.ask("fs.append", json!(["out/link", "!"])).await).contains("hard link"));
    assert_eq!(plugin.read("elsewhere"), "kept");
}

#[tokio::test]
async fn a_move_needs_both_ends_and_reveals_nothing() {
    let both = [WRITE_OUT, "fs:write(path=in)"];
    for (more, from, to, expected) in [
        (&[][..], "out/a", "in/a", None),
        (&[], "out/a", "top", Some("fs:write(path=top)")),
        (&[], "in/b", "out/b", Some("allow_delete")),
        (&[], "out/a", "out/.git", Some("off limits")),
        (&[], "out/none", "in/new/a", Some("cannot move")),
        (
            &["fs:read(path=in)"],
            "out/a",
            "in/a",
            Some("fs:read(path=out/a)"),
        ),
        (
            &["fs:read(path=in/new/a)"],
            "out/a",
            "in/new",
            Some("fs:read(path=out/a)"),
        ),
        (&["fs:read(path=other)"], "out/a", "in/a", None),
        (&["fs:read"], "out/a", "in/a", None),
    ] {
        let plugin = Plugin::with(&[&both, more].concat());
        plugin.write("out/a", "a");
        plugin.write("in/b", "b");
        let refusal = plugin
            .ask("fs.rename", json!([from, to]))
            .await
            .err()
            .map(|it| it.to_string());
        assert_eq!(
            refusal.is_some(),
            expected.is_some(),
            "{from} to {to}: {refusal:?}"
        );
        assert!(
            refusal
                .unwrap_or_default()
                .contains(expected.unwrap_or_default()),
            "{from} to {to}"
        );
        assert_eq!(plugin.read(expected.map_or(to, |_| "out/a")), "a");
        assert!(!plugin.workspace().join("in/new").exists());
    }
}

#[tokio::test]
async fn the_quota_counts_what_a_plugin_has_added_and_not_what_it_has_rewritten() {
    let plugin = Plugin::new(
        GateBuilder::standard(),
        FrontEnd::Code,
        &[WRITE_OUT],
        |it| it.write_quota_mb = 1.try_into().ok(),
    );
    plugin.write("out/operators", text(4096));
    for (step, (operation, args, fits)) in [
        ("fs.delete", json!(["out/operators"]), true),
        ("fs.write", json!(["out/a", text(1025)]), false),
        ("fs.write", json!(["out/a", text(1000)]), true),
        ("fs.write", json!(["out/a", text(1012)]), true),
        ("fs.append", json!(["out/a", text(13)]), false),
        ("fs.append", json!(["out/a", text(4)]), true),
        ("fs.write", json!(["out/b/c/d/e", ""]), false),
        ("fs.mkdir", json!(["out/b/c"]), true),
        ("fs.write", json!(["out/empty", ""]), false),
        ("fs.delete", json!(["out/a"]), true),
        ("fs.write", json!(["out/f", text(1016)]), true),
    ]
    .into_iter()
    .enumerate()
    {
        let hint = plugin
            .ask(operation, args)
            .await
            .err()
            .map(|it| it.hint().map(str::to_owned));
        assert_eq!(
            hint,
            (!fits).then(|| Some("raise write_quota_mb".to_owned())),
            "step {step}"
        );
    }
    let grant = &plugin.caller.grants().named("fs:write")[0];
    assert!(why(plugin.caller.granted_folder(grant)).contains("write_quota_mb cannot be enforced"));
}

#[cfg(unix)]
#[tokio::test]
async fn a_move_makes_no_symlink_and_carries_off_nothing_that_is_protected() {
    let plugin = Plugin::with(&["fs:read", WRITE_OUT]);
    (plugin.gate.protected()).hide_value("hunter2hunter2", Credential::Secret);
    for file in [
        "plain/in/a",
        "repo/in/.git/HEAD",
        "linked/a",
        "busy/.menshen-0.tmp",
    ] {
        plugin.write(format!("out/{file}"), "");
    }
    plugin.write("out/.env", "A=hunter2hunter2");
    plugin.write("out/saved", "A=[secret]");
    std::os::unix::fs::symlink("a", plugin.workspace().join("out/linked/link")).unwrap();
    let rename = async |from, to| {
        let paths = json!([format!("out/{from}"), format!("out/{to}")]);
        plugin.ask("fs.rename", paths).await
    };
    for (from, to, expected) in [
        ("linked/link", "new", "it is a symlink"),
        ("linked", "new", "it holds a symlink"),
        ("repo", "new", "it holds .git"),
        ("busy", "new", "being written"),
        ("busy/.menshen-0.tmp", "new", "being written"),
        ("saved", ".MENSHEN-1.TMP", "being written"),
        ("saved", ".env", "would replace with its mask"),
    ] {
        assert!(why(rename(from, to).await).contains(expected), "{from}");
    }
    rename("plain", ".menshen-notes").await.unwrap();
    rename("saved", "saved.tmp").await.unwrap();
    let read = plugin.ask("fs.read", json!(["out/busy/.menshen-0.tmp"]));
    assert_eq!(read.await.unwrap(), "");
}

#[tokio::test]
async fn the_quota_neither_drifts_nor_leaks() {
    let quota = |it: &mut Profile| it.write_quota_mb = 1.try_into().ok();
    let plugin = Plugin::new(GateBuilder::standard(), FrontEnd::Code, &[WRITE_OUT], quota);
    let call = plugin.call();
    let message = |args: Value| Message::new(args.to_string(), Vec::new());
    plugin.write("out/empty", "");
    for _ in 0..20 {
        for (operation, args) in [
            ("fs.write", json!(["out/new", text(100)])),
            ("fs.rename", json!(["out/new", "out/saved"])),
            ("fs.rename", json!(["out/saved", "out/saved"])),
            ("fs.append", json!(["out/log", "a"])),
            ("fs.append", json!(["out/log", text(3)])),
            ("fs.delete", json!(["out/log"])),
            ("fs.write", json!(["out/large", text(300)])),
        ] {
            plugin.ask(operation, args).await.unwrap();
        }
        let mut closings = Vec::new();
        for _ in 0..8 {
            let writer = call.exchange("fs.writeStream", message(json!(["out/large"])));
            let args = format!("[{}]", writer.await.unwrap().json);
            closings.push(call.exchange("stream.close", Message::new(args, Vec::new())));
        }
        futures::future::try_join_all(closings).await.unwrap();
    }
    // `saved` and `large` take 104 KiB.
    let rest = async |size| {
        plugin
            .ask("fs.write", json!(["out/rest", text(size)]))
            .await
    };
    assert!(why(rest(921).await).contains("quota"));
    rest(920).await.unwrap();
}

#[test]
fn an_apps_own_read_has_no_standard_one_beside_it() {
    let offers_bytes = |gate| {
        Plugin::new(gate, FrontEnd::Code, &[], |_| {})
            .caller
            .offers("fs.readBytes")
            .is_ok()
    };
    let (mut same, mut replaced) = (GateBuilder::standard(), GateBuilder::standard());
    same.register(FsRead);
    replaced.register(effects::from_fn(
        "fs.read",
        &standard::fs_read(),
        |need, (): ()| Ok(Request::new(need, ())),
        |()| Ok(()),
    ));
    assert_eq!([same, replaced].map(offers_bytes), [true, false]);
}

#[tokio::test]
async fn a_private_folder_needs_no_grant_and_nothing_is_moved_across_its_edge() {
    let plugin = Plugin::new(
        GateBuilder::standard(),
        FrontEnd::Code,
        &[WRITE_OUT],
        |it| {
            it.private_folders = Some(it.data_dir.join("private"));
        },
    );
    let (home, tmp) = ("/menshen/home/a", "/menshen/tmp/a");
    plugin.ask("fs.write", json!([home, "own"])).await.unwrap();
    plugin.ask("fs.rename", json!([home, tmp])).await.unwrap();
    plugin.write("out/a", "unread");
    for ends in [[tmp, "out/b"], ["out/a", tmp]] {
        assert!(why(plugin.ask("fs.rename", json!(ends)).await).contains("a private folder"));
    }
    assert_eq!(plugin.ask("fs.read", json!([tmp])).await.unwrap(), "own");
}
