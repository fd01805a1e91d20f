//! The component's imports and exports, generated from `wit/`.

use std::marker::PhantomData;
use std::sync::Once;

use crate::dispatch::{Declared, Plugin};
use crate::{Failure, FailureKind, log};

macro_rules! worlds {
    ($($module:ident = $world:tt,)*) => {$(
        #[doc(hidden)]
        pub mod $module {
            wit_bindgen::generate!({ world: $world, pub_export_macro: true });
        }
    )*};
}

worlds! {
    tools = "extension",
    commands = "extension-commands",
    events = "extension-events",
    hooks = "extension-hooks",
}

mod imports {
    wit_bindgen::generate!({ world: "menshen:host/imports@0.2.0" });
}

use imports::menshen::host::requests;
pub(crate) use requests::cancel;
pub(crate) use tools::host_log;

fn failure(kind: &str, message: String, hint: Option<String>) -> Failure {
    let failure = Failure::new(FailureKind::from_name(kind), message);
    hint.into_iter().fold(failure, Failure::with_hint)
}

pub(crate) fn start(operation: &str, json: String, blobs: Vec<Vec<u8>>) -> Result<u32, Failure> {
    requests::start(operation, &requests::Message { json, blobs })
        .map_err(|raw| failure(&raw.kind, raw.message, raw.hint))
}

pub(crate) fn finish(request: u32) -> Result<(String, Vec<Vec<u8>>), Failure> {
    let reply =
        requests::finish(request).map_err(|raw| failure(&raw.kind, raw.message, raw.hint))?;
    Ok((reply.json, reply.blobs))
}

pub(crate) fn host_invoke(operation: &str, args_json: &str) -> Result<String, Failure> {
    tools::host_invoke(operation, args_json)
        .map_err(|raw| failure(&raw.kind, raw.message, raw.hint))
}

/// Implements every world for a plugin. Only the exported ones stay in the component.
pub struct Exports<P>(PhantomData<P>);

/// Every export starts here. Without the hook, a panic would be a trap with no message.
fn enter<P: Declared>() -> Plugin {
    static LOG_PANICS: Once = Once::new();
    LOG_PANICS.call_once(|| std::panic::set_hook(Box::new(|panic| log::error(panic))));
    P::PLUGIN
}

macro_rules! forward {
    ($($function:ident($($argument:ident),*)),*) => {$(
        fn $function($($argument: String),*) -> String {
            enter::<P>().$function($(&$argument),*)
        }
    )*};
}

impl<P: Declared> tools::Guest for Exports<P> {
    forward!(list_tools(), execute_tool(name, args));
}

impl<P: Declared> commands::Guest for Exports<P> {
    forward!(list_tools(), execute_tool(name, args));
    forward!(list_commands(), execute_command(name, args));
}

impl<P: Declared> events::Guest for Exports<P> {
    forward!(list_tools(), execute_tool(name, args));
    forward!(list_commands(), execute_command(name, args));
    forward!(list_events(), handle_event(name, payload));
}

impl<P: Declared> hooks::Guest for Exports<P> {
    fn handle_hook(name: String, payload: String) -> Result<String, String> {
        enter::<P>().handle_hook(&name, &payload)
    }
}
