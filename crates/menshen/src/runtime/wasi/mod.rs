//! WASI 0.2 behind the gate. Clocks and random numbers are free; folders, HTTP and variables come
//! from grants; sockets never work.

mod descriptors;
mod environment;
mod files;
mod folders;
mod http;
mod refusals;
mod requests;
mod sockets;

use menshen_gate::{Caller, Level};
use menshen_policy::Failure;
use wasmtime::component::{Linker, ResourceTable};
use wasmtime_wasi::{I32Exit, WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use self::files::Files;
use self::folders::Folders;
use self::http::Sender;
use self::refusals::Refusals;
use super::instance::{Entry, State};
use super::plain::NO_VALUE;
use super::printer::Printer;
use crate::abi::{Export, ToolOutput};
use crate::error::CallError;

/// The version that wasmtime-wasi defines, whose functions some of ours replace. Were this stale,
/// a guest would get no folders and no variables.
const VERSION: &str = "0.2.12";
pub(super) const MAX_RESOURCES: usize = 4096;
const MAX_RANDOM_BYTES: u64 = 1 << 20;
const MAX_HEADERS_BYTES: usize = 64 << 10;

pub(super) fn define(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)?;
    linker.allow_shadowing(true);
    descriptors::define(linker)?;
    environment::define(linker)?;
    requests::define(linker)?;
    sockets::define(linker)
}

fn interface(name: &str) -> String {
    format!("wasi:{name}@{VERSION}")
}

/// What a guest is taken to have returned, if it ended its work with `exit(0)`.
pub(super) fn reply_after_exit(entry: Entry<'_>, error: &wasmtime::Error) -> Option<String> {
    let (I32Exit(0), Entry::Run(export, ..)) = (error.downcast_ref()?, entry) else {
        return None;
    };
    Some(match export {
        Export::Tools => ToolOutput::success(NO_VALUE).to_json(),
        Export::Commands => serde_json::json!({ "print": NO_VALUE }).to_string(),
        Export::Events | Export::Hooks => "null".to_owned(),
    })
}

/// Why some of a plugin's file grants open no folder.
pub(super) fn closed_folders(caller: &Caller) -> Vec<Failure> {
    Folders::of(caller).closed
}

/// One instance's view of WASI.
pub(super) struct Wasi {
    caller: Caller,
    context: WasiCtx,
    http_context: WasiHttpCtx,
    table: ResourceTable,
    files: Files,
    sender: Sender,
    refusals: Refusals,
    printers: [Printer; 2],
}

impl Wasi {
    fn new(caller: &Caller) -> Self {
        let [stdout, stderr] = [Level::Info, Level::Warn].map(|level| Printer::new(caller, level));
        let context = WasiCtx::builder()
            .stdout(stdout.clone())
            .stderr(stderr.clone())
            .max_random_size(MAX_RANDOM_BYTES)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let mut http_context = WasiHttpCtx::new();
        http_context.set_field_size_limit(MAX_HEADERS_BYTES);
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_RESOURCES);
        let refusals = Refusals::default();
        Self {
            caller: caller.clone(),
            context,
            http_context,
            table,
            files: Files::new(caller.clone(), refusals.clone()),
            sender: Sender::new(caller.clone(), refusals.clone()),
            refusals,
            printers: [stdout, stderr],
        }
    }

    /// Makes its requests those of a new call.
    pub(super) fn enter(&mut self, caller: &Caller) {
        for own in [
            &mut self.caller,
            &mut self.files.caller,
            &mut self.sender.caller,
        ] {
            own.clone_from(caller);
        }
    }

    /// Finishes what the guest printed, and explains what it was refused.
    ///
    /// A folder that was never opened is the likely cause when a plain component fails. Any other
    /// plugin has Menshen's own imports for files, and its runtime may have asked for no reason.
    pub(super) fn end_call(&self, reply: &mut Result<String, CallError>, is_plain: bool) {
        self.printers.iter().for_each(Printer::end_line);
        let suspects = if is_plain {
            self.files.suspects()
        } else {
            Vec::new()
        };
        self.refusals.explain(reply, &suspects, &self.caller);
    }
}

impl State {
    fn wasi(&mut self) -> &mut Wasi {
        self.wasi
            .get_or_insert_with(|| Box::new(Wasi::new(&self.caller)))
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let Wasi { context, table, .. } = self.wasi();
        WasiCtxView {
            ctx: context,
            table,
        }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let Wasi {
            http_context,
            table,
            sender,
            ..
        } = self.wasi();
        WasiHttpCtxView {
            ctx: http_context,
            table,
            hooks: sender,
        }
    }
}
