//! Runs the bundler, the component that parses a script so that the host never has to.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use menshen_policy::format_size;
use wasmtime::component::{Component, InstancePre, Linker};
use wasmtime::{Store, Trap};

use super::BUNDLER;
use super::bundle::{Facts, Module};
use super::files::{Answer, Files, Question};
use crate::runtime::Runtime;
use crate::runtime::instance::yield_at_each_tick;
use crate::runtime::limiter::Limiter;

const MEMORY_MB: u32 = 1024;
const TIME_LIMIT: Duration = Duration::from_secs(60);
const MAX_QUESTIONS: usize = 200_000;
const MAX_CODE_BYTES: usize = 64 << 20;

pub(in crate::runtime) type Bundler = InstancePre<Session>;

pub(in crate::runtime) struct Session {
    files: Files,
    limiter: Limiter,
    /// A question is put to the disk once, so the answers agree whatever changes there meanwhile.
    answers: BTreeMap<(Question, String), Answer>,
    bytes: usize,
}

impl Session {
    fn answer(&mut self, question: Question, path: String) -> wasmtime::Result<Answer> {
        if self.answers.len() >= MAX_QUESTIONS || self.bytes > MAX_CODE_BYTES {
            let limit = format_size(MAX_CODE_BYTES as u64);
            wasmtime::bail!("its imports are over {limit}, or take over {MAX_QUESTIONS} lookups");
        }
        let answer = self.answers.entry((question, path));
        let answer = answer.or_insert_with_key(|(question, path)| {
            let answer = self.files.answer(*question, path);
            self.bytes += path.len() + answer.as_ref().map_or(0, Vec::len);
            answer
        });
        Ok(answer.clone())
    }
}

impl Runtime {
    /// Returns the script's modules, and all that the bundler was told on the way.
    pub(super) async fn run_bundler(
        &self,
        name: &str,
        files: Files,
    ) -> Result<(Vec<Module>, Facts), String> {
        let bundler = self.bundler(name).await?;
        let (entry, is_own) = (files.entry.file_name.clone(), files.is_own);
        let session = Session {
            files,
            limiter: Limiter::new(MEMORY_MB),
            answers: BTreeMap::new(),
            bytes: 0,
        };
        let mut store = Store::new(&self.engine, session);
        store.limiter(|session| &mut session.limiter);
        store.set_hostcall_fuel(4 * MAX_CODE_BYTES);
        store.set_epoch_deadline(1);
        yield_at_each_tick(&mut store);
        let run = async {
            let instance = bundler.instantiate_async(&mut store).await?;
            let bundle = instance.get_typed_func(&mut store, "bundle")?;
            let (modules,): (Result<Vec<Module>, String>,) =
                bundle.call_async(&mut store, (&*entry, is_own)).await?;
            wasmtime::Result::<_>::Ok(modules)
        };
        let _ticking = self.ticker.keep_ticking();
        let modules = match tokio::time::timeout(TIME_LIMIT, run).await {
            Ok(Ok(modules)) => modules,
            Ok(Err(error)) if error.is::<Trap>() => {
                Err("its code is too large, or nested too deeply, to parse".to_owned())
            }
            Ok(Err(error)) => Err(error.root_cause().to_string()),
            Err(_) => Err(format!("parsing it took more than {TIME_LIMIT:?}")),
        }?;
        Ok((modules, Facts::of(store.into_data().answers)))
    }

    async fn bundler(&self, name: &str) -> Result<Bundler, String> {
        let link = |component: &Component| {
            let mut linker = Linker::<Session>::new(&self.engine);
            let defined = linker.root().func_wrap(
                "ask",
                |mut store, (question, path): (Question, String)| {
                    Ok((store.data_mut().answer(question, path)?,))
                },
            );
            let linked = defined.and_then(|()| linker.instantiate_pre(component));
            let linked = linked.map_err(|error| format!("cannot start the bundler: {error:#}"))?;
            Ok(self.bundler.get_or_init(|| linked).clone())
        };
        let find = || match self.bundler.get() {
            Some(bundler) => Ok(Some(bundler.clone())),
            None => self
                .cache
                .load(&self.engine, &BUNDLER.digest)
                .as_ref()
                .map(link)
                .transpose(),
        };
        if let Some(bundler) = find()? {
            return Ok(bundler);
        }
        let bytes = Arc::new(BUNDLER.bytes()?.to_vec());
        Ok(self
            .compile(name, BUNDLER.digest, bytes, find, link)
            .await?
            .0)
    }
}
