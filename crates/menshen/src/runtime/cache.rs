//! Compiled components and scripts on disk. A damaged entry is compiled again, and a cache that cannot be
//! written only costs time.

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use menshen_gate::disk;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasmtime::Engine;
use wasmtime::component::Component;

use super::{ChildCompiler, checksum};
use crate::origin::Fingerprint;

const MAX_CACHE_BYTES: u64 = 2 << 30;
/// A package has hundreds of small entries, and a trim looks at every entry.
const TRIM_EVERY_BYTES: u64 = 32 << 20;
const EXTENSION: &str = "cwasm";
const MEMO_EXTENSION: &str = "failed";
const DATA_EXTENSION: &str = "data";
const MAX_MEMO_BYTES: u64 = 4096;

/// An entry is wasmtime's own artifact followed by its CRC-32.
pub(super) struct Cache {
    dir: PathBuf,
    /// Differs between versions and settings of the engine.
    engine_key: u64,
    kept_bytes: AtomicU64,
}

impl Cache {
    pub(super) fn new(dir: PathBuf, engine: &Engine) -> Self {
        let engine_key = BuildHasherDefault::<DefaultHasher>::new()
            .hash_one(engine.precompile_compatibility_hash());
        Self {
            dir,
            engine_key,
            kept_bytes: AtomicU64::new(0),
        }
    }

    pub(super) fn load(&self, engine: &Engine, fingerprint: &Fingerprint) -> Option<Component> {
        let path = self.path(fingerprint);
        if !checksum::is_intact(&disk::open_bounded(&path, MAX_CACHE_BYTES).ok()?).ok()? {
            return None;
        }
        #[expect(
            unsafe_code,
            reason = "mapping compiled code is what makes a warm start fast"
        )]
        // SAFETY: the entry is an artifact that `store` wrote, as its checksum has shown. Its folder is
        // private to this user and off limits to plugins, and entries are read-only and are
        // replaced by rename.
        unsafe {
            // Windows could neither replace nor trim an entry that is mapped, and Wine cannot map one.
            match cfg!(windows) {
                true => Component::deserialize(engine, fs::read(path).ok()?).ok(),
                false => Component::deserialize_file(engine, path).ok(),
            }
        }
    }

    /// Keeps what the compiler has just made, and loads it.
    pub(super) fn admit(
        &self,
        engine: &Engine,
        fingerprint: &Fingerprint,
        artifact: &[u8],
    ) -> wasmtime::Result<Component> {
        #[expect(unsafe_code, reason = "compiled code may come from a child process")]
        // SAFETY: the artifact is what `precompile_component` returned, in this process or in a
        // child that runs the same program.
        let component = unsafe { Component::deserialize(engine, artifact) }?;
        let path = self.path(fingerprint);
        if store(&path, &[artifact, &checksum::of(artifact)]).is_ok() {
            // The first check waits for the disk, which the next start then need not do.
            let _ = fs::File::open(path).and_then(|entry| checksum::is_intact(&entry));
            let _ = self.trim();
        }
        Ok(component)
    }

    /// What [`keep`](Self::keep) was given for `key`, if it is still there and whole.
    pub(super) fn recall<T: DeserializeOwned>(&self, key: &Fingerprint) -> Option<T> {
        let entry = disk::read_bounded(&self.data_path(key), MAX_CACHE_BYTES).ok()?;
        let (data, checksum) = entry.split_last_chunk()?;
        (checksum::of(data) == *checksum).then(|| postcard::from_bytes(data).ok())?
    }

    /// Keeps something that took long to work out. `key` must cover all that it depends on.
    pub(super) fn keep(&self, key: &Fingerprint, value: &impl Serialize) {
        if let Ok(data) = postcard::to_allocvec(value) {
            let checksum = checksum::of(&data);
            let before = self.kept_bytes.fetch_add(data.len() as u64, Relaxed);
            let is_due =
                before == 0 || before % TRIM_EVERY_BYTES + data.len() as u64 >= TRIM_EVERY_BYTES;
            if store(&self.data_path(key), &[&data, &checksum]).is_ok() && is_due {
                let _ = self.trim();
            }
        }
    }

    fn data_path(&self, key: &Fingerprint) -> PathBuf {
        self.dir
            .join(hex::encode(key))
            .with_extension(DATA_EXTENSION)
    }

    /// Other limits, like another engine, get a new try.
    pub(super) fn memo(&self, fingerprint: &Fingerprint, limits: ChildCompiler) -> Memo {
        let (memory, time) = (limits.memory_mb, limits.timeout.as_millis());
        let extension = format!("{memory}-{time}.{MEMO_EXTENSION}");
        Memo(self.path(fingerprint).with_extension(extension))
    }

    fn path(&self, fingerprint: &Fingerprint) -> PathBuf {
        self.dir.join(format!(
            "{}-{:016x}.{EXTENSION}",
            hex::encode(fingerprint),
            self.engine_key
        ))
    }

    /// Removes the oldest entries beyond the size limit, abandoned drafts among them.
    fn trim(&self) -> io::Result<()> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.dir)? {
            let path = entry?.path();
            if path
                .extension()
                .is_some_and(|it| it == EXTENSION || it == MEMO_EXTENSION || it == DATA_EXTENSION)
                && let Ok(metadata) = path.metadata()
            {
                entries.push((metadata.modified()?, metadata.len(), path));
            }
        }
        entries.sort_unstable();
        let mut kept = 0;
        for (_, size, path) in entries.into_iter().rev() {
            kept += size;
            if kept > MAX_CACHE_BYTES {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

/// The file that says why a component exhausted the compiler.
pub(super) struct Memo(PathBuf);

impl Memo {
    pub(super) fn recall(&self) -> Option<String> {
        let why = disk::read_bounded(&self.0, MAX_MEMO_BYTES).ok()?;
        let (why, path) = (String::from_utf8_lossy(&why), self.0.display());
        Some(format!(
            "{why}\nthat was at an earlier start; to try again, delete {path}"
        ))
    }

    pub(super) fn keep(&self, why: String) -> String {
        let _ = store(&self.0, &[why.as_bytes()]);
        why
    }
}

fn store(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let dir = path.parent().unwrap_or(path);
    disk::create_private_dir(dir)?;
    let mut draft = tempfile::Builder::new();
    // A running host has its entries mapped, and would crash if one were overwritten.
    #[cfg(unix)]
    draft.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o400));
    let mut draft = draft.suffix(&format!(".{EXTENSION}")).tempfile_in(dir)?;
    parts.iter().try_for_each(|part| draft.write_all(part))?;
    crate::draft::persist(draft, path).map(drop)
}
