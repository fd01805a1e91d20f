//! Files in the workspace.

use menshen_policy::{Failure, Need, Spec, format_size, standard};

use super::blocking;
use crate::{
    Access, Caller, Field, FolderEntry, Operation, Permit, Place, Request, Signature, Type,
};

const MAX_WRITE_BYTES: usize = 16 << 20;

/// Resolves a path and says what it needs. A grant is matched against where the path leads, so a
/// symlink cannot carry a plugin out of the folder that it was granted.
fn request<T>(
    caller: &Caller,
    path: &str,
    access: Access,
    target: impl FnOnce(Place) -> T,
) -> Result<Request<T>, Failure> {
    let (spec, verb) = match access {
        Access::Read => (standard::fs_read(), "read"),
        Access::Write => (standard::fs_write(), "write"),
        Access::Delete => (standard::fs_write(), "delete"),
    };
    let place = caller.workspace().locate(path, access).map_err(|failure| {
        // A closed gate is named before anything about the path.
        let grants = caller.grants();
        if grants.holds(spec.name()) {
            failure
        } else {
            grants.refusal(&Need::placeholder(&spec), path)
        }
    })?;
    let relative = place.relative().to_owned();
    let need = Need::new(spec.name()).with("path", &relative);
    let need = if access == Access::Delete {
        need.flag("allow_delete")
    } else {
        need
    };
    Ok(Request::new(need, target(place))
        .asking(format!("{verb} {relative}"))
        .about(relative))
}

fn entry_kind() -> Type {
    let doc = "What a path names. `other` is a FIFO, a socket or a device.";
    Type::choice("EntryKind", doc, &["file", "dir", "symlink", "other"])
}

/// `fs.read(path)`: a UTF-8 file of at most 1 MiB.
#[derive(Debug, Clone, Copy)]
pub struct FsRead;

impl Operation for FsRead {
    type Args = (String,);
    type Target = Place;
    type Reply = String;

    fn name(&self) -> &'static str {
        "fs.read"
    }

    fn signature(&self) -> Option<Signature> {
        let doc = "Reads a UTF-8 file of 1 MiB at most.";
        Some(
            Signature::new(doc)
                .param("path", Type::String)
                .returns(Type::String),
        )
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![standard::fs_read()]
    }

    fn request(&self, (path,): Self::Args, caller: &Caller) -> Result<Request<Place>, Failure> {
        request(caller, &path, Access::Read, |place| place)
    }

    async fn run(&self, permit: Permit<'_, Place>) -> Result<String, Failure> {
        let place = permit.into_target();
        blocking(move || place.read_text()).await
    }
}

/// `fs.list(path)`: the entries of a folder, by default the workspace's.
#[derive(Debug, Clone, Copy)]
pub struct FsList;

impl Operation for FsList {
    type Args = (Option<String>,);
    type Target = Place;
    type Reply = Vec<FolderEntry>;

    fn name(&self) -> &'static str {
        "fs.list"
    }

    fn signature(&self) -> Option<Signature> {
        let fields = [
            Field::new("name", Type::String, "The name, without the folder's path."),
            Field::new("kind", entry_kind(), "What it is."),
            Field::new(
                "size",
                Type::Unsigned,
                "A file's size in bytes, and otherwise 0.",
            ),
        ];
        let entry = Type::record("Entry", "One item in a folder.", fields);
        let signature = Signature::new("Lists a folder, by default the workspace.");
        Some(
            signature
                .optional("path", Type::String)
                .returns(entry.list()),
        )
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![standard::fs_read()]
    }

    fn request(&self, (path,): Self::Args, caller: &Caller) -> Result<Request<Place>, Failure> {
        request(
            caller,
            path.as_deref().unwrap_or("."),
            Access::Read,
            |place| place,
        )
    }

    async fn run(&self, permit: Permit<'_, Place>) -> Result<Self::Reply, Failure> {
        let place = permit.into_target();
        blocking(move || place.list()).await
    }
}

/// `fs.write(path, text)`: makes or replaces a file of at most 16 MiB.
#[derive(Debug, Clone, Copy)]
pub struct FsWrite;

impl Operation for FsWrite {
    type Args = (String, String);
    type Target = (Place, String);
    type Reply = ();

    fn name(&self) -> &'static str {
        "fs.write"
    }

    fn signature(&self) -> Option<Signature> {
        let doc = "Creates or replaces a file of 16 MiB at most.";
        Some(
            Signature::new(doc)
                .param("path", Type::String)
                .param("text", Type::String),
        )
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![standard::fs_write()]
    }

    fn request(
        &self,
        (path, text): Self::Args,
        caller: &Caller,
    ) -> Result<Request<Self::Target>, Failure> {
        request(caller, &path, Access::Write, |place| (place, text))
    }

    async fn run(&self, permit: Permit<'_, Self::Target>) -> Result<(), Failure> {
        let (place, text) = permit.into_target();
        if text.len() > MAX_WRITE_BYTES {
            return Err(Failure::limit(format!(
                "one write is at most {}",
                format_size(MAX_WRITE_BYTES as u64)
            )));
        }
        blocking(move || place.write(text.as_bytes())).await
    }
}

/// `fs.delete(path)`: removes a file, a symlink or an empty folder.
#[derive(Debug, Clone, Copy)]
pub struct FsDelete;

impl Operation for FsDelete {
    type Args = (String,);
    type Target = Place;
    type Reply = ();

    fn name(&self) -> &'static str {
        "fs.delete"
    }

    fn signature(&self) -> Option<Signature> {
        let doc =
            "Removes a file, a symlink or an empty folder. The grant must have `allow_delete`.";
        Some(Signature::new(doc).param("path", Type::String))
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![standard::fs_write()]
    }

    fn request(&self, (path,): Self::Args, caller: &Caller) -> Result<Request<Place>, Failure> {
        request(caller, &path, Access::Delete, |place| place)
    }

    async fn run(&self, permit: Permit<'_, Place>) -> Result<(), Failure> {
        let place = permit.into_target();
        blocking(move || place.delete()).await
    }
}
