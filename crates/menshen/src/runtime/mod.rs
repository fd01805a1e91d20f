//! Everything that touches wasmtime.

mod cache;
mod child;
mod compile;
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

use menshen_gate::effects::blocking;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use wasmtime::Engine;
use wasmtime::component::{Component, InstancePre, Linker};

use self::cache::Cache;
pub use self::child::ChildCompiler;
use self::compile::CompileError;
pub(crate) use self::guest::Guest;
pub(crate) use self::imports::{INVOKE, NAMED_IMPORTS};
pub(crate) use self::instance::Entry;
use self::instance::State;
use self::program::Program;
use self::script::Script;
use self::ticker::Ticker;
use crate::origin::{Fingerprint, Origin};

/// Each may take the whole of the memory cap.
const MAX_COMPILATIONS: usize = 4;

/// Told when a compilation starts. What it returns is dropped at the end.
pub(crate) type Progress = dyn Fn(&str) -> Box<dyn Send> + Send + Sync;

type Linked = InstancePre<State>;

/// One host's engine and compiled code.
pub(crate) struct Runtime {
    engine: Engine,
    ticker: Ticker,
    cache: Arc<Cache>,
    child: Option<ChildCompiler>,
    progress: Option<Box<Progress>>,
    compilations: Semaphore,
    /// Plugins with the same bytes that load side by side wait for one compilation.
    compiling: Mutex<HashMap<Fingerprint, Weak<tokio::sync::Mutex<()>>>>,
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
        child: Option<ChildCompiler>,
    ) -> wasmtime::Result<Self> {
        let engine = compile::engine()?;
        let child = child.map(ChildCompiler::prepare).transpose()?;
        Ok(Self {
            ticker: Ticker::start(&engine)?,
            cache: Arc::new(Cache::new(cache_dir, &engine)),
            engine,
            child,
            progress,
            compilations: Semaphore::new(MAX_COMPILATIONS),
            compiling: Mutex::default(),
            linked: Mutex::default(),
            linkers: Default::default(),
        })
    }

    /// Turns a plugin's file into something that can be instantiated.
    pub(crate) async fn program(&self, name: &str, origin: &Origin) -> Result<Program, String> {
        let (script, fingerprint) = if origin.is_script() {
            script::engine()?;
            (Some(Script::new(origin.read()?)?), script::ENGINE_DIGEST)
        } else {
            (None, origin.fingerprint()?)
        };
        let (linked, warning) = match self.find(fingerprint)? {
            Some(linked) => (linked, None),
            None if script.is_some() => {
                let engine = Arc::new(script::engine()?.to_vec());
                self.compile(name, fingerprint, engine).await?
            }
            None => {
                let code = origin.read()?;
                program::check_header(&code.bytes)?;
                // The file may have changed since it was hashed.
                self.compile(name, code.fingerprint(), code.bytes).await?
            }
        };
        Program::new(linked, script, origin, warning)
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

    /// Returns the code, and what the operator should know about how it was made.
    async fn compile(
        &self,
        name: &str,
        fingerprint: Fingerprint,
        bytes: Arc<Vec<u8>>,
    ) -> Result<(Arc<Linked>, Option<String>), String> {
        let turn = {
            let mut all = self.compiling.lock();
            all.retain(|_, turn| turn.strong_count() > 0);
            let entry = all.entry(fingerprint).or_default();
            let turn = entry.upgrade().unwrap_or_default();
            *entry = Arc::downgrade(&turn);
            turn
        };
        let _turn = (turn.lock().await, self.compilations.acquire().await);
        if let Some(linked) = self.find(fingerprint)? {
            return Ok((linked, None));
        }
        let memo = (self.child).map(|limits| self.cache.memo(&fingerprint, limits));
        if let Some(failure) = memo.as_ref().and_then(|memo| memo.recall()) {
            return Err(failure);
        }
        let _progress = self.progress.as_ref().map(|started| started(name));
        let (engine, cache) = (self.engine.clone(), Arc::clone(&self.cache));
        let compiled = match self.child {
            Some(child) => child.compile(&bytes).await,
            None => (compile::on_thread(engine.clone(), bytes).await).map(|code| (code, None)),
        };
        let (artifact, warning) = compiled.map_err(|error| match (error, memo) {
            (CompileError::Lasting(why), Some(memo)) => memo.keep(why),
            (CompileError::Lasting(why) | CompileError::Other(why), _) => why,
        })?;
        let admit = move || Ok(cache.admit(&engine, &fingerprint, &artifact));
        let component = (blocking(admit).await.map_err(|why| why.to_string())?)
            .map_err(|error| format!("cannot load its compiled code: {error:#}"))?;
        Ok((self.link(&component, fingerprint)?, warning))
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
