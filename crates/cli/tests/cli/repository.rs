//! What a checkout must be like.

use std::fs;
use std::path::{Path, PathBuf};

use menshen_testkit::repository;

/// What tools make, and no commit holds.
const UNTRACKED: [&str; 4] = [".git", ".tools", "node_modules", "target"];

fn links(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries
        .filter(|entry| !UNTRACKED.iter().any(|name| entry.file_name() == *name))
        .flat_map(|entry| match entry.file_type().unwrap() {
            kind if kind.is_symlink() => vec![entry.path()],
            kind if kind.is_dir() => links(&entry.path()),
            _ => Vec::new(),
        })
        .collect()
}

/// Git on Windows, and many archives, turn a link into a text file.
#[test]
fn the_repository_has_no_symbolic_links() {
    assert_eq!(links(repository()), Vec::<PathBuf>::new());
}
