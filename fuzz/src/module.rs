//! A path that the bundler asks the host for, while it follows a script's imports.

// It is private to its crate.
#[expect(dead_code, reason = "no package is made")]
#[path = "../../crates/menshen/src/runtime/script/files.rs"]
mod files;

use std::fs;
use std::sync::LazyLock;

use menshen_gate::{Credential, Protected};
use tempfile::TempDir;

use self::files::{Files, Question};
use crate::origin::Origin;

const CODE: &str = "export {}";
const TOKEN: &str = "a-made-up-token";
const IMPORTABLE: [&str; 3] = ["main.js", "lib/a.ts", "node_modules/a/b.json"];
const PRIVATE: [&str; 6] = [
    "../outside.js",
    ".hidden.js",
    ".git/hook.js",
    "data.json",
    "notes.txt",
    "home/a.js",
];

static FILES: LazyLock<(Files, TempDir)> = LazyLock::new(|| {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("plugin");
    let files = (IMPORTABLE.map(|it| (it, CODE)).into_iter())
        .chain(PRIVATE.map(|it| (it, "private")))
        .chain([("token.js", TOKEN)]);
    for (path, text) in files {
        fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        fs::write(folder.join(path), text).unwrap();
    }
    #[cfg(unix)]
    for (index, target) in PRIVATE.into_iter().chain(["..", "."]).enumerate() {
        std::os::unix::fs::symlink(target, folder.join(format!("link{index}.js"))).unwrap();
    }
    let protected = Protected::default();
    protected.hide(&folder.join("home"), "the home folder");
    protected.hide_value(TOKEN, Credential::Secret);
    let origin = Origin::Path(folder.join("main.js"));
    let files = Files::new(&origin, origin.read().unwrap(), &protected, None);
    (files.unwrap(), root)
});

pub(crate) fn check(path: &str) {
    let kind = FILES.0.answer(Question::Kind, path);
    match FILES.0.answer(Question::Contents, path) {
        Ok(contents) => {
            assert_eq!(String::from_utf8_lossy(&contents), CODE);
            assert_eq!(kind.as_deref(), Ok(&b"file"[..]));
        }
        Err(why) => assert!(!IMPORTABLE.contains(&path), "{why}"),
    }
}
