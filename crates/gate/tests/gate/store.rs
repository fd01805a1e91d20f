//! What a long-lived host sees of another process's writes.

use std::fs::File;
use std::time::SystemTime;

use menshen_gate::GateBuilder;
use menshen_policy::FrontEnd;
use serde_json::{Value, json};

use crate::support::{Plugin, why};

async fn read(plugin: &Plugin) -> Value {
    plugin.ask("storage.get", json!(["key"])).await.unwrap()
}

#[tokio::test]
async fn anothers_write_is_seen_on_the_next_call_even_at_the_same_size() {
    let reader = Plugin::with(&["storage:kv"]);
    let data = reader.caller.data_dir();
    let share = |it: &mut menshen_gate::Profile| it.data_dir = data.into();
    let writer = Plugin::new(
        GateBuilder::standard(),
        FrontEnd::Code,
        &["storage:kv"],
        share,
    );
    assert_eq!(read(&reader).await, Value::Null);
    for value in ["a", "b", "c"] {
        let set = writer.ask("storage.set", json!(["key", value]));
        set.await.unwrap();
        assert_eq!(read(&reader).await, value);
    }
    let file = File::options().write(true).open(data.join("store.json"));
    file.unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(read(&reader).await, "c");
    writer.ask("storage.delete", json!(["key"])).await.unwrap();
    assert_eq!(read(&reader).await, Value::Null);
}

#[tokio::test]
async fn a_lock_that_is_never_released_ends_at_the_deadline_with_nothing_written() {
    let plugin = Plugin::with(&["storage:kv"]);
    let lock = File::open(plugin.write(plugin.caller.data_dir().join("store.lock"), "")).unwrap();
    lock.lock().unwrap();
    tokio::time::pause();
    let set = plugin.ask("storage.set", json!(["key", "late"]));
    assert!(why(set.await).starts_with("timed out"));
    drop(lock);
    assert_eq!(read(&plugin).await, Value::Null);
}
