//! The paths in a package's zip, one on each line. The bytes are also tried as a zip of their own.

use std::fs;
use std::path::{Component, Path};

use menshen::package::Package;

use crate::{STANDARD, assert_printable, zipped};

const MANIFEST: &str =
    r#"{"id": "a.b", "name": "A", "version": "1", "author": "A", "apiVersion": "2.0"}"#;

/// `files.rs` names this, to list a package's own files. The `module` target asks for no list.
pub(crate) fn is_packed(_: &str) -> bool {
    true
}

pub(crate) fn check(input: &[u8]) {
    check_zip(input);
    let paths = String::from_utf8_lossy(input);
    let files = [("manifest.json", MANIFEST), ("main.js", "")].into_iter();
    if let Some(zip) = zipped(files.chain(paths.lines().map(|path| (path, "")))) {
        check_zip(&zip);
    }
}

fn check_zip(zip: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let [given, packed] = ["given.zip", "packed.zip"].map(|name| folder.path().join(name));
    fs::write(&given, zip).unwrap();
    let package = match Package::open(&given, &STANDARD) {
        Ok(package) => package,
        Err(error) => return error.to_string().lines().for_each(assert_printable),
    };
    for (path, _) in package.files() {
        let mut parts = Path::new(path).components();
        assert!(parts.all(|it| matches!(it, Component::Normal(_))), "{path}");
        assert!(!path.is_empty() && !path.contains('\\'), "{path}");
    }
    package.write_zip(&packed).unwrap();
    let again = Package::open(&packed, &STANDARD).unwrap();
    assert_eq!(again.digest(), package.digest());
}
