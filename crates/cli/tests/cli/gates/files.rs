//! Files in the workspace, and what is off limits there.

use std::fs;

use menshen_testkit::{Run, fixture};
use serde_json::json;

use crate::support::{Menshen, entry};

const WRITE_ANYWHERE: &str = "allow_fs = true\ngrants = ['fs:write(path=., allow_delete)']";

fn read(menshen: &Menshen, path: &str) -> String {
    menshen.import("fs-read", json!([path]))
}

#[test]
fn a_closed_gate_is_named_whatever_the_path() {
    let menshen = Menshen::with_probe("");
    menshen.write("a.txt", "hello");
    for path in ["a.txt", "missing", "../outside"] {
        assert!(
            read(&menshen, path)
                .starts_with("error: filesystem access denied (set allow_fs = true "),
            "{path}"
        );
    }
}

#[test]
fn any_path_that_ends_inside_is_read_as_it_is() {
    let menshen = Menshen::with_probe("allow_fs = true");
    let absolute = menshen.write("子 目录/a.txt", "\u{feff}a\r\nb");
    for path in [
        "子 目录/a.txt",
        "./子 目录//a.txt",
        "../workspace/子 目录/a.txt",
        absolute.to_str().unwrap(),
    ] {
        assert_eq!(read(&menshen, path), "\u{feff}a\r\nb", "{path}");
    }
}

#[test]
fn a_refusal_does_not_reveal_what_exists_outside() {
    let menshen = Menshen::with_probe("allow_fs = true");
    menshen.write("../outside/real", "secret");
    menshen.write("../workspace-sibling/real", "secret");
    menshen.write("a.txt", "inside");
    for folder in [
        "../outside",
        "../workspace-sibling",
        menshen.root().join("outside").to_str().unwrap(),
    ] {
        let [real, fake] = ["real", "fake"]
            .map(|name| read(&menshen, &format!("{folder}/{name}")).replace(name, "_"));
        assert!(
            real.starts_with("error: filesystem access denied") && real == fake,
            "{real} and {fake}"
        );
    }
    assert_eq!(
        read(&menshen, "../outside/../workspace/a.txt"),
        read(&menshen, "../nowhere/../workspace/a.txt")
    );
}

#[test]
fn a_file_that_cannot_be_read_is_not_called_denied() {
    let menshen = Menshen::with_probe("allow_fs = true");
    menshen.write("folder/binary", [0xff, 0xfe, 0]);
    menshen.write("full", "x".repeat(1 << 20));
    menshen.write("over", "x".repeat((1 << 20) + 1));
    assert_eq!(read(&menshen, "full").len(), 1 << 20);
    for (path, cause) in [
        ("missing", "cannot read \"missing\""),
        ("folder", "not a regular file"),
        ("folder/binary", "not UTF-8"),
        ("over", "larger than 1 MiB"),
        ("a\0b", "NUL"),
        (&"a/".repeat(2049), "at most 4096 bytes"),
    ] {
        let answer = read(&menshen, path);
        assert!(
            answer.starts_with("error: ")
                && answer.contains(cause)
                && !answer.contains("access denied"),
            "{answer}"
        );
    }
}

#[test]
fn a_path_grant_covers_that_folder_alone() {
    let menshen = Menshen::with_invoke("grants = ['fs:read(path=docs)']");
    menshen.write("docs/sub/a", "");
    menshen.write("docs/b.md", "two");
    menshen.write("docs2/c", "hidden");
    assert_eq!(
        menshen.invoke("fs.list", json!(["docs"])),
        json!([{"name": "b.md", "kind": "file", "size": 3}, {"name": "sub", "kind": "dir", "size": 0}])
    );
    assert!(read(&menshen, "docs/../docs2/c").contains("add \"fs:read(path=docs2/c)\" to grants"));
    assert_eq!(
        menshen.invoke("fs.list", json!([]))["failure"]["kind"],
        "denied"
    );
}

#[test]
fn writing_and_deleting_take_their_own_grants() {
    let reader = Menshen::with_invoke("allow_fs = true");
    assert_eq!(
        reader.invoke("fs.write", json!(["out/a", "x"]))["failure"]["kind"],
        "denied"
    );
    assert!(!reader.workspace().join("out").exists());

    let writer = Menshen::with_invoke("grants = ['fs:write(path=out)']");
    assert_eq!(
        writer.invoke("fs.write", json!(["out/new/a", "error: text"])),
        json!(null)
    );
    assert_eq!(writer.read("out/new/a"), "error: text");
    assert_eq!(
        writer.invoke("fs.read", json!(["out/new/a"]))["failure"]["kind"],
        "denied"
    );
    assert!(
        writer.invoke("fs.delete", json!(["out/new/a"]))["failure"]["hint"]
            .to_string()
            .contains("allow_delete")
    );
    assert_eq!(
        writer.invoke("fs.write", json!(["out/big", "x".repeat((32 << 20) + 1)]))["failure"]["kind"],
        "limit"
    );

    writer.configure(&entry("probe-invoke.wasm", WRITE_ANYWHERE));
    assert_eq!(
        writer.invoke("fs.delete", json!(["out/new"]))["failure"]["kind"],
        "failed"
    );
    assert_eq!(
        writer.invoke("fs.delete", json!(["out/new/a"])),
        json!(null)
    );
    assert_eq!(
        fs::read_dir(writer.workspace().join("out/new"))
            .unwrap()
            .count(),
        0
    );
}

#[test]
fn some_things_are_off_limits_inside_the_workspace() {
    let menshen = Menshen::new();
    menshen.write(
        "plugins/p.wasm",
        fs::read(fixture("probe-invoke.wasm")).unwrap(),
    );
    menshen.write("key.txt", "sk-secret");
    menshen.write("state/note", "sk-secret");
    menshen.write(".git/config", "readable");
    let config =
        format!("api_key_file = 'key.txt'\n[[extensions]]\npath = 'plugins'\n{WRITE_ANYWHERE}");
    menshen.write("open.toml", &config);
    menshen.write("keyed.toml", format!("api_key = 'sk-secret'\n{config}"));
    let invoke = |config, operation, args| {
        let step = json!({"import": "invoke", "args": [operation, args]}).to_string();
        let mut command = menshen.command(&["call", "--config", config, "run", &step]);
        Run::of(command.env("MENSHEN_HOME", "state"))
            .success()
            .never_says("sk-secret")
    };
    for path in ["state/note", "STATE/note", "key.txt", "keyed.toml"] {
        invoke("keyed.toml", "fs.read", json!([path])).prints("off limits");
    }
    invoke("open.toml", "fs.read", json!(["open.toml"])).prints("api_key_file");
    invoke("open.toml", "fs.read", json!([".git/config"])).prints("readable");
    for path in [
        "state/config.toml",
        "key.txt",
        "open.toml",
        "settings.toml",
        ".menshen/config.toml",
        ".git/hooks/pre-commit",
        "sub/.GIT/config",
        "plugins/p.wasm",
        "plugins/new.js",
    ] {
        invoke("open.toml", "fs.write", json!([path, "x"])).prints("off limits");
        invoke("open.toml", "fs.delete", json!([path])).prints("off limits");
    }
    invoke("open.toml", "fs.write", json!([".gitignore", "x"])).prints("null");
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_symlink_is_judged_by_where_it_ends() {
        let menshen = Menshen::with_probe("grants = ['fs:read(path=docs)']");
        let inside = menshen.write("docs/a", "inside");
        let outside = menshen.write("../outside", "secret");
        menshen.write("ungranted", "secret");
        let link = |target: &str, name: &str| {
            symlink(target, menshen.workspace().join("docs").join(name)).unwrap()
        };
        link("a", "relative");
        link(inside.to_str().unwrap(), "absolute");
        link(outside.to_str().unwrap(), "out1");
        link("../../nowhere", "out2");
        link("../ungranted", "sideways");
        link("loop", "loop");
        assert_eq!(
            [
                read(&menshen, "docs/relative"),
                read(&menshen, "docs/absolute")
            ],
            ["inside"; 2]
        );
        assert_eq!(
            read(&menshen, "docs/out1"),
            read(&menshen, "docs/out2").replace("out2", "out1")
        );
        for path in ["docs/out1", "docs/sideways", "docs/loop"] {
            assert!(read(&menshen, path).contains("access denied"), "{path}");
        }
    }

    #[test]
    fn a_workspace_can_be_reached_through_a_symlink() {
        let menshen = Menshen::with_probe("allow_fs = true");
        menshen.write("a", "inside");
        let link = menshen.root().join("link");
        symlink(menshen.workspace(), &link).unwrap();
        let step = json!({"import": "fs-read", "args": [link.join("a")]}).to_string();
        Run::of(menshen.command(&["call", "run", &step]).current_dir(&link))
            .success()
            .prints("inside");
    }

    #[test]
    fn a_fifo_is_refused_without_waiting() {
        let menshen = Menshen::with_invoke(WRITE_ANYWHERE);
        Run::of(std::process::Command::new("mkfifo").arg(menshen.workspace().join("pipe")))
            .success();
        assert!(read(&menshen, "pipe").contains("not a regular file"));
        assert!(
            menshen
                .invoke("fs.write", json!(["pipe", "x"]))
                .to_string()
                .contains("not a regular file")
        );
        menshen
            .run(&["check", "--plugin", "pipe"])
            .exits(2)
            .reports("not a regular file");
    }

    #[test]
    fn a_write_keeps_the_mode_and_a_delete_spares_a_links_target() {
        let menshen = Menshen::with_invoke(WRITE_ANYWHERE);
        let script = menshen.write("run.sh", "old");
        fs::set_permissions(&script, fs::Permissions::from_mode(0o750)).unwrap();
        symlink("run.sh", menshen.workspace().join("link")).unwrap();
        menshen.invoke("fs.write", json!(["link", "new"]));
        menshen.invoke("fs.delete", json!(["link"]));
        assert_eq!(
            (
                menshen.read("run.sh").as_str(),
                script.metadata().unwrap().permissions().mode() & 0o777
            ),
            ("new", 0o750)
        );
        assert!(!menshen.workspace().join("link").is_symlink());
    }
}
