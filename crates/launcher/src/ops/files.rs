//! `ctx.files`: the plugin's own `data` folder.

use std::sync::Arc;

use menshen::{Caller, Failure, HostBuilder, Need, Request};
use serde_json::json;

use super::method::{Methods, Outcome};
use crate::folder::data::{DataFile, DataFolder};

const CAPABILITY: &str = "storage:files";

fn about<T>(name: String, rest: T, caller: &Caller) -> Result<Request<(DataFile, T)>, Failure> {
    let file = DataFolder::within(caller.data_dir()).file(&name)?;
    Ok(Request::new(Need::new(CAPABILITY), (file, rest)).about(name))
}

pub(crate) fn register(host: HostBuilder, dry_run: bool) -> HostBuilder {
    let files = Methods::under(&[CAPABILITY], &Arc::new(()));
    let named = |method| files.checked(method, |(), (name,), caller| about(name, (), caller));
    let write = Methods::under(&[CAPABILITY], &Arc::new(()))
        .unless(dry_run)
        .checked(
            "files.write",
            |(), (name, text): (String, String), caller| about(name, text, caller),
        );
    let list = files.checked("files.list", |(), (), caller| {
        Ok(Request::new(
            Need::new(CAPABILITY),
            DataFolder::within(caller.data_dir()),
        ))
    });

    host.register(named("files.read").blocking(|(), (file, ())| Ok(json!(file.read()?))))
        .register(named("files.exists").blocking(|(), (file, ())| Ok(json!(file.exists()))))
        .register(list.blocking(|(), folder| Ok(json!(folder.list()))))
        .register(write.blocking(|(), (file, text)| {
            let outcome = Outcome::done(format!("wrote {}", file.name));
            file.write(&text).map(|()| outcome)
        }))
}

pub(super) fn signature(operation: &str) -> Option<menshen::Signature> {
    use super::{Type, reads, writes};

    Some(match operation {
        "files.read" => {
            let doc = "Reads a text file in the plugin's own folder, if it is there.";
            reads(doc, &["name"], Type::String.or_null())
        }
        "files.exists" => reads("Says whether a file is there.", &["name"], Type::Boolean),
        "files.list" => reads("Lists the plugin's own files.", &[], Type::String.list()),
        "files.write" => writes("Creates or replaces a file.", &["name", "text"]),
        _ => return None,
    })
}
