//! `ctx.tasks`.

use std::sync::Arc;

use menshen::{Failure, HostBuilder};
use serde_json::json;

use super::method::{Methods, Outcome};
use crate::tasks::Tasks;

pub(crate) fn register(host: HostBuilder, tasks: &Arc<Tasks>) -> HostBuilder {
    let list = Methods::under(&["tasks:read"], tasks).plain("tasks.list");
    let cancel = Methods::under(&["tasks:cancel"], tasks)
        .about("tasks.cancel", |(id,): &(Option<String>,)| {
            format!("{:.100}", id.as_deref().unwrap_or("all"))
        });
    host.register(list.now(|tasks, (), _| Ok(json!(tasks.list()))))
        .register(
            cancel.now(|tasks, (id,), _| match tasks.cancel(id.as_deref()) {
                0 => Err(Failure::failed("no such task is running")),
                count => Ok(Outcome::done(format!("cancelled {count}"))),
            }),
        )
}
