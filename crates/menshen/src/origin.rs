//! Where a plugin's code comes from, and reading it.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use menshen_gate::disk;

use crate::npm::Npm;

const MAX_PLUGIN_BYTES: u64 = 128 << 20;

#[derive(Clone)]
pub(crate) enum Origin {
    Path(PathBuf),
    Memory {
        name: String,
        code: Code,
    },
    Npm(Npm),
    /// A native program, by its name on the `PATH` or by its path.
    Command(String),
    /// A package that has views, and no code.
    Views {
        name: String,
    },
    /// Already known not to load, such as a package that has changed on disk.
    Failed {
        name: String,
        why: String,
    },
}

/// A plugin's file, read.
#[derive(Clone)]
pub(crate) struct Code {
    pub(crate) file_name: String,
    pub(crate) bytes: Arc<Vec<u8>>,
    /// The other files of its package, which a script can import.
    pub(crate) package: Option<Arc<BTreeMap<String, Vec<u8>>>>,
}

/// The hash that names compiled code. Every start takes it, so it is BLAKE3, which is several
/// times as fast as the SHA-256 that people pin.
pub(crate) type Fingerprint = [u8; 32];

impl Code {
    pub(crate) fn fingerprint(&self) -> Fingerprint {
        blake3::hash(&self.bytes).into()
    }
}

impl Origin {
    /// The plugin's file, as a path that means the same in any folder, or its name after `npm:` or
    /// `command:`.
    pub(crate) fn file(&self) -> Option<PathBuf> {
        match self {
            Self::Path(path) => std::path::absolute(path).ok(),
            Self::Command(program) => Some(format!("command:{program}").into()),
            Self::Npm(npm) => npm.written().map(PathBuf::from),
            Self::Memory { .. } | Self::Views { .. } | Self::Failed { .. } => None,
        }
    }

    /// A package from npm, or why `spec` names none. `resolve` makes a folder's path whole.
    pub(crate) fn npm(spec: &str, resolve: impl FnOnce(&str) -> PathBuf) -> Self {
        Npm::parse(spec, resolve).map_or_else(
            |why| Self::Failed {
                name: format!("{:.100}", spec.trim()),
                why,
            },
            Self::Npm,
        )
    }

    pub(crate) fn is_server(&self) -> bool {
        matches!(self, Self::Npm(_) | Self::Command(_))
    }

    pub(crate) fn is_script(&self) -> bool {
        let file = match self {
            Self::Path(path) => path,
            Self::Memory { code, .. } => Path::new(&code.file_name),
            Self::Npm(_) | Self::Command(_) | Self::Views { .. } | Self::Failed { .. } => {
                return false;
            }
        };
        is_script(file)
    }

    pub(crate) fn read(&self) -> Result<Code, String> {
        match self {
            Self::Memory { code, .. } => Ok(code.clone()),
            Self::Failed { why, .. } => Err(why.clone()),
            Self::Npm(_) | Self::Command(_) => Err("an MCP server is not one file".to_owned()),
            Self::Views { .. } => {
                Err("it has only views, which this host does not show".to_owned())
            }
            Self::Path(path) => {
                let bytes = disk::read_bounded(path, MAX_PLUGIN_BYTES)
                    .map_err(|error| cannot_read(path, &error))?;
                let file_name = path.file_name().unwrap_or_default().to_string_lossy();
                Ok(Code {
                    file_name: file_name.into_owned(),
                    bytes: Arc::new(bytes),
                    package: None,
                })
            }
        }
    }

    /// Hashes a file in passing. Finding memory for a large one takes longer than hashing it.
    pub(crate) fn fingerprint(&self) -> Result<Fingerprint, String> {
        let Self::Path(path) = self else {
            return Ok(self.read()?.fingerprint());
        };
        let mut hasher = blake3::Hasher::new();
        // Unlike the hasher's own, this buffer is not zeroed, so a small file touches little of it.
        disk::open_bounded(path, MAX_PLUGIN_BYTES)
            .map(|file| BufReader::with_capacity(64 << 10, file.take(MAX_PLUGIN_BYTES + 1)))
            .and_then(|mut file| io::copy(&mut file, &mut hasher))
            .map(|_| hasher.finalize().into())
            .map_err(|error| cannot_read(path, &error))
    }
}

pub(crate) fn has_extension(path: impl AsRef<Path>, extensions: &[&str]) -> bool {
    let extension = path.as_ref().extension().unwrap_or_default();
    extensions
        .iter()
        .any(|it| extension.eq_ignore_ascii_case(it))
}

pub(crate) fn is_script(path: impl AsRef<Path>) -> bool {
    has_extension(path, &["js", "mjs", "ts", "mts"])
}

/// Whether some script could import a file of this name.
pub(crate) fn is_importable(path: &str) -> bool {
    is_script(path) || has_extension(path, &["cjs", "json"])
}

fn cannot_read(path: &Path, error: &io::Error) -> String {
    format!("cannot read {}: {error}", path.display())
}
