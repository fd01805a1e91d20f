//! The MCP methods. There are tools and nothing else, so a model has no way to manage plugins.

use std::sync::Arc;

use menshen::{ToolOutput, nearest};
use menshen_tools::{Client, ToolSpec};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;
use tokio::sync::SetOnce;

use crate::Toolbox;
use crate::calls::{Calls, result_of};
use crate::confirmations::ClientUser;

const INSTRUCTIONS: &str = "These tools are sandboxed plugins. When one is denied access, its \
    error says which setting would allow it. That setting is the user's to change: tell them.";

pub(crate) struct Handler<T> {
    loaded: SetOnce<Loaded<T>>,
    asks_client: bool,
    calls: Calls,
}

struct Loaded<T> {
    toolbox: Arc<T>,
    offered: Vec<ToolSpec>,
}

impl<T: Toolbox> Handler<T> {
    pub(crate) fn new(asks_client: bool) -> Self {
        Self {
            loaded: SetOnce::new(),
            asks_client,
            calls: Calls::new(),
        }
    }

    pub(crate) fn offer(&self, toolbox: T) {
        let offer = Client::Mcp.offer(toolbox.plugins());
        for warning in offer.warnings {
            menshen::stderr::write(&format!("menshen: warning: {warning}"));
        }
        let _ = self.loaded.set(Loaded {
            toolbox: Arc::new(toolbox),
            offered: offer.tools,
        });
    }

    /// Waits for the plugins to load.
    pub(crate) async fn ready(&self) {
        self.loaded.wait().await;
    }

    pub(crate) async fn stopped(&self) {
        self.calls.stopped().await;
    }

    async fn answer_call(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let name = &*request.name;
        if let Some(ticket) = &request.request_state {
            let call = self
                .calls
                .resume(name, ticket, request.input_responses.as_ref())?;
            return self.calls.drive(call, context).await;
        }

        let Loaded { toolbox, offered } = self.loaded.wait().await;
        let found = toolbox.plugins().tool(name);
        let (plugin, tool) = found
            .filter(|_| offered.iter().any(|tool| tool.name == name))
            .ok_or_else(|| unknown(name, offered))?;
        let arguments = Value::from(request.arguments.unwrap_or_default());
        // MCP makes this the tool's error and not the protocol's, so that the model sees it.
        if let Err(misfit) = tool.check_arguments(&arguments) {
            return Ok(result_of(&ToolOutput::error(misfit))?.into());
        }
        let (toolbox, tool) = (Arc::clone(toolbox), name.to_owned());
        let call = self.calls.start(name, |questions, reports| {
            // A client that reads too slowly misses some.
            let plugin = plugin.reporting(move |progress| drop(reports.try_send(progress)));
            let plugin = match self.asks_client {
                true => plugin.asking(ClientUser(Some(questions))),
                false => plugin,
            };
            async move { toolbox.call(&plugin, &tool, arguments).await }
        })?;
        self.calls.drive(call, context).await
    }
}

impl<T: Toolbox> ServerHandler for Handler<T> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("menshen", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let Loaded { toolbox, offered } = self.loaded.wait().await;
        let tools = offered.iter().cloned().map(|spec| {
            let own = toolbox.plugins().tool(&spec.name).map(|(_, tool)| tool);
            let annotations = own.and_then(|it| it.annotations.clone());
            let mut tool = Tool::new(spec.name, spec.description, spec.parameters);
            tool.title = own.and_then(|it| it.title.clone());
            tool.annotations = annotations.and_then(|it| serde_json::from_value(it.into()).ok());
            tool.output_schema = spec.output_schema.map(Arc::new);
            tool
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let answered = context
            .ct
            .run_until_cancelled(self.answer_call(request, &context))
            .await;
        answered.unwrap_or_else(|| Err(ErrorData::internal_error("the call was stopped", None)))
    }
}

fn unknown(name: &str, offered: &[ToolSpec]) -> ErrorData {
    let known = offered.iter().map(|tool| tool.name.as_str());
    let help = nearest(name, known).map(|near| format!(" (did you mean `{near}`?)"));
    let message = format!("there is no tool `{name:.100}`{}", help.unwrap_or_default());
    ErrorData::invalid_params(message, None)
}
