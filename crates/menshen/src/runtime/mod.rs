//! Everything that touches wasmtime.

mod cache;
mod guest;
mod imports;
mod instance;
mod limiter;
mod plain;
mod printer;
mod program;
mod script;
mod ticker;
mod vet;
mod wasi;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use wasmtime::component::{Component, InstancePre, Linker};
use wasmtime::{Config, Engine};

use self::cache::Cache;
pub(crate) use self::guest::Guest;
pub(crate) use self::imports::{INVOKE, NAMED_IMPORTS};
pub(crate) use self::instance::Entry;
use self::instance::State;
use self::program::Program;
use self::script::Script;
use self::ticker::Ticker;
use crate::origin::{Fingerprint, Origin};

const COMPILE_TIME: Duration = Duration::from_secs(600);
/// Pages are only touched when used. A JavaScript call takes about 800 bytes of it.
const GUEST_STACK: usize = 4 << 20;
/// Host calls run on the guest's stack, in what the guest cannot use.
const HOST_STACK: usize = 2 << 20;

/// Told when a compilation starts. What it returns is dropped at the end.
pub(crate) type Progress = dyn Fn(&str) -> Box<dyn Send> + Send + Sync;

type Linked = InstancePre<State>;

/// One host's engine and compiled code.
pub(crate) struct Runtime {
    engine: Engine,
    ticker: Ticker,
    cache: Arc<Cache>,
    progress: Option<Box<Progress>>,
    /// Plugins with the same bytes share their code.
    linked: Mutex<HashMap<Fingerprint, Weak<Linked>>>,
    /// Defining WASI takes longer than loading a small plugin, and most never import it.
    /// The last is for the JavaScript engine.
    linkers: [OnceLock<Linker<State>>; 3],
}

impl Runtime {
    pub(crate) fn new(
        cache_dir: PathBuf,
        progress: Option<Box<Progress>>,
    ) -> wasmtime::Result<Self> {
        let mut config = Config::new();
        config
            .epoch_interruption(true)
            // Only debuggers read these, and every start would check and map them.
            .debug_symbols(false)
            .generate_address_map(false)
            .native_unwind_info(cfg!(windows))
            .max_wasm_stack(GUEST_STACK)
            .async_stack_size(GUEST_STACK + HOST_STACK);
        let engine = Engine::new(&config)?;
        Ok(Self {
            ticker: Ticker::start(&engine)?,
            cache: Arc::new(Cache::new(cache_dir, &engine)),
            engine,
            progress,
            linked: Mutex::default(),
            linkers: Default::default(),
        })
    }

    /// Turns a plugin's file into something that can be instantiated.
    pub(crate) async fn program(&self, name: &str, origin: &Origin) -> Result<Program, String> {
        if origin.is_script() {
            let (engine, script) = (script::engine()?, Script::new(origin.read()?)?);
            let linked = match self.find(script::ENGINE_DIGEST)? {
                Some(linked) => linked,
                None => {
                    self.compile(name, script::ENGINE_DIGEST, Arc::new(engine.to_vec()))
                        .await?
                }
            };
            return Ok(Program::of_script(linked, script));
        }
        let linked = match self.find(origin.fingerprint()?)? {
            Some(linked) => linked,
            None => {
                let code = origin.read()?;
                program::check_header(&code.bytes)?;
                // The file may have changed since it was hashed.
                self.compile(name, code.fingerprint(), code.bytes).await?
            }
        };
        Program::new(linked, origin)
    }

    /// Code that is already compiled, in memory or on disk.
    fn find(&self, fingerprint: Fingerprint) -> Result<Option<Arc<Linked>>, String> {
        if let Some(linked) = self.linked.lock().get(&fingerprint).and_then(Weak::upgrade) {
            return Ok(Some(linked));
        }
        let cached = self.cache.load(&self.engine, &fingerprint);
        cached
            .map(|component| self.link(&component, fingerprint))
            .transpose()
    }

    fn link(&self, component: &Component, fingerprint: Fingerprint) -> Result<Arc<Linked>, String> {
        let linked = self
            .linker_for(component, fingerprint)
            .and_then(|linker| linker.instantiate_pre(component));
        let linked = Arc::new(
            linked.map_err(|error| format!("this host cannot satisfy its imports: {error:#}"))?,
        );
        let mut all = self.linked.lock();
        if all.len() == all.capacity() {
            all.retain(|_, linked| linked.strong_count() > 0);
        }
        all.insert(fingerprint, Arc::downgrade(&linked));
        Ok(linked)
    }

    /// Compilation cannot be interrupted, so it gets a thread that nothing waits for at exit.
    async fn compile(
        &self,
        name: &str,
        fingerprint: Fingerprint,
        bytes: Arc<Vec<u8>>,
    ) -> Result<Arc<Linked>, String> {
        let _progress = self.progress.as_ref().map(|started| started(name));
        let (engine, cache) = (self.engine.clone(), Arc::clone(&self.cache));
        let (sender, compiled) = tokio::sync::oneshot::channel();
        let compile = move || {
            vet::check(&bytes).map_err(|why| why.to_string())?;
            cache.compile(&engine, &fingerprint, &bytes).map_err(|error| {
                format!(
                    "it is not a valid component; the file may be truncated or damaged: {error:#}"
                )
            })
        };
        let work = move || drop(sender.send(compile()));
        let thread = std::thread::Builder::new().name("menshen-compile".to_owned());
        thread
            .spawn(work)
            .map_err(|error| format!("cannot start the compiler: {error}"))?;
        match tokio::time::timeout(COMPILE_TIME, compiled).await {
            Ok(Ok(compiled)) => self.link(&compiled?, fingerprint),
            Ok(Err(_)) => Err("the compiler crashed on it".to_owned()),
            Err(_) => Err(format!(
                "compiling it took more than {} seconds",
                COMPILE_TIME.as_secs()
            )),
        }
    }

    fn linker_for(
        &self,
        component: &Component,
        fingerprint: Fingerprint,
    ) -> wasmtime::Result<&Linker<State>> {
        let uses_wasi = component
            .component_type()
            .imports(&self.engine)
            .any(|(name, _)| name.starts_with("wasi:"));
        let is_engine = fingerprint == script::ENGINE_DIGEST;
        let slot = &self.linkers[if is_engine { 2 } else { usize::from(uses_wasi) }];
        if let Some(linker) = slot.get() {
            return Ok(linker);
        }
        let mut linker = Linker::new(&self.engine);
        imports::define(&mut linker)?;
        if uses_wasi {
            wasi::define(&mut linker)?;
        }
        if is_engine {
            script::define(&mut linker)?;
        }
        Ok(slot.get_or_init(|| linker))
    }
}
