//! `menshen tools`.

use menshen::{Plugin, Plugins};
use serde_json::{Value, json};

use super::Status;
use crate::setup::SourceArgs;
use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Status> {
    let plugins = args.source.load().await?;
    if args.json {
        terminal::json(&as_json(&plugins))?;
    } else {
        terminal::print(&plugins.summary())?;
    }
    Ok(Status::Worked)
}

fn as_json(plugins: &Plugins) -> Value {
    let tools = plugins.tools().map(|(plugin, tool)| {
        let mut json = json!(tool);
        json["plugin"] = plugin.name().into();
        json
    });
    let commands = plugins
        .commands()
        .map(|(plugin, command)| json!({"name": command.name, "description": command.description, "plugin": plugin.name()}));
    json!({
        "tools": Value::from_iter(tools),
        "commands": Value::from_iter(commands),
        "plugins": Value::from_iter(plugins.iter().map(plugin_as_json)),
        "errors": plugins.errors(),
    })
}

pub(super) fn plugin_as_json(plugin: &Plugin) -> Value {
    json!({
        "name": plugin.name(),
        "row": plugin.grants().row(),
        "grants": Vec::from_iter(plugin.grants().iter()),
        "withheld": plugin.withheld(),
        "events": plugin.events(),
    })
}
