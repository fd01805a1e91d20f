//! `ctx.storage`: any JSON value, kept as its text in the standard store.

use std::sync::Arc;

use menshen::{HostBuilder, json};
use serde_json::Value;

use super::method::{Methods, Outcome};

const CAPABILITY: &str = "storage:kv";

pub(crate) fn register(host: HostBuilder, dry_run: bool) -> HostBuilder {
    let read = Methods::under(&[CAPABILITY], &Arc::new(()));
    let write = Methods::under(&[CAPABILITY], &Arc::new(())).unless(dry_run);
    let get = read.about("storage.get", |(key,): &(String,)| key.clone());
    let keys = read.plain::<()>("storage.keys");
    let set = write.about("storage.set", |(key, _): &(String, Value)| key.clone());
    let delete = write.about("storage.delete", |(key,): &(String,)| key.clone());
    let clear = write.plain::<()>("storage.clear");

    host.register(get.awaiting(|_, permit| {
        Box::pin(async move {
            let Some(text) = permit.plugin_store()?.get(&permit.0)? else {
                return Ok(Value::Null);
            };
            json::check(text.as_bytes())?;
            // Other hosts keep plain text in the same store.
            Ok(serde_json::from_str(&text).unwrap_or(Value::String(text)))
        })
    }))
    .register(keys.awaiting(|_, permit| {
        Box::pin(async move { Ok(Value::from(permit.plugin_store()?.keys()?)) })
    }))
    .register(set.awaiting(|_, permit| {
        Box::pin(async move {
            let (permit, (key, value)) = permit.into_parts();
            permit.plugin_store()?.set(key, value.to_string()).await?;
            Ok(Outcome::done("stored"))
        })
    }))
    .register(delete.awaiting(|_, permit| {
        Box::pin(async move {
            let (permit, (key,)) = permit.into_parts();
            permit.plugin_store()?.delete(key).await?;
            Ok(Outcome::done("deleted"))
        })
    }))
    .register(clear.awaiting(|_, permit| {
        Box::pin(async move {
            permit.plugin_store()?.clear().await?;
            Ok(Outcome::done("cleared"))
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
