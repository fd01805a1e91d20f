//! `ctx.files`: the plugin's own `data` folder.

use std::sync::Arc;

use menshen::{Failure, HostBuilder, Need, Request};
use serde_json::json;

use super::method::{Methods, Outcome};
use crate::folder::data::{DataFolder, DataName};
use crate::tasks::Tasks;

const CAPABILITY: &str = "storage:files";

fn about(name: String) -> Result<Request<DataName>, Failure> {
    Ok(Request::new(Need::new(CAPABILITY), DataName::parse(&name)?).about(name))
}

pub(crate) fn register(host: HostBuilder, tasks: &Arc<Tasks>, dry_run: bool) -> HostBuilder {
    let files = Methods::under(&[CAPABILITY], tasks);
    let named = |method| files.checked(method, |_, (name,), _| about(name));
    let list = files.plain::<()>("files.list");
    let write = Methods::under(&[CAPABILITY], tasks)
        .unless(dry_run)
        .checked("files.write", |_, (name, text): (String, String), _| {
            Ok(about(name)?.with(Arc::new(text)))
        });

    host.register(
        named("files.read").blocking(|_, name, _| Ok(json!(DataFolder::open(name)?.read(name)?))),
    )
    .register(
        named("files.exists")
            .blocking(|_, name, _| Ok(json!(DataFolder::open(name)?.exists(name)))),
    )
    .register(list.blocking(|_, permit, _| Ok(json!(DataFolder::open(permit)?.list()))))
    .register(write.blocking(|_, permit, _| {
        let (name, text) = &**permit;
        DataFolder::open(permit)?.write(name, text)?;
        Ok(Outcome::done(format!("wrote {name}")))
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
