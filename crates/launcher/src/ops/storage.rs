//! `ctx.storage`: any JSON value, kept as its text in the standard store.

use std::sync::Arc;

use menshen::{HostBuilder, Need, Request};
use serde_json::{Value, json};

use super::method::{Methods, Outcome};

const CAPABILITY: &str = "storage:kv";

fn about<T>(key: String, rest: T) -> Request<(String, T)> {
    Request::new(Need::new(CAPABILITY), (key.clone(), rest)).about(key)
}

pub(crate) fn register(host: HostBuilder, dry_run: bool) -> HostBuilder {
    let read = Methods::under(&[CAPABILITY], &Arc::new(()));
    let write = Methods::under(&[CAPABILITY], &Arc::new(())).unless(dry_run);
    let get = read.checked("storage.get", |(), (key,), _| Ok(about(key, ())));
    let delete = write.checked("storage.delete", |(), (key,), _| Ok(about(key, ())));
    let set = write.checked("storage.set", |(), (key, value): (String, Value), _| {
        Ok(about(key, value))
    });

    host.register(get.now(|(), (key, ()), caller| {
        let decode = |text: String| serde_json::from_str(&text).unwrap_or(Value::String(text));
        Ok(caller.store().get(&key)?.map_or(Value::Null, decode))
    }))
    .register(set.awaiting(|_, permit| {
        let store = permit.caller().store();
        let (key, value) = permit.into_target();
        Box::pin(async move {
            store
                .set(key, value.to_string())
                .await
                .map(|()| Outcome::done("stored"))
        })
    }))
    .register(delete.awaiting(|_, permit| {
        let store = permit.caller().store();
        Box::pin(async move {
            store
                .delete(permit.into_target().0)
                .await
                .map(|()| Outcome::done("deleted"))
        })
    }))
    .register(
        read.plain("storage.keys")
            .now(|(), (), caller| Ok(json!(caller.store().keys()?))),
    )
    .register(write.plain::<()>("storage.clear").awaiting(|_, permit| {
        Box::pin(async move {
            permit
                .caller()
                .store()
                .clear()
                .await
                .map(|()| Outcome::done("cleared"))
        })
    }))
}

pub(super) fn signature(operation: &str) -> Option<menshen::Signature> {
    use super::{Type, reads, writes};

    Some(match operation {
        "storage.get" => reads("Reads a stored value, or null.", &["key"], Type::Any),
        "storage.set" => writes("Stores any JSON value.", &["key"]).param("value", Type::Any),
        "storage.delete" => writes("Removes a value, if it is there.", &["key"]),
        "storage.keys" => reads("Lists the keys, sorted.", &[], Type::String.list()),
        "storage.clear" => writes("Removes every value.", &[]),
        _ => return None,
    })
}
