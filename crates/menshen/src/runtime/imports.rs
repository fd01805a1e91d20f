//! The host functions that a guest imports. Each builds a request and renders the answer, and
//! `error: …` strings exist only here.

use menshen_gate::Caller;
use menshen_policy::Failure;
use serde_json::{Value, json};
use wasmtime::StoreContextMut;
use wasmtime::component::{ComponentType, Linker, Lower};

use super::instance::State;

pub(crate) const INVOKE: &str = "host-invoke";

const SLOW_TO_COPY_BYTES: usize = 4096;

/// An import that stands for one operation.
pub(crate) struct NamedImport {
    pub(crate) name: &'static str,
    pub(crate) operation: &'static str,
    takes: Takes,
    render: fn(Value) -> Result<String, Failure>,
    /// Its guests may have a small, fixed arena for the reply.
    keeps_small: bool,
}

enum Takes {
    One(fn(String) -> Value),
    Two,
}

pub(crate) static NAMED_IMPORTS: [NamedImport; 8] = [
    import("host-notify", "ui.notify", Takes::One(Value::String)),
    NamedImport {
        keeps_small: true,
        ..import("host-fs-read", "fs.read", Takes::One(Value::String))
    },
    NamedImport {
        keeps_small: true,
        render: body_of_success,
        ..import(
            "host-http-get",
            "http.request",
            Takes::One(|url| json!({"url": url})),
        )
    },
    import("host-store-get", "storage.get", Takes::One(Value::String)),
    import("host-store-set", "storage.set", Takes::Two),
    import("host-set-context", "context.set", Takes::One(Value::String)),
    import("host-call-tool", "tool.call", Takes::Two),
    import(
        "host-send-user-message",
        "message.send",
        Takes::One(Value::String),
    ),
];

const fn import(name: &'static str, operation: &'static str, takes: Takes) -> NamedImport {
    NamedImport {
        name,
        operation,
        takes,
        render: |reply| Ok(as_text(reply)),
        keeps_small: false,
    }
}

fn as_text(reply: Value) -> String {
    match reply {
        Value::Null => String::new(),
        Value::String(text) => text,
        json => json.to_string(),
    }
}

fn body_of_success(mut reply: Value) -> Result<String, Failure> {
    match reply["status"].as_u64().unwrap_or_default() {
        200..300 => Ok(reply
            .get_mut("body")
            .map(Value::take)
            .map(as_text)
            .unwrap_or_default()),
        status @ 300..400 => Err(Failure::failed(format!(
            "HTTP {status} (redirects are not followed)"
        ))),
        status => {
            let code = u16::try_from(status)
                .ok()
                .and_then(|status| http::StatusCode::from_u16(status).ok());
            let reason = code
                .and_then(|code| code.canonical_reason())
                .unwrap_or("(not a success)");
            Err(Failure::failed(format!("HTTP {status} {reason}")))
        }
    }
}

impl NamedImport {
    fn call<'a>(
        &'static self,
        store: StoreContextMut<'a, State>,
        args: Vec<Value>,
    ) -> Box<dyn Future<Output = wasmtime::Result<(String,)>> + Send + 'a> {
        Box::new(async move {
            let caller = &store.data().caller;
            let small = self.keeps_small.then(|| caller.with_small_defaults());
            let answer = (small.as_ref().unwrap_or(caller))
                .invoke(self.operation, args)
                .await
                .and_then(self.render);
            Ok((answer.unwrap_or_else(|failure| format!("error: {failure}")),))
        })
    }
}

/// The `failure` record of the plugin interface.
#[derive(ComponentType, Lower)]
#[component(record)]
pub(super) struct GuestFailure {
    kind: String,
    message: String,
    hint: Option<String>,
}

impl From<Failure> for GuestFailure {
    fn from(failure: Failure) -> Self {
        Self {
            kind: failure.kind().as_str().to_owned(),
            message: failure.message().to_owned(),
            hint: failure.hint().map(str::to_owned),
        }
    }
}

async fn invoke(caller: &Caller, operation: &str, args_json: &str) -> Result<String, Failure> {
    let args = menshen_policy::json::parse(args_json).map_err(|failure| {
        failure.map_text(|why| format!("args-json is not a JSON array: {why}"))
    })?;
    serde_json::to_string(&caller.invoke(operation, args).await?).map_err(Failure::failed)
}

pub(super) fn define(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut root = linker.root();
    root.func_wrap_async("host-log", |store, (level, message): (u8, String)| {
        Box::new(async move {
            store.data().caller.log(level.into(), &message);
            // wasmtime interrupts a guest in loops and in its own functions. This import returns
            // no text, so a long run of calls to it enters neither.
            if message.len() > SLOW_TO_COPY_BYTES {
                tokio::task::yield_now().await;
            }
            Ok(())
        })
    })?;
    for import in &NAMED_IMPORTS {
        match import.takes {
            Takes::One(argument) => root
                .func_wrap_async(import.name, move |store, (text,): (String,)| {
                    import.call(store, vec![argument(text)])
                }),
            Takes::Two => root.func_wrap_async(
                import.name,
                move |store, (first, second): (String, String)| {
                    import.call(store, vec![first.into(), second.into()])
                },
            ),
        }?;
    }
    root.func_wrap_async(INVOKE, |store, (operation, args_json): (String, String)| {
        Box::new(async move {
            let caller = &store.data().caller;
            Ok((invoke(caller, &operation, &args_json)
                .await
                .map_err(GuestFailure::from),))
        })
    })
}
