//! The environment and `wasi:config/store`. Both hold the plugin's `config` table and the
//! variables that `env:read` grants.

use std::collections::BTreeMap;

use serde_json::Value;
use wasmtime::StoreContextMut;
use wasmtime::component::{ComponentType, Linker, Lower};

use super::{State, Wasi, interface};

const CONFIG_STORES: [&str; 2] = [
    "wasi:config/store@0.2.0-draft",
    "wasi:config/store@0.2.0-rc.1",
];

type Pairs = Vec<(String, String)>;
type Guest<'a> = StoreContextMut<'a, State>;

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(
    dead_code,
    reason = "the interface declares these errors, and this store has none"
)]
enum ConfigError {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}

/// These are asynchronous, unlike wasmtime's own, since a first use may wait for consent.
pub(super) fn define(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut environment = linker.instance(&interface("cli/environment"))?;
    environment.func_wrap_async("get-environment", |mut guest: Guest<'_>, (): ()| {
        Box::new(async move { Ok((guest.data_mut().wasi().variables().await,)) })
    })?;
    for name in CONFIG_STORES {
        let mut store = linker.instance(name)?;
        store.func_wrap_async("get", |mut guest: Guest<'_>, (key,): (String,)| {
            Box::new(async move {
                Ok((Ok::<_, ConfigError>(
                    guest.data_mut().wasi().variable(&key).await,
                ),))
            })
        })?;
        store.func_wrap_async("get-all", |mut guest: Guest<'_>, (): ()| {
            Box::new(async move {
                Ok((Ok::<_, ConfigError>(
                    guest.data_mut().wasi().variables().await,
                ),))
            })
        })?;
    }
    Ok(())
}

impl Wasi {
    async fn variables(&mut self) -> Pairs {
        let mut variables: BTreeMap<_, _> = self.caller.config().clone();
        for name in self.granted_variables() {
            let value = self.variable(&name).await;
            variables.extend(value.map(|value| (name, value)));
        }
        variables.into_iter().collect()
    }

    async fn variable(&mut self, name: &str) -> Option<String> {
        if let Some(value) = self.caller.config().get(name) {
            return Some(value.clone());
        }
        // Looking for an optional setting is not a request for the host's variable of that name.
        let name = self
            .granted_variables()
            .into_iter()
            .find(|granted| granted == name)?;
        let value = self
            .caller
            .invoke("env.read", vec![Value::from(name)])
            .await;
        let value = value
            .inspect_err(|refusal| self.refusals.note(refusal))
            .ok()?;
        value.as_str().map(str::to_owned)
    }

    fn granted_variables(&self) -> Vec<String> {
        let grants = self.caller.grants().named("env:read");
        grants
            .iter()
            .filter_map(|grant| grant.get("name"))
            .collect()
    }
}
