//! A compiled plugin, and what its type says about it.

use std::sync::Arc;

use super::Linked;
use super::plain::Plain;
use super::script::Script;
use crate::abi::Export;
use crate::origin::Origin;

/// What instances of a plugin are made from.
pub(crate) struct Program {
    pub(super) linked: Arc<Linked>,
    /// What to run, if `linked` is the JavaScript engine.
    pub(super) script: Option<Arc<Script>>,
    /// Its functions as tools, if it has no `list-tools` of its own.
    pub(super) plain: Option<Plain>,
    /// About how it was compiled.
    pub(super) warning: Option<String>,
}

impl Program {
    pub(super) fn component(
        linked: Arc<Linked>,
        origin: &Origin,
        warning: Option<String>,
    ) -> Result<Self, String> {
        let component = linked.component();
        let plain = match component.get_export_index(None, "list-tools") {
            None => Plain::of(component, &origin.read()?.bytes)?,
            Some(_) => None,
        };
        Ok(Self {
            linked,
            script: None,
            plain,
            warning,
        })
    }

    /// Keeps a plain component's tools clear of the host's own names.
    pub(crate) fn giving_way(mut self, reserved: &[String], plugin: &str) -> Self {
        if let Some(plain) = &mut self.plain {
            plain.give_way(reserved, plugin);
        }
        self
    }

    /// The kinds of export that it has. Half of a pair is a mistake.
    pub(super) fn exports(&self) -> Result<Vec<Export>, String> {
        let has = |name: &str| {
            self.linked
                .component()
                .get_export_index(None, name)
                .is_some()
        };
        let mut exports = Vec::from_iter(self.plain.as_ref().map(|_| Export::Tools));
        for export in Export::ALL {
            match export.functions() {
                (Some(list), run) if has(list) && !has(run) => {
                    return Err(format!("it exports {list} but not {run}"));
                }
                (Some(list), run) if has(run) && !has(list) => {
                    return Err(format!("it exports {run} but not {list}"));
                }
                (_, run) => exports.extend(has(run).then_some(export)),
            }
        }
        Ok(exports)
    }

    pub(super) fn imports(&self) -> Vec<String> {
        self.linked
            .component()
            .component_type()
            .imports(self.linked.engine())
            .map(|(name, _)| name.to_owned())
            .collect()
    }
}

/// Names the usual ways in which a file is not a component, before the compiler is troubled.
pub(super) fn check_header(bytes: &[u8]) -> Result<(), &'static str> {
    match bytes {
        [] => Err("the file is empty"),
        _ if wasmparser::Parser::is_core_wasm(bytes) => Err(
            "it is a core WebAssembly module, not a component; `menshen build` or `wasm-tools component new` makes one",
        ),
        [0, b'a', b's', b'm', ..] => Ok(()),
        [b'P', b'K', ..] => Err(
            "it is a zip, and not WebAssembly; install a package with `menshen plugin install`, or open it as one in an app",
        ),
        _ => Err("it is not WebAssembly"),
    }
}
