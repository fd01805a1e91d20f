//! A loaded plugin, and what its tools return.

use std::borrow::Cow;

use menshen::{ToolOutput, blocking, one_line};
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde::de::IgnoredAny;

use crate::data::{Data, invalid};
use crate::errors;
use crate::inbox::{Canceller, Inbox};

#[pyclass(frozen, module = "menshen._native")]
pub(crate) struct Plugin {
    plugin: menshen::Plugin,
    host: blocking::Host,
}

impl Plugin {
    pub(crate) fn new(plugin: menshen::Plugin, host: blocking::Host) -> Self {
        Self { plugin, host }
    }
}

#[pymethods]
impl Plugin {
    fn name(&self) -> &str {
        self.plugin.name()
    }

    fn tools(&self) -> PyResult<Data> {
        Data::of(self.plugin.tools())
    }

    fn grants(&self) -> Vec<String> {
        Vec::from_iter(self.plugin.grants().iter().map(ToString::to_string))
    }

    fn warnings(&self) -> Vec<String> {
        self.plugin.warnings().to_vec()
    }

    #[pyo3(signature = (tool, arguments, serve, canceller = None))]
    fn call(
        &self,
        tool: &str,
        arguments: &Bound<'_, PyAny>,
        serve: &Bound<'_, PyAny>,
        canceller: Option<&Canceller>,
    ) -> PyResult<ToolResult> {
        let arguments = match arguments.cast::<PyString>() {
            Ok(json) => Cow::Borrowed(json.to_str()?),
            Err(_) if arguments.is_none() => "{}".into(),
            Err(_) => Data::from_python(arguments)?.to_json()?.into(),
        };
        let inbox = Inbox::new(canceller);
        // An MCP server runs in a task of its own, which cannot find this call's inbox by itself.
        let server = (self.plugin.mcp()).map(|_| self.plugin.asking(inbox.address()));
        let plugin = server.as_ref().unwrap_or(&self.plugin);
        let error = match inbox.run(&self.host, serve, plugin.call_tool(tool, &arguments))? {
            Ok(output) if output.is_error => errors::tool(plugin.name(), tool, &output),
            Ok(output) => return Ok(ToolResult(output)),
            Err(error) => errors::call(&error),
        };
        // Parsed only now, so that a call which works does not pay for it.
        serde_json::from_str::<IgnoredAny>(&arguments)
            .map_err(|why| invalid(format!("the arguments are not JSON: {why}")))?;
        Err(inbox.explain(serve.py(), error))
    }
}

/// What a tool returned. It is the plugin's own, so pass it through `printable` for a terminal.
#[pyclass(frozen, name = "Result", module = "menshen")]
pub(crate) struct ToolResult(ToolOutput);

#[pymethods]
impl ToolResult {
    /// The result as text, with a line in place of each image or other file.
    #[getter]
    fn text(&self) -> &str {
        &self.0.content
    }

    /// The result as data, if the tool gave any.
    #[getter]
    fn structured(&self) -> PyResult<Data> {
        Data::of(self.0.rich.as_ref().map(|it| &it.structured_content))
    }

    /// Its parts as MCP has them, with bytes in Base64.
    #[getter]
    fn content(&self) -> Data {
        self.0.to_mcp()["content"].take().into()
    }

    fn __str__(&self) -> String {
        menshen::printable(self.text()).into_owned()
    }

    fn __repr__(&self) -> String {
        format!("<menshen.Result: {:.80}>", one_line(self.text()))
    }
}
