//! Which folders a plugin's grants open to `wasi:filesystem`.
//!
//! WASI hands out whole folders, each read-only or open to every change. A grant that says less
//! than that opens nothing, since translating a grant must never widen it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use menshen_gate::effects::{FsDelete, FsList, FsRead, FsStat, FsWrite};
use menshen_gate::{Access, Caller, Operation};
use menshen_policy::{Capability, Failure, Need};
use wasmtime_wasi::filesystem::Dir;
use wasmtime_wasi::{FsPerms, OpenMode};

/// The app's own operation governs its files, and a descriptor would go around it.
pub(super) const OWN_FILES: &str =
    "this host has file operations of its own, which WASI cannot use";

/// A granted folder, open.
pub(super) struct Preopen {
    /// From the workspace's root, which is `.`.
    pub(super) relative: String,
    pub(super) absolute: PathBuf,
    pub(super) writable: bool,
    pub(super) handle: Dir,
}

/// What a plugin's file grants come to.
#[derive(Default)]
pub(super) struct Folders {
    pub(super) open: Vec<Arc<Preopen>>,
    /// Why each of the other grants opens nothing.
    pub(super) closed: Vec<Failure>,
}

impl Folders {
    /// Opens them. It blocks.
    pub(super) fn of(caller: &Caller) -> Self {
        let mut open = BTreeMap::new();
        let mut closed = Vec::new();
        // Writing comes second, and takes the place of reading for the same folder.
        for (name, operation) in [("fs:read", "fs.read"), ("fs:write", "fs.write")] {
            let grants = caller.grants().named(name).iter();
            for grant in grants.filter(|_| caller.offers(operation).is_ok()) {
                match open_granted(caller, grant) {
                    Ok(folder) => drop(open.insert(folder.relative.clone(), folder)),
                    Err(why) => closed.push(Failure::denied(format!(
                        "{grant} opens no folder to WASI: {why}"
                    ))),
                }
            }
        }
        Self {
            open: open.into_values().map(Arc::new).collect(),
            closed,
        }
    }

    /// Why the guest cannot read the whole workspace, if it cannot.
    pub(super) fn lacking(&self, caller: &Caller) -> Vec<Failure> {
        let (grants, everything) = (caller.grants(), read_need("."));
        if !self.closed.is_empty()
            || caller.offers("fs.read").is_err()
            || grants.decide(&everything).is_some()
        {
            return self.closed.clone();
        }
        // Runtimes ask for their folders in order to print, so asking proves no need of a file.
        let need = if grants.holds("fs:read") {
            read_need("<folder>")
        } else {
            everything
        };
        let refusal = grants.refusal(&need, ".");
        vec![Failure::denied(format!(
            "if it needed a file that it was not granted: {refusal}"
        ))]
    }
}

fn open_granted(caller: &Caller, grant: &Capability) -> Result<Preopen, Failure> {
    let path = grant.get("path").unwrap_or_else(|| ".".to_owned());
    let writable = grant.name() == "fs:write";
    if writable && !grant.has("allow_delete") {
        let wider = write_need(&path).to_string();
        return Err(
            Failure::denied("WASI cannot allow writing without deleting")
                .with_hint(caller.grants().hint_to_grant(&wider)),
        );
    }

    let has_standard_files = match writable {
        true => is_standard(caller, FsWrite) && is_standard(caller, FsDelete),
        false => reads_are_standard(caller),
    };
    if !has_standard_files {
        return Err(Failure::denied(OWN_FILES));
    }
    let folder = caller.granted_folder(grant)?;
    let (permissions, mode) = match writable {
        true => (FsPerms::ReadWrite, OpenMode::READ | OpenMode::WRITE),
        false => (FsPerms::ReadOnly, OpenMode::READ),
    };
    let handle = folder.to_std().map_err(Failure::failed)?;
    Ok(Preopen {
        relative: caller.real_path(&path, Access::Read)?,
        absolute: folder.path().to_owned(),
        writable,
        handle: Dir::new(handle, permissions, mode, false),
    })
}

pub(super) fn reads_are_standard(caller: &Caller) -> bool {
    is_standard(caller, FsRead) && is_standard(caller, FsList) && is_standard(caller, FsStat)
}

/// Whether the app has put nothing of its own in an operation's place.
fn is_standard<O: Operation>(caller: &Caller, operation: O) -> bool {
    caller.runs::<O>() || caller.offers(operation.name()).is_err()
}

pub(super) fn read_need(folder: &str) -> Need {
    Need::new("fs:read").with("path", folder)
}

pub(super) fn write_need(folder: &str) -> Need {
    Need::new("fs:write")
        .with("path", folder)
        .flag("allow_delete")
}
