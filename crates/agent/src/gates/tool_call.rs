//! `tool:call`: the built-in tools, run for a plugin.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::{Duration, Instant};

use menshen::{
    Caller, Config, ConfigError, Failure, Host, HostBuilder, Need, Operation, Permit, Plugin,
    Plugins, Request, Signature, Spec, TimeLimit, ToolOutput, Workspace, effects, standard,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::hooks::Hooks;
use crate::lifecycle::{Lifecycle, rewrite_notice};
use crate::settings::{KEY_VARIABLES, configured_key};
use crate::text::{abridge, preview};
use crate::tools::{BuiltIn, Scope};
use crate::{ToolCall, ToolResult};

const DEADLINE: Duration = Duration::from_secs(30);
/// Each is a line for the operator, and a plugin in a loop would queue those without end.
const MAX_CALLS_PER_MINUTE: u32 = 30_000;

/// Lets a host's plugins call the built-in tools: confined to the workspace, under the config's
/// tool hooks, and each call disclosed.
///
/// ```no_run
/// # async fn example(config: menshen::Config) -> Result<(), Box<dyn std::error::Error>> {
/// let tools = menshen_agent::PluginTools::new(&config)?;
/// let host = tools.register(menshen::Host::builder().config(&config)).build()?;
/// let plugins = host.load_all(config.sources()).await;
/// let _serving = tools.serve(&plugins);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct PluginTools(Arc<Mutex<State>>);

struct State {
    hooks: Arc<Hooks>,
    hidden_variables: Arc<BTreeSet<OsString>>,
    api_key: Option<Arc<str>>,
    /// `None` while plugins load.
    plugins: Option<Plugins>,
    session_id: Option<String>,
}

impl State {
    fn lifecycle(&self, workspace: &Workspace) -> Result<Lifecycle, Failure> {
        let unavailable = || Failure::unavailable("tool calls are not available right now");
        Ok(Lifecycle {
            cwd: workspace.root().to_owned(),
            hooks: Arc::clone(&self.hooks),
            plugins: self.plugins.clone().ok_or_else(unavailable)?,
            api_key: self.api_key.clone(),
            session_id: self.session_id.clone(),
        })
    }
}

/// Tool calls are answered for as long as this lives.
#[derive(Debug)]
#[must_use = "tool calls stop being answered when this is dropped"]
pub struct Serving(PluginTools);

impl Drop for Serving {
    fn drop(&mut self) {
        // The plugins hold the operation that holds them, so this also lets them be freed.
        let plugins = self.0.0.lock().plugins.take();
        drop(plugins);
    }
}

impl PluginTools {
    /// Reads the hooks, and which variables hold secrets.
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        let tools = Self(Arc::new(Mutex::new(State {
            hooks: Arc::default(),
            hidden_variables: Arc::default(),
            api_key: None,
            plugins: None,
            session_id: None,
        })));
        tools.configure(config)?;
        tools.hide_key(configured_key(config.files()).as_deref());
        Ok(tools)
    }

    /// Adds `tool.call` to a host, and keeps plugins from taking a built-in tool's name.
    pub fn register(&self, builder: HostBuilder) -> HostBuilder {
        builder
            .register(CallTool(self.clone()))
            .reserve_tools(BuiltIn::ALL.map(BuiltIn::name))
    }

    /// Starts answering calls, once the plugins have loaded.
    pub fn serve(&self, plugins: &Plugins) -> Serving {
        self.0.lock().plugins = Some(plugins.clone());
        Serving(self.clone())
    }

    /// Runs a plugin's own tool for a model outside this agent: under the tool hooks, and in
    /// sight of the plugins that watch tool calls.
    pub async fn call(
        &self,
        host: &Host,
        plugin: &Plugin,
        tool: &str,
        arguments: Value,
    ) -> ToolOutput {
        let lifecycle = match self.0.lock().lifecycle(host.workspace()) {
            Ok(lifecycle) => lifecycle,
            Err(failure) => return ToolOutput::error(failure.to_string()),
        };
        let id = format!("client-{}", uuid::Uuid::new_v4().simple());
        let mut call = ToolCall::new(id, tool, arguments);
        let warn = |warning: String| host.announce(plugin.name(), &warning);
        let rewritten = match lifecycle.vet_call(&mut call, &warn).await {
            Ok(rewritten) => rewritten,
            Err(blocked) => return ToolOutput::error(blocked.to_string()),
        };
        lifecycle.show_call(&call, &warn).await;
        let started = Instant::now();
        let result = match plugin.call_tool(tool, &call.arguments.to_string()).await {
            Ok(ToolOutput {
                content, is_error, ..
            }) => ToolResult { content, is_error },
            Err(error) => ToolResult::error(error),
        };
        let result = lifecycle
            .finish_call(&call, result, started.elapsed(), &warn)
            .await;
        let mut output = ToolOutput::success(result.content);
        output.is_error = result.is_error;
        if rewritten {
            output.content += &rewrite_notice(&call);
        }
        output
    }

    pub(crate) fn configure(&self, config: &Config) -> Result<(), ConfigError> {
        let hooks = Hooks::from_files(config.files())?;
        self.0.lock().hooks = Arc::new(hooks);
        self.hide(KEY_VARIABLES);
        self.hide(config.secret_variables());
        Ok(())
    }

    /// The key may have come from a variable of any name, as in `--api-key "$MY_KEY"`.
    pub(crate) fn hide_key(&self, key: Option<&str>) {
        let holding = std::env::vars_os().filter(|(_, value)| key.is_some_and(|key| value == key));
        self.hide(holding.map(|(name, _)| name));
        self.0.lock().api_key = key.map(Arc::from);
    }

    /// Nothing is ever shown again, since a plugin that failed to reload is still running.
    fn hide(&self, names: impl IntoIterator<Item: Into<OsString>>) {
        let hidden = &mut self.0.lock().hidden_variables;
        Arc::make_mut(hidden).extend(names.into_iter().map(Into::into));
    }

    pub(crate) fn hooks(&self) -> Arc<Hooks> {
        Arc::clone(&self.0.lock().hooks)
    }

    pub(crate) fn api_key(&self) -> Option<Arc<str>> {
        self.0.lock().api_key.clone()
    }

    pub(crate) fn set_session_id(&self, id: &str) {
        self.0.lock().session_id = Some(id.to_owned());
    }
}

impl std::fmt::Debug for PluginTools {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PluginTools").finish_non_exhaustive()
    }
}

struct CallTool(PluginTools);

impl CallTool {
    fn dispatcher(&self, caller: &Caller) -> Result<(Lifecycle, Scope), Failure> {
        let state = self.0.0.lock();
        let lifecycle = state.lifecycle(caller.workspace())?;
        let scope = Scope::Plugin {
            workspace: caller.workspace().clone(),
            hidden_variables: Arc::clone(&state.hidden_variables),
        };
        Ok((lifecycle, scope))
    }
}

impl Operation for CallTool {
    type Args = (String, Value);
    type Target = (String, Value);
    type Reply = ToolResult;

    fn name(&self) -> &'static str {
        "tool.call"
    }

    fn signature(&self) -> Option<Signature> {
        effects::agent_signature(self.name())
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![standard::tool_call()]
    }

    fn time_limit(&self) -> Option<TimeLimit> {
        let message = "tool call exceeded the 30s plugin deadline";
        Some(TimeLimit::new(DEADLINE, message))
    }

    fn request(&self, args: Self::Args, _: &Caller) -> Result<Request<Self::Target>, Failure> {
        let (name, arguments) = args;
        // Such a name cannot be granted, so the usual hint to grant it would mislead.
        if let Some(plugins) = &self.0.0.lock().plugins
            && let Some((owner, _)) = plugins.tool(&name)
        {
            return Err(Failure::denied(format!(
                "tool {name:?} belongs to the extension {:?}, and a plugin can call built-in tools only",
                owner.name()
            )));
        }
        let asking = match &arguments {
            Value::String(json) => format!("run {name} {json}"),
            arguments => format!("run {name} {arguments}"),
        };
        let need = Need::new("tool:call").with("name", &name);
        let about = preview(&name, 100);
        Ok(Request::new(need, (name, arguments))
            .about(about)
            .asking(asking))
    }

    async fn run(&self, permit: Permit<'_, Self::Target>) -> Result<ToolResult, Failure> {
        let caller = permit.caller();
        let (name, arguments) = permit.into_target();
        let (lifecycle, scope) = self.dispatcher(caller)?;
        let tool = BuiltIn::named(&name);
        let tool =
            tool.ok_or_else(|| Failure::invalid(format!("{name:?} is not a built-in tool")))?;
        let id = format!("plugin-{}", uuid::Uuid::new_v4().simple());
        let mut call = ToolCall::new(id, name, object(arguments)?);

        caller.meter("tool calls", MAX_CALLS_PER_MINUTE)?;
        let warn = |warning: String| caller.announce(&warning);
        if let Err(blocked) = lifecycle.vet_call(&mut call, &warn).await {
            caller.announce(&format!("tried {}, {blocked}", describe(tool, &call)));
            return Err(Failure::denied(blocked));
        }
        caller.announce(&format!("called {}", describe(tool, &call)));
        lifecycle.show_call(&call, &warn).await;
        let started = Instant::now();
        let result = tool.run(&call.arguments, &scope).await.result;
        Ok(lifecycle
            .finish_call(&call, result, started.elapsed(), &warn)
            .await)
    }
}

/// The named import passes its JSON as a string, and `host-invoke` passes the object itself.
fn object(arguments: Value) -> Result<Value, Failure> {
    let invalid = |why: &dyn std::fmt::Display| {
        Failure::invalid(format!("args-json is not valid JSON: {why}"))
    };
    let arguments = match arguments {
        Value::String(json) => serde_json::from_str(&json).map_err(|error| invalid(&error))?,
        arguments => arguments,
    };
    match arguments {
        Value::Null => Ok(json!({})),
        Value::Object(_) => Ok(arguments),
        _ => Err(invalid(&"a tool's arguments are an object")),
    }
}

/// What the call acts on comes from the field that the tool reads, so padding cannot hide it.
fn describe(tool: BuiltIn, call: &ToolCall) -> String {
    let fields = match tool {
        BuiltIn::Bash => ["command"].as_slice(),
        BuiltIn::Find | BuiltIn::Grep => &["pattern", "path"],
        BuiltIn::Edit | BuiltIn::Ls | BuiltIn::Read | BuiltIn::Write => &["path"],
    };
    let mut description = tool.name().to_owned();
    for text in fields
        .iter()
        .filter_map(|field| call.arguments[field].as_str())
    {
        description += &format!(" {:?}", abridge(text, 4096));
    }
    description
}
