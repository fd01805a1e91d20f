//! Where a path leads, whether or not anything is there.
//!
//! `canonicalize` fails on a missing file, which would tell a plugin what exists outside.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// Linux gives up at the same count.
const MAX_SYMLINKS: usize = 40;

/// Removes `.` and `..` without looking at the disk, so that a detour through a folder outside
/// says nothing about that folder.
pub(crate) fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(tidy.pop()),
            other => tidy.push(other),
        }
    }
    tidy
}

/// Follows every symlink in an absolute path, dangling ones too. `None` means a loop.
pub(crate) fn follow(path: &Path) -> Option<PathBuf> {
    follow_noting_links(path).0
}

/// As [`follow`], with the symlinks that it passes.
pub(crate) fn follow_noting_links(path: &Path) -> (Option<PathBuf>, Vec<PathBuf>) {
    let (mut real, mut passed) = (PathBuf::new(), Vec::new());
    let ended = walk(&mut real, path, &mut passed);
    (ended.map(|()| real), passed)
}

fn walk(real: &mut PathBuf, path: &Path, passed: &mut Vec<PathBuf>) -> Option<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            Component::Prefix(_) | Component::RootDir => real.push(component),
            Component::Normal(name) => {
                real.push(name);
                if let Ok(target) = fs::read_link(&real) {
                    if passed.len() == MAX_SYMLINKS {
                        return None;
                    }
                    passed.push(real.clone());
                    real.pop();
                    walk(real, &target, passed)?;
                }
            }
        }
    }
    Some(())
}
