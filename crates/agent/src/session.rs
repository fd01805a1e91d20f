//! The front end's handle on a running agent.

use std::io;
use std::sync::Arc;

use menshen::Plugins;
use menshen_tools::BuiltIn;
use parking_lot::Mutex;

use crate::conversation::Store;
use crate::gates::Contexts;
use crate::inbox::{Inbox, Job};
use crate::{Author, ConversationInfo};

/// The slash commands that a front end provides, and that no plugin may claim.
pub const BUILT_IN_COMMANDS: [&str; 9] = [
    "compact", "exit", "help", "model", "new", "quit", "reload", "resume", "tools",
];

/// Steers a running agent. Cheap to clone.
///
/// No method waits: what comes of a request arrives as [`Event`](crate::Event)s. A request made
/// while the agent is busy runs afterwards, in order.
#[derive(Clone)]
pub struct Session(pub(crate) Arc<Shared>);

/// What the agent and its front end both reach.
pub(crate) struct Shared {
    pub inbox: Arc<Inbox>,
    pub contexts: Arc<Contexts>,
    pub store: Store,
    pub built_in_tools: Vec<BuiltIn>,
    pub plugins: Mutex<Plugins>,
}

/// A plugin's slash command.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommandInfo {
    /// Its name, without the slash.
    pub name: String,
    /// What the plugin says that it does.
    pub description: String,
    /// The plugin's name.
    pub plugin: String,
}

impl Session {
    /// Sends the person's text, which is never read as a command. During a turn it steers,
    /// arriving at the next round; otherwise it starts a turn.
    pub fn submit(&self, text: impl Into<String>) {
        let (author, text) = (Author::Person, text.into());
        self.0.inbox.push(Job::Message { author, text });
    }

    /// Stops what is running, a plugin included. Messages still queued start the next turn.
    pub fn cancel(&self) {
        self.0.inbox.cancel();
    }

    /// Runs a plugin's command. An unknown name is an [`Event::Error`](crate::Event::Error).
    pub fn run_command(&self, name: impl Into<String>, args: impl Into<String>) {
        let (name, args) = (name.into(), args.into());
        self.0.inbox.push(Job::Command { name, args });
    }

    /// Starts an empty conversation.
    pub fn new_conversation(&self) {
        self.0.inbox.push(Job::New);
    }

    /// Switches to a stored conversation, named by its id or the start of it.
    pub fn resume(&self, id: impl Into<String>) {
        self.0.inbox.push(Job::Resume(id.into()));
    }

    /// Replaces the conversation so far with a summary.
    pub fn compact(&self) {
        self.0.inbox.push(Job::Compact);
    }

    /// Reads the config again and reloads the plugins, the hooks and the project's instructions.
    pub fn reload(&self) {
        self.0.inbox.push(Job::Reload);
    }

    /// Uses another model of the same provider from the next turn on.
    pub fn set_model(&self, model: impl Into<String>) {
        self.0.inbox.push(Job::Model(model.into()));
    }

    /// Cancels what is running and shuts down. Read the events until they end.
    pub fn quit(&self) {
        self.0.inbox.close();
    }

    /// Like [`quit`](Self::quit), without waiting for the hooks and plugins that watch
    /// `session_shutdown`. The events then end at once.
    pub fn abort(&self) {
        self.0.inbox.abort();
    }

    /// The plugins' commands, as of the last load.
    pub fn commands(&self) -> Vec<CommandInfo> {
        let plugins = self.0.plugins.lock();
        plugins
            .commands()
            .map(|(plugin, command)| CommandInfo {
                name: command.name.clone(),
                description: command.description.clone(),
                plugin: plugin.name().to_owned(),
            })
            .collect()
    }

    /// The text of `/tools`: tools, commands, "Plugin grants", "Watching events", and the context
    /// that plugins have added to the prompt.
    pub fn tools_summary(&self) -> String {
        let names: Vec<_> = self
            .0
            .built_in_tools
            .iter()
            .map(|tool| tool.name())
            .collect();
        let (count, names, plugins) = (
            names.len(),
            names.join(", "),
            self.0.plugins.lock().summary(),
        );
        let mut summary = format!("Built-in tools ({count})\n  {names}\n\n{plugins}");
        for (plugin, text) in self.0.contexts.snapshot() {
            summary += &format!("\nContext from {}\n", menshen::one_line(&plugin));
            for line in menshen::printable(&text).lines() {
                summary += &format!("  | {line}\n");
            }
        }
        summary
    }

    /// This workspace's stored conversations, the latest first.
    pub fn conversations(&self) -> io::Result<Vec<ConversationInfo>> {
        Ok(self.0.store.list()?.collect())
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Session").finish_non_exhaustive()
    }
}
