//! From a component to wasmtime's artifact.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use wasmparser::{Parser, Payload, Validator, WasmFeatures};
use wasmtime::{Config, Engine};

use super::vet;

pub(super) const TIME_LIMIT: Duration = Duration::from_secs(600);
/// Pages are only touched when used. A JavaScript call takes about 800 bytes of it.
const GUEST_STACK: usize = 4 << 20;
/// Host calls run on the guest's stack, in what the guest cannot use.
const HOST_STACK: usize = 2 << 20;

/// Why there is no artifact.
pub(super) enum CompileError {
    /// The component exhausted the compiler, and would do so again.
    Lasting(String),
    Other(String),
}

pub(super) fn engine() -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        // Only debuggers read these, and every start would check and map them.
        .debug_symbols(false)
        .generate_address_map(false)
        .native_unwind_info(cfg!(windows))
        .max_wasm_stack(GUEST_STACK)
        .async_stack_size(GUEST_STACK + HOST_STACK);
    Engine::new(&config)
}

/// It blocks, and nothing bounds its time or its memory.
pub(super) fn artifact(engine: &Engine, component: &[u8]) -> wasmtime::Result<Vec<u8>> {
    vet::check(component)?;
    let artifact = engine.precompile_component(component);
    artifact.map_err(|error| match error.is::<wasmtime::OutOfMemory>() {
        true => error,
        false => error.context(diagnose(component)),
    })
}

fn diagnose(component: &[u8]) -> String {
    let sections = Parser::new(0).parse_all(component).map_while(Result::ok);
    let imports = sections.filter_map(|section| match section {
        Payload::ComponentImportSection(imports) => Some(imports.into_iter().map_while(Result::ok)),
        _ => None,
    });
    let mut names = imports.flatten().map(|import| import.name.name);
    let mut lenient = Validator::new_with_features(WasmFeatures::all());
    match names.find(|name| name.starts_with("wasi:") && name.contains("@0.3.")) {
        Some(name) => format!("it needs WASI 0.3 for `{name:.100}`, and this host has WASI 0.2"),
        None if lenient.validate_all(component).is_ok() => {
            "it needs a WebAssembly feature that this host does not have".to_owned()
        }
        None => "it is not a valid component; the file may be truncated or damaged".to_owned(),
    }
}

/// Compilation cannot be interrupted, so it gets a thread that nothing waits for at exit.
pub(super) async fn on_thread(
    engine: Engine,
    component: Arc<Vec<u8>>,
) -> Result<Vec<u8>, CompileError> {
    let (sender, compiled) = tokio::sync::oneshot::channel();
    let work = move || drop(sender.send(artifact(&engine, &component)));
    let thread = std::thread::Builder::new().name("menshen-compile".to_owned());
    thread.spawn(work).map_err(cannot_start)?;
    match tokio::time::timeout(TIME_LIMIT, compiled).await {
        Ok(Ok(artifact)) => artifact.map_err(|error| format!("{error:#}")),
        Ok(Err(_)) => Err("the compiler crashed on it".to_owned()),
        Err(_) => Err(too_slow(TIME_LIMIT)),
    }
    .map_err(CompileError::Other)
}

pub(super) fn cannot_start(why: impl Display) -> CompileError {
    CompileError::Other(format!("cannot start the compiler: {why}"))
}

pub(super) fn too_slow(limit: Duration) -> String {
    format!("compiling it took more than {} s", limit.as_secs_f64())
}
