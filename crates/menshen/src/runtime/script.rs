//! JavaScript plugins. The program is the embedded engine, a guest like any other, and each fresh
//! instance of it is handed the script. `guests/js-engine/wit` describes the interface.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, SystemTime};

use menshen_gate::Caller;
use menshen_policy::format_size;
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;
use wasmtime::component::{Instance, Linker};
use wasmtime::{Store, StoreContextMut};

use super::instance::{Reply, State};
use crate::abi::Export;
use crate::origin::{Code, Fingerprint};

#[cfg(feature = "js")]
const ENGINE: Option<&[u8]> = Some(include_bytes!("../../assets/js-engine.wasm"));
#[cfg(not(feature = "js"))]
const ENGINE: Option<&[u8]> = None;
/// The engine's SHA-256, recorded so that no start has to hash it.
pub(super) const ENGINE_DIGEST: Fingerprint = *include_bytes!("../../assets/js-engine.digest");

const MAX_SCRIPT_BYTES: usize = 16 << 20;
const MAX_RANDOM_BYTES: u32 = 1 << 16;
/// How many ticks an engine that is out of time gets, to say where it is.
const TICKS_TO_LOCATE: usize = 10;

pub(super) fn engine() -> Result<&'static [u8], &'static str> {
    ENGINE.ok_or("this host was built without JavaScript, the `js` feature of the menshen crate")
}

/// How a script ended its instance.
#[derive(Debug, thiserror::Error)]
pub(super) enum ScriptError {
    /// Its top level failed, for this reason.
    #[error("{0}")]
    TopLevel(String),
    /// It ran out of time or memory at this place.
    #[error("stopped near {0}")]
    Stopped(String),
}

pub(super) struct Script {
    file_name: String,
    source: String,
    loaded: Instant,
}

impl Script {
    pub(super) fn new(Code { file_name, bytes }: Code) -> Result<Self, String> {
        if bytes.len() > MAX_SCRIPT_BYTES {
            let limit = format_size(MAX_SCRIPT_BYTES as u64);
            return Err(format!(
                "{file_name} is over {limit}, the limit for a script"
            ));
        }
        let source = String::from_utf8(Arc::unwrap_or_clone(bytes)).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = valid.split(|&byte| byte == b'\n').count();
            format!("{file_name}:{line}: the text is not UTF-8; save the file in that encoding")
        })?;
        Ok(Self {
            file_name,
            source,
            loaded: Instant::now(),
        })
    }

    /// Runs the top level in a fresh instance. The answer is for [`Self::exports`].
    pub(super) async fn start(
        &self,
        store: &mut Store<State>,
        instance: Instance,
    ) -> wasmtime::Result<String> {
        let caller = &store.data().caller;
        let setup = json!({
            "plugin": caller.name(),
            "file": self.file_name,
            "operations": caller.operations(),
        });
        let init = instance.get_typed_func::<(&str, &str), (Reply,)>(&mut *store, "init")?;
        // QuickJS reads a byte-order mark as a space, but then misses a `#!` line.
        let source = self.source.trim_start_matches('\u{feff}');
        let (defined,) = init.call_async(store, (&setup.to_string(), source)).await?;
        Ok(defined.map_err(ScriptError::TopLevel)?)
    }

    /// The engine has every export, so it is the script that says which are of use.
    pub(super) fn exports(&self, defined: &str) -> Result<Vec<Export>, String> {
        #[derive(Deserialize)]
        struct Defined {
            tools: bool,
            commands: bool,
            events: bool,
            hooks: bool,
        }
        let defined: Defined =
            menshen_policy::json::parse(defined).map_err(|error| error.to_string())?;
        let exports = Vec::from_iter(Export::ALL.into_iter().filter(|export| match export {
            Export::Tools => defined.tools,
            Export::Commands => defined.commands,
            Export::Events => defined.events,
            Export::Hooks => defined.hooks,
        }));
        if exports.is_empty() {
            return Err(format!(
                "{} defines nothing; call menshen.tool, menshen.command or menshen.on, or declare a hook's function",
                self.file_name
            ));
        }
        Ok(exports)
    }

    /// Asks a call that is out of time where it is. It can start no operation meanwhile.
    pub(super) async fn locate<T>(
        mut call: Pin<&mut impl Future<Output = wasmtime::Result<T>>>,
    ) -> Option<String> {
        for _ in 0..TICKS_TO_LOCATE {
            if let Poll::Ready(ended) = futures::poll!(&mut call) {
                return match ended.err()?.downcast() {
                    Ok(ScriptError::Stopped(place)) => Some(place),
                    _ => None,
                };
            }
            tokio::task::yield_now().await;
        }
        None
    }

    async fn sleep_until(&self, micros: u64, caller: &Caller) {
        let left = Duration::from_micros(micros).saturating_sub(self.loaded.elapsed());
        if left.is_zero() {
            return;
        }
        let mut sleep = pin!(tokio::time::sleep(left));
        poll_fn(|context| {
            if caller.has_ended() {
                Poll::Ready(())
            } else {
                sleep.as_mut().poll(context)
            }
        })
        .await;
    }
}

fn script_of<'a>(store: &'a StoreContextMut<'_, State>) -> wasmtime::Result<&'a Script> {
    let script = store.data().script.as_deref();
    script.ok_or_else(|| wasmtime::format_err!("the JavaScript engine is no plugin by itself"))
}

/// Adds the imports that only the engine has to a linker that has the usual ones.
pub(super) fn define(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut root = linker.root();
    root.func_wrap("script-date", |_, ()| {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Ok((since_1970.as_micros() as f64,))
    })?;
    root.func_wrap("script-clock", |store, ()| {
        Ok((u64::try_from(
            script_of(&store)?.loaded.elapsed().as_micros(),
        )?,))
    })?;
    root.func_wrap_async("script-sleep-until", |store, (micros,): (u64,)| {
        Box::new(async move {
            let caller = &store.data().caller;
            script_of(&store)?.sleep_until(micros, caller).await;
            Ok(())
        })
    })?;
    root.func_wrap("script-random", |_, (count,): (u32,)| {
        let mut bytes = vec![0; usize::try_from(count.min(MAX_RANDOM_BYTES))?];
        getrandom::fill(&mut bytes)?;
        Ok((bytes,))
    })?;
    root.func_wrap("script-overdue", |store, ()| {
        Ok((store.data().caller.has_ended(),))
    })?;
    root.func_wrap("script-stop", |_, (place,): (String,)| {
        Err::<(), _>(ScriptError::Stopped(place).into())
    })
}

#[cfg(all(test, feature = "js"))]
mod tests {
    use super::*;

    #[test]
    fn the_recorded_digest_is_the_engines() {
        assert_eq!(crate::source::digest(engine().unwrap()), ENGINE_DIGEST);
    }
}
