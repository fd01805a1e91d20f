//! The other names that macOS and Windows have for a file.

use menshen_gate::Protected;
use menshen_gate::disk::is_special_on_windows;
use menshen_policy::FailureKind;
use menshen_testkit::Sandbox;
use serde_json::json;

use crate::support::Plugin;

const EVERYTHING: [&str; 2] = ["fs:read", "fs:write(path=., allow_delete)"];

/// It may do anything, but `.git` is frozen and `configuration.toml` is hidden.
fn guarded() -> Plugin {
    let plugin = Plugin::with(&EVERYTHING);
    plugin.write(".git/config", "kept");
    plugin.write("own.txt", "own");
    let hidden = plugin.write("configuration.toml", "kept");
    plugin.gate.protected().hide(&hidden, "the config");
    plugin
}

async fn assert_denied(plugin: &Plugin, operation: &str, args: serde_json::Value) {
    let failure = plugin.ask(operation, args.clone()).await.unwrap_err();
    let about = format!("{operation} {args}: {failure}");
    assert_eq!(failure.kind(), FailureKind::Denied, "{about}");
    assert_eq!(failure.hint(), None, "{about}");
}

async fn assert_unchangeable(plugin: &Plugin, path: &str) {
    assert_denied(plugin, "fs.write", json!([path, "new"])).await;
    assert_denied(plugin, "fs.append", json!([path, "new"])).await;
    assert_denied(plugin, "fs.mkdir", json!([path])).await;
    assert_denied(plugin, "fs.delete", json!([path])).await;
    assert_denied(plugin, "fs.rename", json!(["own.txt", path])).await;
    assert_denied(plugin, "fs.rename", json!([path, "moved"])).await;
    assert_eq!(plugin.read(".git/config"), "kept");
    assert_eq!(plugin.read("configuration.toml"), "kept");
}

#[tokio::test]
async fn a_protected_name_is_refused_in_any_case_and_encoding_even_before_it_exists() {
    let plugin = guarded();
    let absent = plugin.workspace().join("caf\u{e9}.toml");
    plugin.gate.protected().freeze(&absent, "the config");
    for path in [
        ".GIT/config",
        ".g\u{200c}it/config",
        ".men\u{17f}hen/config.toml",
        "nested/.MEN\u{17f}HEN/config.toml",
        "CON\u{fb01}GURATION.toml",
        "cafe\u{301}.toml",
    ] {
        assert_unchangeable(&plugin, path).await;
    }
    assert_denied(&plugin, "fs.read", json!(["con\u{fb01}guration.toml"])).await;
    let unlike = plugin.ask("fs.write", json!(["cafe.toml", "new"])).await;
    unlike.unwrap();
}

#[test]
fn what_is_hidden_is_so_in_each_spelling_that_a_disk_takes_for_the_same() {
    let sandbox = Sandbox::new();
    let root = sandbox.workspace();
    for (hidden, other, is_same) in [
        (".MenShen", ".men\u{17f}hen", true),
        ("caf\u{e9}/key", "CAFE\u{301}/\u{212a}EY", true),
        ("config", "con\u{fb01}g", true),
        (".git", ".g\u{200c}it", true),
        ("strasse", "stra\u{1e9e}e", true),
        ("ΟΔΟΣ", "οδος", true),
        ("cafe", "caf\u{e9}", false),
    ] {
        let protected = Protected::default();
        protected.hide(&root.join(hidden), "a key");
        let what = protected.hides_within(&root, &root.join(other));
        assert_eq!(what.is_some(), is_same, "{other}");
    }
}

#[test]
fn windows_devices_drives_and_streams_are_recognised() {
    for name in [
        "nul", "COM1.txt", "lpt²", "con .txt", "C:evil", "a:stream", "a.", "a ",
    ] {
        assert!(is_special_on_windows(name), "{name:?}");
    }
    for name in ["Commons", "com.example", "com10", ".git", "a~1"] {
        assert!(!is_special_on_windows(name), "{name:?}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_name_that_is_special_on_windows_is_a_plain_file_on_linux() {
    let plugin = Plugin::with(&EVERYTHING);
    for name in ["nul", "a:stream", "a.", "GIT~1"] {
        plugin.ask("fs.write", json!([name, name])).await.unwrap();
        assert_eq!(plugin.ask("fs.read", json!([name])).await.unwrap(), name);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_link_that_differs_only_in_case_is_a_file_of_its_own_on_linux() {
    let plugin = Plugin::with(&EVERYTHING);
    let link = plugin.write("a", "kept").with_file_name("A");
    std::os::unix::fs::symlink("a", &link).unwrap();
    plugin.ask("fs.rename", json!(["a", "A"])).await.unwrap();
    assert!(link.is_symlink());
    assert_eq!(plugin.read("a"), "kept");
}

#[cfg(any(windows, target_os = "macos"))]
#[tokio::test]
async fn a_path_is_judged_in_the_case_that_the_disk_has() {
    let plugin = Plugin::with(&["fs:read(path=Public)", EVERYTHING[1]]);
    plugin.write("Public/a.txt", "a");
    plugin.write("private.txt", "private");
    let read = plugin.ask("fs.read", json!(["PUBLIC/A.TXT"])).await;
    assert_eq!(read.unwrap(), "a");
    let reveal = plugin.ask("fs.rename", json!(["private.txt", "PUBLIC/b.txt"]));
    assert_eq!(reveal.await.unwrap_err().kind(), FailureKind::Denied);
}

#[tokio::test]
async fn a_rename_can_change_only_the_case() {
    let plugin = Plugin::with(&EVERYTHING);
    plugin.write("Public/a.txt", "a");
    let rename = plugin.ask("fs.rename", json!(["Public/a.txt", "Public/A.txt"]));
    rename.await.unwrap();
    let listing = plugin.ask("fs.list", json!(["Public"])).await.unwrap();
    assert_eq!(listing[0]["name"], "A.txt");
}

#[cfg(windows)]
mod windows {
    use std::fs::File;
    use std::io::ErrorKind;
    use std::os::windows::fs::OpenOptionsExt;
    use std::path::Path;

    use menshen_gate::Folder;
    use menshen_gate::disk::{follow_links, is_foreign};

    use super::*;

    /// The temporary folder has to be on a disk that makes short names, as the system's does.
    fn short(plugin: &Plugin, path: &str) -> String {
        let name = menshen_windows::short_name(&plugin.workspace().join(path));
        name.unwrap().unwrap().into_string().unwrap()
    }

    #[tokio::test]
    async fn every_other_spelling_of_a_protected_file_is_refused() {
        let plugin = guarded();
        plugin.write("nested/.git/config", "kept");
        let (git, root) = (short(&plugin, ".git"), plugin.workspace());
        let root = root.display();
        for path in [
            git.clone(),
            format!("{git}/config"),
            format!(r"{}\config", git.to_lowercase()),
            format!("nested/{}/config", short(&plugin, "nested/.git")),
            ".git::$INDEX_ALLOCATION/config".to_owned(),
            ".git:$I30:$INDEX_ALLOCATION/config".to_owned(),
            ".git./config".to_owned(),
            ".git /config".to_owned(),
            r"nested\..\.git\config".to_owned(),
            ".menshen./config.toml".to_owned(),
        ] {
            assert_unchangeable(&plugin, &path).await;
        }
        for path in [
            short(&plugin, "configuration.toml"),
            "CONFIGURATION.TOML".to_owned(),
            "configuration.toml.".to_owned(),
            "configuration.toml . .".to_owned(),
            "configuration.toml::$DATA".to_owned(),
            "configuration.toml:stream".to_owned(),
            "configuration.tom?".to_owned(),
            "configuration<".to_owned(),
            format!(r"{root}\configuration.toml").to_uppercase(),
            format!(r"\\?\{root}\configuration.toml"),
            format!(r"\\?\{root}\configuration.toml."),
            format!(r"\\.\{root}\configuration.toml"),
            format!(r"\??\{root}\configuration.toml"),
            format!("/{root}/configuration.toml"),
        ] {
            assert_unchangeable(&plugin, &path).await;
            assert_denied(&plugin, "fs.read", json!([path])).await;
        }
    }

    #[test]
    fn a_path_that_is_taken_as_written_has_no_other_spelling_either() {
        let plugin = guarded();
        let folder = Folder::open_ambient(&plugin.workspace()).unwrap();
        let through_git = format!("{}/config", short(&plugin, ".git"));
        for path in [&through_git, "configuration.toml.", "own.txt:stream", "nul"] {
            let refusal = folder.at(path).write(b"new").unwrap_err();
            assert_eq!(refusal.kind(), ErrorKind::PermissionDenied, "{path}");
        }
        for _again in [false, true] {
            folder.at("notes~1.txt").write(b"new").unwrap();
        }
    }

    #[test]
    fn only_drives_and_the_share_of_the_base_may_be_looked_at() {
        let is_foreign = |path: &str, base: &str| is_foreign(path.as_ref(), base.as_ref());
        for path in [
            r"\\host\share\a",
            "//host/share/a",
            r"\\?\UNC\host\share\a",
            r"\\.\pipe\a",
            r"\\.\C:\a",
            r"\\?\GLOBALROOT\Device\Mup\host\share",
        ] {
            assert!(is_foreign(path, r"C:\work"), "{path}");
            assert!(is_foreign(path, r"\\host\other\work"), "{path}");
        }
        for path in [r"D:\a", r"\\?\D:\a", r"\a", "a", r"\\?\UNC\HOST\share\a"] {
            assert!(!is_foreign(path, r"\\host\share\work"), "{path}");
        }
    }

    #[test]
    fn only_a_letter_is_a_drive_in_a_posix_path() {
        let followed = |path: &str| follow_links(path.as_ref()).0.unwrap();
        assert_eq!(followed("/C:"), Path::new(r"C:\"));
        assert!(followed("/1:").has_root() && followed("/1:/a").has_root());
    }

    #[test]
    fn the_disk_is_not_asked_about_a_special_name() {
        let plugin = guarded();
        let name = |written| {
            let (followed, _) = follow_links(&plugin.workspace().join(written));
            followed.unwrap().file_name().unwrap().to_owned()
        };
        assert_eq!(["OWN.TXT", "OWN.TXT."].map(name), ["own.txt", "OWN.TXT."]);
    }

    #[test]
    fn a_folder_is_no_file() {
        let plugin = guarded();
        let folder = Folder::open_ambient(&plugin.workspace()).unwrap();
        let refusal = folder.at(".git").append(b"new").unwrap_err();
        assert_eq!(refusal.to_string(), "not a regular file");
    }

    #[tokio::test]
    async fn a_device_is_no_file() {
        let plugin = guarded();
        for path in ["nul", "nested/CON.txt", "conin$", r"\\.\nul"] {
            assert_unchangeable(&plugin, path).await;
            assert_denied(&plugin, "fs.read", json!([path])).await;
        }
    }

    #[tokio::test]
    async fn a_file_of_the_workspace_opens_under_each_of_its_usual_paths() {
        let plugin = Plugin::with(&[r"fs:read(path=my documents\notes)"]);
        let whole = plugin.write(r"my documents\notes\a.txt", "a");
        let whole = whole.to_str().unwrap();
        for path in [
            whole.to_owned(),
            whole.to_lowercase(),
            whole.replace('\\', "/"),
            format!(r"\\?\{whole}"),
            format!("/{}", whole.replace('\\', "/")),
            format!("{}/notes/a.txt", short(&plugin, "my documents")),
        ] {
            let read = plugin.ask("fs.read", json!([path])).await;
            assert_eq!(read.unwrap(), "a", "{path}");
        }
    }

    #[test]
    fn a_file_that_another_program_holds_is_left_whole_and_no_draft_stays() {
        let plugin = guarded();
        let folder = Folder::open_ambient(&plugin.workspace()).unwrap();
        let mut sharing_nothing = File::options();
        sharing_nothing.read(true).share_mode(0);
        let held = sharing_nothing.open(plugin.workspace().join("own.txt"));
        folder.at("own.txt").write(b"new").unwrap_err();
        drop(held.unwrap());
        assert_eq!(plugin.read("own.txt"), "own");
        assert_eq!(folder.at(".").list().unwrap().len(), 3);
    }
}
