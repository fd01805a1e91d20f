//! Plugins in JavaScript and Python.
//!
//! A Python component is too large to commit, so its tests are ignored here, and
//! `.ci/checks/python.sh` builds one and runs them.

mod data_cases;
mod gate_cases;
mod guides;
mod javascript;
mod js_errors;
mod js_fetch;
mod js_globals;
mod js_imports;
mod js_web;
mod python;

use std::sync::Arc;

use menshen::{Host, HostBuilder, Line, Plugin, Source};
use menshen_testkit::{Sandbox, cache_dir};
use parking_lot::Mutex;
use serde_json::Value;

/// A host in a sandbox, and the lines that it has shown.
struct App {
    host: Host,
    sandbox: Sandbox,
    lines: Arc<Mutex<Vec<String>>>,
}

impl App {
    fn new() -> Self {
        Self::with(Host::builder())
    }

    fn with(builder: HostBuilder) -> Self {
        let (sandbox, lines) = (Sandbox::new(), Arc::<Mutex<Vec<String>>>::default());
        let shown = Arc::clone(&lines);
        let host = builder
            .home(sandbox.home())
            .workspace(sandbox.workspace())
            .cache_dir(cache_dir())
            .output(move |line: Line| shown.lock().push(line.to_string()));
        Self {
            host: host.build().unwrap(),
            sandbox,
            lines,
        }
    }

    async fn load(&self, source: Source, grants: &[&str]) -> Plugin {
        let source = grants
            .iter()
            .fold(source, |source, grant| source.allow(*grant));
        self.host.load(source).await.unwrap()
    }

    /// The content of a tool with this body, which must work.
    async fn eval(&self, body: &str, grants: &[&str]) -> String {
        works(&self.load(tool(body), grants).await, "t", Value::Null).await
    }

    fn take_lines(&self) -> Vec<String> {
        std::mem::take(&mut self.lines.lock())
    }
}

fn script(source: &str) -> Source {
    Source::bytes("demo.js", source)
}

/// A script whose tool `t` starts on line 2, with `body` on line 3, and whose tool `ok` works.
fn tool(body: &str) -> Source {
    script(&format!(
        "const kept = [];\nmenshen.tool({{ name: 't', async run(args, ctx) {{\n{body}\n}} }});\n\
         menshen.tool({{ name: 'ok', run: () => 'fine' }});"
    ))
}

/// The template, the guide, the example and `guests/*.py`, in one component.
fn python() -> Source {
    Source::file(std::env::var_os("MENSHEN_PYTHON_GUEST").unwrap())
}

async fn works(plugin: &Plugin, tool: &str, args: Value) -> String {
    let output = plugin.call_tool(tool, &args.to_string()).await.unwrap();
    assert!(!output.is_error, "{tool} failed: {}", output.content);
    output.content
}

async fn fails(plugin: &Plugin, tool: &str, args: Value) -> String {
    let output = plugin.call_tool(tool, &args.to_string()).await.unwrap();
    assert!(output.is_error, "{tool} worked: {}", output.content);
    output.content
}
