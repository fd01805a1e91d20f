//! The other names that a file answers to.
//!
//! macOS and Windows ignore case, macOS also ignores how an accent is encoded, and Windows adds
//! short names, streams, devices and endings that it drops.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf, Prefix};

use icu_normalizer::DecomposingNormalizerBorrowed;

/// What is in these runs with the operator's rights, at any depth.
pub(crate) const NEVER_WRITTEN: [&str; 2] = [".git", ".menshen"];

/// Which of [`NEVER_WRITTEN`] a path is in, however it is spelled.
pub(crate) fn never_written(path: &Path) -> Option<&'static str> {
    let folded = fold(path);
    (NEVER_WRITTEN.into_iter()).find(|name| folded.iter().any(|part| part == *name))
}

/// One spelling for all the paths that some disk takes for the same, whether or not they exist. It
/// is the same on every system, since Linux can mount such disks too.
pub(crate) fn fold(path: &Path) -> PathBuf {
    let mut path = plain(path).to_string_lossy().into_owned();
    if path.is_ascii() {
        path.make_ascii_lowercase();
        return path.into();
    }
    // HFS+ skips these marks of direction and joining.
    let is_skipped = |c: &char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let decompose = DecomposingNormalizerBorrowed::new_nfd();
    // Only the way through upper case takes `ſ` to `s`, and `ß` to `ss`.
    let letters = (decompose.normalize_iter(path.chars().filter(|c| !is_skipped(c))))
        .flat_map(char::to_lowercase)
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase);
    String::from_iter(decompose.normalize_iter(letters)).into()
}

/// Whether Windows takes one part of a path for something else than a file of that name: a drive, a
/// stream, a pattern, a device, or the name without its last dots and spaces.
pub fn is_special_on_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name);
    let stem = stem.trim_end().to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    name.contains(['<', '>', ':', '"', '|', '?', '*'])
        || name.ends_with(['.', ' '])
        || ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem.as_str())
        || port.is_some_and(|number| number.parse::<char>().is_ok_and(char::is_numeric))
}

/// Whether this system takes some part of a path for something else than a file of that name.
pub(crate) fn has_special_part(path: &Path) -> bool {
    let is_special = |part| matches!(part, Component::Normal(name) if is_special_on_windows(&name.to_string_lossy()));
    cfg!(windows) && plain(path).components().any(is_special)
}

/// Whether a path is on another machine or a device, unlike `base`. Windows offers the user's login
/// to a machine as soon as anything there is looked at. On other systems, no path is.
pub fn is_foreign(path: &Path, base: &Path) -> bool {
    let prefix = |path: &Path| match plain(path).components().next() {
        Some(Component::Prefix(it)) if !matches!(it.kind(), Prefix::Disk(_)) => {
            Some(fold(it.as_os_str().as_ref()))
        }
        _ => None,
    };
    cfg!(windows) && prefix(path).is_some_and(|it| Some(it) != prefix(base))
}

/// A path as people write it on Windows: `C:\a` for the system's `\\?\C:\a`, and for the `/C:/a` of a
/// guest that knows only POSIX paths.
pub(crate) fn plain(path: &Path) -> Cow<'_, Path> {
    let Some(text) = cfg!(windows).then(|| path.to_str()).flatten() else {
        return path.into();
    };
    let on_a_drive = |rest: &str| match rest.as_bytes() {
        [drive, b':'] if drive.is_ascii_alphabetic() => Some(format!(r"{rest}\")),
        [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic() => Some(rest.to_owned()),
        _ => None,
    };
    let plain = match text.strip_prefix(r"\\?\UNC\") {
        Some(share) => Some(format!(r"\\{share}")),
        None => (text.strip_prefix(r"\\?\").or(text.strip_prefix('/'))).and_then(on_a_drive),
    };
    plain.map_or(path.into(), |it| PathBuf::from(it).into())
}

/// The last part of a path as its folder lists it, if it exists and the system has other spellings.
pub(crate) fn on_disk(path: &Path) -> Option<OsString> {
    cfg_select! {
        windows => menshen_windows::name_on_disk(path).ok(),
        target_os = "macos" => {
            // Its `realpath` asks the disk for each name, but would follow a link.
            let real = (!path.is_symlink()).then(|| path.canonicalize().ok())??;
            Some(real.file_name()?.to_owned()).filter(|it| is_same(it, path.file_name()))
        }
        _ => { let _ = path; None }
    }
}

/// Whether a part of `relative` is, or may be, a short name such as `GIT~1`. No rule could tell
/// what it stands for.
pub(crate) fn has_short_name(base: &Path, relative: &Path) -> bool {
    let is_short = |path: &Path| {
        let name = path.file_name();
        name.is_some_and(|it| it.as_encoded_bytes().contains(&b'~'))
            && match on_disk(&base.join(path)) {
                Some(listed) => !is_same(&listed, name),
                None => base.join(path).symlink_metadata().is_ok(),
            }
    };
    cfg!(windows) && relative.ancestors().any(is_short)
}

pub(crate) fn is_same(name: &OsStr, other: Option<&OsStr>) -> bool {
    other.is_some_and(|other| fold(name.as_ref()) == fold(other.as_ref()))
}
