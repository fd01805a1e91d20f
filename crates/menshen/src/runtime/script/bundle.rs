//! A script with all that it imports, found before any of it runs.
//!
//! The engine is handed these modules and can ask for no others, so an import is no way to read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use menshen_gate::{Gate, Protected};
use menshen_policy::format_size;
use serde::{Deserialize, Serialize};
use wasmtime::component::{ComponentType, Lift, Lower};

use super::files::{Answer, Files, MAX_FILE_BYTES, Question};
use super::{BUNDLER, ENGINE, key};
use crate::origin::{Code, Origin, has_extension, is_script};
use crate::runtime::Runtime;
use crate::source::{Digest, digest};

const LOADED_FROM: &str = "what plugins are loaded from";

pub(crate) struct Bundle {
    entry: Code,
    /// The script's own first.
    modules: Vec<Module>,
    facts: Facts,
}

/// The `module` of `guests/js-bundler/wit`.
#[derive(Default, ComponentType, Lift, Serialize, Deserialize)]
#[component(record)]
pub(super) struct Module {
    pub(super) name: String,
    pub(super) code: String,
    imports: Vec<(String, Result<String, String>)>,
    positions: Vec<u32>,
}

/// The `module` of `guests/js-engine/wit`.
#[derive(ComponentType, Lower)]
#[component(record)]
pub(super) struct EngineModule<'a> {
    name: &'a str,
    code: &'a str,
    bytecode: Option<&'a [u8]>,
    imports: &'a [(String, Result<String, String>)],
    positions: &'a [u32],
}

impl Module {
    pub(super) fn for_engine<'a>(&'a self, bytecode: Option<&'a [u8]>) -> EngineModule<'a> {
        EngineModule {
            name: &self.name,
            code: bytecode.map_or(&self.code, |_| ""),
            bytecode,
            imports: &self.imports,
            positions: &self.positions,
        }
    }
}

/// What the bundler asked, with the digest of each answer or the reason that there was none. Its
/// modules hold for as long as these do.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Facts(Vec<(Question, String, Result<Digest, String>)>);

impl Facts {
    pub(super) fn of(answers: BTreeMap<(Question, String), Answer>) -> Self {
        let fact = |((question, path), answer): (_, Answer)| {
            (question, path, answer.map(|it| digest(&it)))
        };
        Self(answers.into_iter().map(fact).collect())
    }

    fn still_hold(&self, files: &Files) -> bool {
        (self.0.iter()).all(|(question, path, old)| {
            files.answer(*question, path).map(|it| digest(&it)) == *old
        })
    }

    fn files(&self) -> impl Iterator<Item = (&str, &Digest)> {
        let read = self.0.iter().filter(|it| it.0 == Question::Contents);
        read.filter_map(|(_, path, digest)| Some((&**path, digest.as_ref().ok()?)))
    }

    /// The paths at which a change, or a new file, would change what the script runs.
    fn paths(&self) -> BTreeSet<&str> {
        let folder = Ok(digest(b"folder"));
        let paths = self.0.iter().filter_map(|(_, path, answer)| {
            match path.match_indices("node_modules").next() {
                Some((at, name)) => Some(&path[..at + name.len()]),
                None => Some(&**path).filter(|_| *answer != folder),
            }
        });
        paths.filter(|path| !path.is_empty()).collect()
    }
}

impl Bundle {
    /// What `sha256` pins. With no imports, that is the digest of the file.
    pub(crate) fn digest(&self) -> Digest {
        match &self.files()[..] {
            [(_, own)] => *own,
            files => {
                let line = |(path, it): &(String, Digest)| format!("{}  {path}\n", hex::encode(it));
                digest(String::from_iter(files.iter().map(line)).as_bytes())
            }
        }
    }

    /// The files that it was made from, its own first.
    pub(crate) fn files(&self) -> Vec<(String, Digest)> {
        let own = (self.entry.file_name.clone(), digest(&self.entry.bytes));
        let others = self.facts.files().filter(|it| it.0 != self.entry.file_name);
        let others = others.map(|(path, digest)| (path.to_owned(), *digest));
        [own].into_iter().chain(others).collect()
    }

    pub(super) fn into_modules(self) -> (String, Vec<Module>) {
        (self.entry.file_name, self.modules)
    }
}

impl Runtime {
    /// Finds what a script imports, and keeps every plugin from changing that.
    pub(crate) async fn bundle(
        &self,
        name: &str,
        origin: &Origin,
        gate: &Gate,
    ) -> Result<Bundle, String> {
        let (protected, workspace) = (gate.protected(), gate.workspace().root());
        let (bundle, files) = self
            .bundle_in(name, origin, protected, Some(workspace))
            .await?;
        if let Some(script) = origin.file() {
            self.unbundled.lock().remove(&script);
        }
        if let Some(folder) = files.as_ref().and_then(Files::folder) {
            for path in bundle.facts.paths() {
                protected.freeze(&folder.join(path), LOADED_FROM);
            }
        }
        Ok(bundle)
    }

    /// Notes a script of the operator's, whether or not this run loads it.
    pub(crate) fn note_script(&self, path: &Path) {
        if is_script(path) {
            self.unbundled.lock().insert(path.to_owned());
        }
    }

    /// Puts what those scripts import off limits. That takes time, so it waits for a plugin that
    /// could change them.
    pub(crate) async fn protect_imports(&self, gate: &Gate) {
        let next = || self.unbundled.lock().first().cloned();
        while let Some(script) = next() {
            let name = script.file_stem().unwrap_or_default().to_string_lossy();
            // One that cannot load says why when it is asked to.
            let _ = self
                .bundle(&name, &Origin::Path(script.clone()), gate)
                .await;
            self.unbundled.lock().remove(&script);
        }
    }

    /// The files that a package has to hold for its script to load.
    pub(crate) async fn imported_files(
        &self,
        name: &str,
        origin: &Origin,
        protected: &Protected,
    ) -> Result<BTreeMap<String, Vec<u8>>, String> {
        let (bundle, Some(files)) = self.bundle_in(name, origin, protected, None).await? else {
            return Ok(BTreeMap::new());
        };
        let read =
            |(path, _): (&str, _)| Ok((path.to_owned(), files.answer(Question::Contents, path)?));
        bundle.facts.files().map(read).collect()
    }

    async fn bundle_in(
        &self,
        name: &str,
        origin: &Origin,
        protected: &Protected,
        workspace: Option<&Path>,
    ) -> Result<(Bundle, Option<Files>), String> {
        ENGINE.bytes()?;
        let entry = origin.read()?;
        let text = text_of(&entry)?;
        if !has_extension(&entry.file_name, &["ts", "mts"]) && !may_import(text) {
            let (name, code) = (entry.file_name.clone(), text.to_owned());
            let modules = vec![Module {
                name,
                code,
                ..Module::default()
            }];
            let facts = Facts::default();
            return Ok((
                Bundle {
                    entry,
                    modules,
                    facts,
                },
                None,
            ));
        }
        let files = Files::new(origin, entry.clone(), protected, workspace)?;
        let folder = files.folder().unwrap_or(Path::new("")).as_os_str();
        let is_own = [u8::from(files.is_own)];
        let parts = [
            folder.as_encoded_bytes(),
            entry.file_name.as_bytes(),
            &is_own,
            &entry.bytes,
        ];
        let key = key(&BUNDLER.digest, parts);
        let (modules, facts) = match self.cache.recall::<(_, Facts)>(&key) {
            Some((modules, facts)) if facts.still_hold(&files) => (modules, facts),
            _ => {
                let bundled = self.run_bundler(name, files.clone()).await?;
                self.cache.keep(&key, &bundled);
                bundled
            }
        };
        Ok((
            Bundle {
                entry,
                modules,
                facts,
            },
            Some(files),
        ))
    }
}

fn text_of(
    Code {
        file_name, bytes, ..
    }: &Code,
) -> Result<&str, String> {
    if bytes.len() > MAX_FILE_BYTES {
        let limit = format_size(MAX_FILE_BYTES as u64);
        return Err(format!(
            "{file_name} is over {limit}, the limit for a script"
        ));
    }
    let text = str::from_utf8(bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()]
            .split(|&byte| byte == b'\n')
            .count();
        format!("{file_name}:{line}: the text is not UTF-8; save the file in that encoding")
    })?;
    // QuickJS reads a byte-order mark as a space, but then misses a `#!` line.
    Ok(text.trim_start_matches('\u{feff}'))
}

/// No script that imports anything lacks these words, and most others do.
fn may_import(text: &str) -> bool {
    let is_followed = |word: &str, by: fn(&str) -> bool| {
        (text.match_indices(word)).any(|(at, _)| by(&text[at + word.len()..]))
    };
    is_followed("import", |rest| {
        !rest.starts_with(|c: char| c.is_alphanumeric() || c == '.')
    }) || (text.contains("export")
        && is_followed("from", |it| it.trim_start().starts_with(['"', '\'', '/'])))
}
