//! A package's files, read once into memory, so that what is checked is what is used.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;
use std::time::UNIX_EPOCH;

use menshen_gate::disk;
use menshen_policy::one_line;
use walkdir::WalkDir;
use zip::ZipArchive;

use super::error::{At, PackageError};
use super::{MAIN_FILES, integrity};
use crate::origin::is_importable;

const MAX_BYTES: u64 = 256 << 20;
const MAX_ENTRIES: usize = 10_000;
/// Counted apart from the entries, since a zip need not list the folders that its paths imply.
const MAX_FOLDERS: usize = 10_000;
const MAX_PATH_BYTES: usize = 512;
/// Room for the headers of an archive whose files are stored without compression.
pub(super) const MAX_ZIP_BYTES: u64 = MAX_BYTES + (32 << 20);

/// What a folder is taken to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// A finished package.
    Finished,
    /// The same, of which only the manifest and the code are to be read.
    CodeOnly,
    /// An author's working folder, with build output and private files beside the package.
    Working,
}

impl Layout {
    /// The leading part of `path` that keeps it out of the package, if there is one.
    fn excluded_part(self, path: &str) -> Option<&str> {
        let mut end = 0;
        path.split('/').enumerate().find_map(|(depth, name)| {
            end += name.len() + usize::from(depth > 0);
            self.excludes(name, depth == 0).then(|| &path[..end])
        })
    }

    fn excludes(self, name: &str, at_root: bool) -> bool {
        let never_packaged = matches!(name, ".git" | ".DS_Store" | "__MACOSX" | "Thumbs.db")
            || (at_root && name == "data");
        let authors_own = name.starts_with('.')
            || matches!(name, "node_modules" | "__pycache__")
            || (at_root && matches!(name, "target" | "venv"))
            || (at_root && (name.ends_with(".zip") || name.ends_with(".mclplug")));
        never_packaged || (self == Self::Working && authors_own)
    }
}

/// Whether a file of a working folder goes into its package without being imported by name.
pub(crate) fn is_packed(path: &str) -> bool {
    Layout::Working.excluded_part(path).is_none()
}

/// Files by their path from the package's root, with `/` between the parts.
#[derive(Default)]
pub(super) struct Contents {
    pub(super) files: BTreeMap<String, Vec<u8>>,
    pub(super) left_out: BTreeSet<String>,
    /// Each file of a folder, with its size and the nanosecond at which it was last modified.
    pub(super) listing: BTreeMap<String, (u64, u128)>,
}

impl Contents {
    pub(super) fn from_folder(folder: &Path, layout: Layout) -> Result<Self, PackageError> {
        let mut contents = Self::default();
        let mut listed = Vec::new();
        let mut allowance = Allowance::default();
        let mut folders = 0;
        let mut walk = WalkDir::new(folder).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.map_err(io::Error::from).at(folder)?;
            let refuse = |why| PackageError::invalid(folder, why);
            let relative = entry.path().strip_prefix(folder).unwrap_or(entry.path());
            if let Some(part) = layout.excluded_part(&slashed(&relative.to_string_lossy())) {
                contents.left_out.insert(part.to_owned());
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
                continue;
            }
            let name = relative
                .to_str()
                .ok_or_else(|| refuse(about(&relative.to_string_lossy(), "is not UTF-8")))?;
            let path = enclosed(name).map_err(refuse)?;
            if entry.file_type().is_dir() {
                folders += 1;
                check_folder_count(folders).map_err(refuse)?;
            } else if entry.file_type().is_file() {
                let metadata = entry.metadata().map_err(io::Error::from).at(entry.path())?;
                let (size, modified) = (metadata.len(), metadata.modified().at(entry.path())?);
                let modified = modified.duration_since(UNIX_EPOCH).unwrap_or_default();
                allowance.spend(size).map_err(refuse)?;
                (contents.listing).insert(path.clone(), (size, modified.as_nanos()));
                listed.push((path, entry.into_path(), size));
            } else {
                return Err(refuse(about(name, NOT_A_PLAIN_FILE)));
            }
        }
        refuse_clashes(listed.iter().map(|(path, ..)| path.as_str()))
            .map_err(|why| PackageError::invalid(folder, why))?;
        listed.retain(|(path, ..)| layout != Layout::CodeOnly || is_code(path));
        for (path, location, size) in listed {
            let bytes = File::open(&location).and_then(|file| read_sized(file, size));
            contents.files.insert(path, bytes.at(&location)?);
        }
        Ok(contents)
    }

    pub(super) fn from_zip(zip: &Path) -> Result<Self, PackageError> {
        let file = File::open(zip).at(zip)?;
        if file.metadata().at(zip)?.len() > MAX_ZIP_BYTES {
            return Err(PackageError::invalid(zip, too_large()));
        }
        Self::unzip(BufReader::new(file)).map_err(|why| PackageError::invalid(zip, why))
    }

    pub(super) fn unzip(mut zip: impl Read + Seek) -> Result<Self, String> {
        let first_name = first_name_in(&mut zip);
        let unreadable = |error| match first_name {
            Some(_) => format!("the zip is cut off or damaged: {error}"),
            None => format!("not a package's folder, nor a readable zip: {error}"),
        };
        let mut archive = ZipArchive::new(zip).map_err(unreadable)?;
        if archive.has_duplicate_names() {
            return Err("the zip has two entries of the same name".into());
        }
        let mut contents = Self::default();
        let mut listed = Vec::new();
        let mut allowance = Allowance::default();
        // Every header is judged before anything is inflated.
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index).map_err(unreadable)?;
            let name = entry.name().map_err(unreadable)?;
            let path = enclosed(&name)?;
            allowance.spend(entry.size())?;
            if entry.is_symlink() {
                return Err(about(&name, NOT_A_PLAIN_FILE));
            } else if let Some(part) = Layout::Finished.excluded_part(&path) {
                contents.left_out.insert(part.to_owned());
            } else if !entry.is_dir() && !path.is_empty() {
                listed.push((path, index, entry.size()));
            }
        }
        refuse_clashes(listed.iter().map(|(path, ..)| path.as_str()))?;
        for (path, index, size) in listed {
            let entry = archive.by_index(index).map_err(io::Error::other);
            let bytes = entry
                .and_then(|entry| read_sized(entry, size))
                .map_err(|error| about(&path, &format!("cannot be unpacked: {error}")))?;
            contents.files.insert(path, bytes);
        }
        // A signed zip starts with it. A zip's index has no checksum, so damage there could hide the
        // signature, and the package would pass for an unsigned one.
        let starts_with_integrity = first_name.as_deref() == Some(integrity::FILE_NAME);
        if starts_with_integrity && contents.find(integrity::FILE_NAME).is_none() {
            return Err(format!(
                "the zip is damaged: its index has lost {}",
                integrity::FILE_NAME
            ));
        }
        Ok(contents)
    }

    /// Checks that the limits leave room for one more file.
    pub(super) fn check_room_for(&self, file: &[u8]) -> Result<(), String> {
        let mut allowance = Allowance::default();
        let mut files = self.files.values().map(Vec::as_slice).chain([file]);
        files.try_for_each(|bytes| allowance.spend(bytes.len() as u64))
    }

    /// Adds files that were left out, within the limits.
    pub(super) fn include(&mut self, files: BTreeMap<String, Vec<u8>>) -> Result<(), String> {
        for (path, bytes) in files {
            if let Some(part) = Layout::Finished.excluded_part(&path) {
                return Err(format!(
                    "it imports {path}, and no package can hold `{part}`"
                ));
            }
            self.files.entry(enclosed(&path)?).or_insert(bytes);
        }
        let holds = |folder: &str| (self.files.keys()).any(|it| Path::new(it).starts_with(folder));
        let rest = |name: &String| match holds(name) {
            true => format!("the rest of {name}"),
            false => name.clone(),
        };
        self.left_out = self.left_out.iter().map(rest).collect();
        refuse_clashes(self.files.keys().map(String::as_str))
    }

    /// The path and bytes of the file called `name`, in any letter case.
    pub(super) fn find(&self, name: &str) -> Option<(&str, &[u8])> {
        self.files
            .iter()
            .find(|(path, _)| path.eq_ignore_ascii_case(name))
            .map(|(path, bytes)| (path.as_str(), bytes.as_slice()))
    }
}

/// The name of the first entry, which is found without the zip's index.
fn first_name_in(zip: &mut impl Read) -> Option<String> {
    let first = zip::read::read_zipfile_from_stream(zip).ok()??;
    Some(first.name().ok()?.into())
}

/// Whether a host needs this file to run the package. No plugin can reach the others.
pub(super) fn is_code(path: &str) -> bool {
    let is_component = path.eq_ignore_ascii_case(MAIN_FILES[0]);
    is_component || (is_importable(path) && !path.eq_ignore_ascii_case(integrity::FILE_NAME))
}

/// How much of the limits on entries and bytes is used.
#[derive(Default)]
struct Allowance {
    entries: usize,
    bytes: u64,
}

impl Allowance {
    fn spend(&mut self, bytes: u64) -> Result<(), String> {
        self.entries += 1;
        self.bytes = self.bytes.saturating_add(bytes);
        if self.entries > MAX_ENTRIES {
            Err(format!("the package has more than {MAX_ENTRIES} entries"))
        } else if self.bytes > MAX_BYTES {
            Err(too_large())
        } else {
            Ok(())
        }
    }
}

const NOT_A_PLAIN_FILE: &str = "is a link or a special file, which a package cannot hold";

fn check_folder_count(folders: usize) -> Result<(), String> {
    if folders > MAX_FOLDERS {
        return Err(format!("the package has more than {MAX_FOLDERS} folders"));
    }
    Ok(())
}

fn too_large() -> String {
    format!("the package is over {} MiB unpacked", MAX_BYTES >> 20)
}

fn about(name: &str, problem: &str) -> String {
    let name = &name[..name.floor_char_boundary(MAX_PATH_BYTES)];
    format!("`{}` {problem}", one_line(name))
}

/// Windows tools write `\` between the parts of a path, in zips too.
fn slashed(name: &str) -> String {
    name.replace('\\', "/")
}

/// The one spelling of an entry's path, if it stays inside the package on every system.
pub(super) fn enclosed(name: &str) -> Result<String, String> {
    let path = slashed(name);
    let parts: Vec<&str> = path
        .split('/')
        .filter(|part| !matches!(*part, "" | "."))
        .collect();
    // Windows drops trailing dots and spaces, so `.. ` climbs there as `..` does.
    let climbs = |part: &&str| part.trim_end_matches(['.', ' ']).is_empty();
    if path.starts_with('/') || path.get(1..2) == Some(":") || parts.iter().any(climbs) {
        Err(about(name, "leads outside the package"))
    } else if path.contains(|c: char| c.is_control() || c == ':') {
        Err(about(
            name,
            "has a colon or a control character in its name",
        ))
    } else if cfg!(windows) && parts.iter().any(|it| disk::is_special_on_windows(it)) {
        Err(about(name, "has a name that Windows does not allow"))
    } else if path.len() > MAX_PATH_BYTES {
        Err(about(name, &format!("is over {MAX_PATH_BYTES} bytes long")))
    } else {
        Ok(parts.join("/"))
    }
}

/// Refuses paths that some file system could not hold side by side, or that imply too many folders.
fn refuse_clashes<'a>(paths: impl Iterator<Item = &'a str> + Clone) -> Result<(), String> {
    let mut files = HashSet::new();
    if let Some(path) = paths
        .clone()
        .find(|path| !files.insert(path.to_lowercase()))
    {
        return Err(about(path, "occurs twice, letter case aside"));
    }
    let mut folders = HashSet::new();
    for folder in paths.flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end])) {
        if folders.insert(folder) && files.contains(&folder.to_lowercase()) {
            return Err(about(folder, "is both a file and a folder"));
        }
        check_folder_count(folders.len())?;
    }
    Ok(())
}

/// Reads a file whose size was counted against the limit, and stops if that size was untrue.
fn read_sized(file: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(usize::try_from(size).unwrap_or_default());
    file.take(size + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == size {
        Ok(bytes)
    } else {
        Err(io::Error::other("its size is not the one that was listed"))
    }
}
