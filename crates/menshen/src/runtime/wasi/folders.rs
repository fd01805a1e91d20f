//! Which folders a plugin's grants open to `wasi:filesystem`.
//!
//! WASI hands out whole folders, each read-only or open to every change. A grant that says less
//! than that opens nothing, since translating a grant must never widen it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use menshen_gate::{Access, Caller, Workspace};
use menshen_policy::{Capability, Failure, Need};
use walkdir::WalkDir;
use wasmtime_wasi::filesystem::Dir;
use wasmtime_wasi::{FsPerms, OpenMode};

/// A granted folder, open.
pub(super) struct Folder {
    /// From the workspace's root, which is `.`.
    pub(super) relative: String,
    pub(super) absolute: PathBuf,
    pub(super) writable: bool,
    pub(super) handle: Dir,
}

/// What a plugin's file grants come to.
#[derive(Default)]
pub(super) struct Folders {
    pub(super) open: Vec<Arc<Folder>>,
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

fn open_granted(caller: &Caller, grant: &Capability) -> Result<Folder, Failure> {
    let path = grant.get("path").unwrap_or_else(|| ".".to_owned());
    let writable = grant.name() == "fs:write";
    if writable && !grant.has("allow_delete") {
        let wider = write_need(&path).to_string();
        return Err(
            Failure::denied("WASI cannot allow writing without deleting")
                .with_hint(caller.grants().hint_to_grant(&wider)),
        );
    }

    let access = if writable {
        Access::Write
    } else {
        Access::Read
    };
    let workspace = caller.workspace();
    let place = workspace.locate(&path, access)?;
    let (relative, absolute) = (place.relative().to_owned(), place.absolute());
    let need = if writable {
        write_need(&relative)
    } else {
        read_need(&relative)
    };
    if !grant.allows(&need) {
        return Err(Failure::denied(format!(
            "it is a symlink to \"{relative}\""
        )));
    }
    let handle = place
        .open_folder()
        .map_err(|why| why.with_hint("grant a folder that exists"))?;
    if let Some(what) = off_limits_within(workspace, &absolute, access) {
        return Err(
            Failure::denied(format!("it holds {what}, which is off limits"))
                .with_hint("grant a folder further down"),
        );
    }
    let handle = if writable {
        Dir::new(
            handle,
            FsPerms::ReadWrite,
            OpenMode::READ | OpenMode::WRITE,
            false,
        )
    } else {
        Dir::new(handle, FsPerms::ReadOnly, OpenMode::READ, false)
    };
    Ok(Folder {
        relative,
        absolute,
        writable,
        handle,
    })
}

fn off_limits_within(workspace: &Workspace, folder: &Path, access: Access) -> Option<&'static str> {
    let from_root = |path: &Path| path.strip_prefix(workspace.root()).ok().map(Path::to_owned);
    workspace
        .off_limits_beneath(&from_root(folder)?, access)
        .or_else(|| {
            // A nested repository is on no list, and only writing to one is barred.
            let entries = (access == Access::Write)
                .then(|| WalkDir::new(folder))?
                .into_iter();
            entries
                .flatten()
                .find_map(|entry| workspace.off_limits(&from_root(entry.path())?, access))
        })
}

pub(super) fn read_need(folder: &str) -> Need {
    Need::new("fs:read").with("path", folder)
}

pub(super) fn write_need(folder: &str) -> Need {
    Need::new("fs:write")
        .with("path", folder)
        .flag("allow_delete")
}
