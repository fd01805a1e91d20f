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
#[derive(Clone)]
pub struct PluginTools(Toolbox, Config);

impl std::fmt::Debug for PluginTools {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PluginTools").finish_non_exhaustive()
    }
}

/// Tool calls are answered for as long as this lives.
#[derive(Debug)]
#[must_use = "tool calls stop being answered when this is dropped"]
pub struct Serving {
    _toolbox: menshen_tools::Serving,
}

impl PluginTools {
    /// See [`Toolbox::new`].
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        Ok(Self(Toolbox::new(config)?, config.clone()))
    }

    /// See [`Toolbox::register`].
    pub fn register(&self, builder: HostBuilder) -> HostBuilder {
        self.0.register(builder.config(&self.1))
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
