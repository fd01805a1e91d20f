//! Everything that touches wasmtime.

mod cache;
mod checksum;
mod child;
mod compile;
mod guest;
mod imports;
mod instance;
mod limiter;
mod plain;
mod printer;
mod program;
mod requests;
mod script;
mod ticker;
mod vet;
mod wasi;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};

use menshen_gate::effects::blocking;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use wasmtime::Engine;
use wasmtime::component::{Component, InstancePre, Linker};

use self::cache::Cache;
pub use self::child::ChildCompiler;
use self::compile::CompileError;
pub(crate) use self::guest::{Audience, Guest, Returned, unsaid_hint};
pub(crate) use self::imports::{INVOKE, NAMED_IMPORTS};
use self::instance::State;
pub(crate) use self::instance::{Entry, MAX_REPLY_BYTES};
pub(crate) use self::plain::PlainResult;
pub(crate) use self::program::Program;
pub(crate) use self::requests::REQUESTS;
pub(crate) use self::script::{Attendant, Bundle, Launch, node_version};
use self::script::{Bundler, Script};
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
    /// What the child runs, if not this program.
    compiler: Option<PathBuf>,
    progress: Option<Box<Progress>>,
    compilations: Semaphore,
    /// Plugins with the same bytes that load side by side wait for one compilation.
    compiling: Mutex<HashMap<Fingerprint, Weak<tokio::sync::Mutex<()>>>>,
    /// Plugins with the same bytes share their code.
    linked: Mutex<HashMap<Fingerprint, Weak<Linked>>>,
    /// Defining WASI takes longer than loading a small plugin, and most never import it.
    /// The last is for the JavaScript engine.
    linkers: [OnceLock<Linker<State>>; 3],
    bundler: OnceLock<Bundler>,
    /// The operator's scripts whose imports are not known yet.
    unbundled: Mutex<BTreeSet<PathBuf>>,
}

impl Runtime {
    pub(crate) fn new(
        cache_dir: PathBuf,
        progress: Option<Box<Progress>>,
        child: Option<ChildCompiler>,
        compiler: Option<PathBuf>,
    ) -> wasmtime::Result<Self> {
        let engine = compile::engine()?;
        let child = (child.map(|it| it.prepare(compiler.as_deref()))).transpose()?;
        Ok(Self {
            ticker: Ticker::start(&engine)?,
            cache: Arc::new(Cache::new(cache_dir, &engine)),
            engine,
            child,
            compiler,
            progress,
            compilations: Semaphore::new(MAX_COMPILATIONS),
            compiling: Mutex::default(),
            unbundled: Mutex::default(),
            linked: Mutex::default(),
            linkers: Default::default(),
            bundler: OnceLock::new(),
        })
    }

    /// Turns a component's file into something that can be instantiated.
    pub(crate) async fn component(&self, name: &str, origin: &Origin) -> Result<Program, String> {
        let (linked, warning) = match self.find(origin.fingerprint()?)? {
            Some(linked) => (linked, None),
            None => {
                let code = origin.read()?;
                program::check_header(&code.bytes)?;
                // The file may have changed since it was hashed.
                self.compile_plugin(name, code.fingerprint(), code.bytes)
                    .await?
            }
        };
        Program::component(linked, origin, warning)
    }

    /// The same for a script, which runs in the engine. With no `bundle`, it is for an npm package.
    pub(crate) async fn script(
        &self,
        name: &str,
        bundle: Option<Bundle>,
        time_zone: Option<&str>,
        workspace: &Path,
    ) -> Result<Program, String> {
        let time_zone = script::time_zone(time_zone)?;
        let (engine, fingerprint) = (script::ENGINE.bytes()?, script::ENGINE.digest);
        let (linked, warning) = match self.find(fingerprint)? {
            Some(linked) => (linked, None),
            None => (self.compile_plugin(name, fingerprint, Arc::new(engine.to_vec()))).await?,
        };
        let script = Script::new(bundle, time_zone, workspace, &linked, &self.cache);
        Ok(Program {
            linked,
            script: Some(Arc::new(script)),
            plain: None,
            warning,
        })
    }

    /// What [`keep`](Self::keep) was given for `key`, if that is still in the cache.
    pub(crate) fn recall<T: DeserializeOwned>(&self, key: &Fingerprint) -> Option<T> {
        self.cache.recall(key)
    }

    pub(crate) fn keep(&self, key: &Fingerprint, value: &impl Serialize) {
        self.cache.keep(key, value);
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

    async fn compile_plugin(
        &self,
        name: &str,
        fingerprint: Fingerprint,
        bytes: Arc<Vec<u8>>,
    ) -> Result<(Arc<Linked>, Option<String>), String> {
        let link = |component: &_| self.link(component, fingerprint);
        (self.compile(name, fingerprint, bytes, || self.find(fingerprint), link)).await
    }

    /// Returns the linked code, and what the operator should know about how it was made. `find`
    /// gives it if another load has compiled it meanwhile.
    async fn compile<T>(
        &self,
        name: &str,
        fingerprint: Fingerprint,
        bytes: Arc<Vec<u8>>,
        find: impl FnOnce() -> Result<Option<T>, String>,
        link: impl FnOnce(&Component) -> Result<T, String>,
    ) -> Result<(T, Option<String>), String> {
        let turn = {
            let mut all = self.compiling.lock();
            all.retain(|_, turn| turn.strong_count() > 0);
            let entry = all.entry(fingerprint).or_default();
            let turn = entry.upgrade().unwrap_or_default();
            *entry = Arc::downgrade(&turn);
            turn
        };
        let _turn = (turn.lock().await, self.compilations.acquire().await);
        if let Some(linked) = find()? {
            return Ok((linked, None));
        }
        let memo = (self.child).map(|limits| self.cache.memo(&fingerprint, limits));
        if let Some(failure) = memo.as_ref().and_then(|memo| memo.recall()) {
            return Err(failure);
        }
        let _progress = self.progress.as_ref().map(|started| started(name));
        let (engine, cache) = (self.engine.clone(), Arc::clone(&self.cache));
        let compiled = match self.child {
            Some(child) => child.compile(self.compiler.as_deref(), &bytes).await,
            None => (compile::on_thread(engine.clone(), bytes).await).map(|code| (code, None)),
        };
        let (artifact, warning) = compiled.map_err(|error| match (error, memo) {
            (CompileError::Lasting(why), Some(memo)) => memo.keep(why),
            (CompileError::Lasting(why) | CompileError::Other(why), _) => why,
        })?;
        let admit = move || Ok(cache.admit(&engine, &fingerprint, &artifact));
        let component = (blocking(admit).await.map_err(|why| why.to_string())?)
            .map_err(|error| format!("cannot load its compiled code: {error:#}"))?;
        Ok((link(&component)?, warning))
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
        let is_engine = fingerprint == script::ENGINE.digest;
        let slot = &self.linkers[if is_engine { 2 } else { usize::from(uses_wasi) }];
        if let Some(linker) = slot.get() {
            return Ok(linker);
        }
        let mut linker = Linker::new(&self.engine);
        imports::define(&mut linker)?;
        requests::define(&mut linker)?;
        if uses_wasi {
            wasi::define(&mut linker)?;
        }
        if is_engine {
            script::define(&mut linker)?;
        }
        Ok(slot.get_or_init(|| linker))
    }
}
