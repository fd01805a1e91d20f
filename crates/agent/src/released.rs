//! The first release's way to the built-in tools, as adapters for [`Toolbox`].

use menshen::{Config, ConfigError, Host, HostBuilder, Plugin, Plugins, ToolOutput};
use menshen_tools::Toolbox;
use serde_json::Value;

/// Lets a host's plugins call the built-in tools. New code should use [`Toolbox`], which needs no
/// agent.
///
/// ```no_run
/// # async fn example(config: menshen::Config) -> Result<(), Box<dyn std::error::Error>> {
/// let tools = menshen_agent::PluginTools::new(&config)?;
/// let host = tools.register(menshen::Host::builder().config(&config)).build()?;
/// let plugins = host.load_all(config.sources()).await;
/// let _serving = tools.serve(&plugins);
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
pub struct PluginTools(Toolbox);

/// Tool calls are answered for as long as this lives.
#[derive(Debug)]
#[must_use = "tool calls stop being answered when this is dropped"]
pub struct Serving {
    _toolbox: menshen_tools::Serving,
}

impl PluginTools {
    /// See [`Toolbox::new`].
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        Toolbox::new(config).map(Self)
    }

    /// See [`Toolbox::register`].
    pub fn register(&self, builder: HostBuilder) -> HostBuilder {
        self.0.register(builder)
    }

    /// See [`Toolbox::serve`].
    pub fn serve(&self, plugins: &Plugins) -> Serving {
        let _toolbox = self.0.serve(plugins);
        Serving { _toolbox }
    }

    /// See [`Toolbox::call`].
    pub async fn call(
        &self,
        host: &Host,
        plugin: &Plugin,
        tool: &str,
        arguments: Value,
    ) -> ToolOutput {
        self.0.call(host, plugin, tool, arguments).await
    }
}
