//! The plugin's own store.

use menshen_policy::{Failure, Need, Spec, standard};

use crate::{Caller, Operation, Permit, Request, Signature, Type};

fn request<T>(key: String, target: T) -> Request<T> {
    Request::new(Need::new("storage:kv"), target).about(key)
}

/// `storage.get(key)`: the value, or null.
#[derive(Debug, Clone, Copy)]
pub struct StorageGet;

impl Operation for StorageGet {
    type Args = (String,);
    type Target = String;
    type Reply = Option<String>;

    fn name(&self) -> &'static str {
        "storage.get"
    }

    fn signature(&self) -> Option<Signature> {
        let doc = "Reads a value from the plugin's own store, if it is there.";
        Some(
            Signature::new(doc)
                .param("key", Type::String)
                .returns(Type::String.or_null()),
        )
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![standard::storage_kv()]
    }

    fn request(&self, (key,): Self::Args, _: &Caller) -> Result<Request<Self::Target>, Failure> {
        Ok(request(key.clone(), key))
    }

    async fn run(&self, permit: Permit<'_, Self::Target>) -> Result<Self::Reply, Failure> {
        permit.plugin_store()?.get(&permit)
    }
}

/// `storage.set(key, text)`: returns once the value is on disk.
#[derive(Debug, Clone, Copy)]
pub struct StorageSet;

impl Operation for StorageSet {
    type Args = (String, String);
    type Target = (String, String);
    type Reply = ();

    fn name(&self) -> &'static str {
        "storage.set"
    }

    fn signature(&self) -> Option<Signature> {
        let doc =
            "Stores a value, and returns once it is on disk. A key has 128 characters at most.";
        Some(
            Signature::new(doc)
                .param("key", Type::String)
                .param("value", Type::String),
        )
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![standard::storage_kv()]
    }

    fn request(
        &self,
        (key, value): Self::Args,
        _: &Caller,
    ) -> Result<Request<Self::Target>, Failure> {
        Ok(request(key.clone(), (key, value)))
    }

    async fn run(&self, permit: Permit<'_, Self::Target>) -> Result<Self::Reply, Failure> {
        let (permit, (key, value)) = permit.into_parts();
        permit.plugin_store()?.set(key, value).await
    }
}

/// `storage.delete(key)`: removes a key, if it is there.
#[derive(Debug, Clone, Copy)]
pub struct StorageDelete;

impl Operation for StorageDelete {
    type Args = (String,);
    type Target = String;
    type Reply = ();

    fn name(&self) -> &'static str {
        "storage.delete"
    }

    fn signature(&self) -> Option<Signature> {
        let doc = "Removes a value, if it is there.";
        Some(Signature::new(doc).param("key", Type::String))
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![standard::storage_kv()]
    }

    fn request(&self, (key,): Self::Args, _: &Caller) -> Result<Request<Self::Target>, Failure> {
        Ok(request(key.clone(), key))
    }

    async fn run(&self, permit: Permit<'_, Self::Target>) -> Result<Self::Reply, Failure> {
        let (permit, key) = permit.into_parts();
        permit.plugin_store()?.delete(key).await
    }
}

/// `storage.keys()`: all the keys, sorted.
#[derive(Debug, Clone, Copy)]
pub struct StorageKeys;

impl Operation for StorageKeys {
    type Args = ();
    type Target = ();
    type Reply = Vec<String>;

    fn name(&self) -> &'static str {
        "storage.keys"
    }

    fn signature(&self) -> Option<Signature> {
        let doc = "Lists the keys, sorted.";
        Some(Signature::new(doc).returns(Type::String.list()))
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![standard::storage_kv()]
    }

    fn request(&self, (): Self::Args, _: &Caller) -> Result<Request<Self::Target>, Failure> {
        Ok(request(String::new(), ()))
    }

    async fn run(&self, permit: Permit<'_, Self::Target>) -> Result<Self::Reply, Failure> {
        permit.plugin_store()?.keys()
    }
}
