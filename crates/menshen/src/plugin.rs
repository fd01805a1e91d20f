//! A loaded plugin, and the calls that a host makes to it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use menshen_gate::{Budget, Consent, Leftovers, Progress, Request, SharedConsent, Withheld};
use menshen_policy::{FailureKind, FrontEnd, Grants, Need, json, one_line};
use serde::de::DeserializeOwned;

use crate::abi::{Command, CommandAction, Export, Tool, ToolOutput};
use crate::error::{CallError, CallErrorKind};
use crate::host::{Conventions, Host};
use crate::runtime::{Audience, Entry, Guest, PlainResult, Returned, unsaid_hint};

const EVENT_COMPUTING: Duration = Duration::from_secs(2);
const MAX_LISTED: usize = 1000;
const MAX_COMMAND_CHARS: usize = 65_536;

/// A plugin that has loaded. It is cheap to clone.
///
/// Its calls run one at a time. Dropping a call's future stops the guest and any host call in
/// flight. After that, or after a trap, the next call gets a fresh instance.
#[derive(Clone)]
pub struct Plugin {
    loaded: Arc<Loaded>,
    audience: Audience,
}

struct Loaded {
    guest: Guest,
    manual_turns: bool,
    tools: Vec<Tool>,
    commands: Vec<Command>,
    events: Vec<String>,
    withheld: Vec<Withheld>,
    warnings: Vec<String>,
    dropped_events: AtomicU64,
}

/// What became of an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// The plugin has handled it.
    Delivered,
    /// The plugin does not list it, or was not granted it.
    NotSubscribed,
    /// The plugin was busy. Dropping the event rules out loops between plugins.
    Dropped,
}

impl Plugin {
    /// Runs the list functions, which never run again.
    pub(crate) async fn start(
        host: &Host,
        guest: Guest,
        mut warnings: Vec<String>,
    ) -> Result<Self, String> {
        let conventions = &host.conventions;
        let used = used_exports(&guest, conventions).await?;
        let tools = list(&guest, &used, Export::Tools).await?;
        let commands = list(&guest, &used, Export::Commands).await?;
        let listed_events = list(&guest, &used, Export::Events).await?;
        guest.caller().end_turn();

        let grants = guest.caller().grants();
        let withheld = host.gate.withheld(grants);
        warnings.extend(grants.warnings());
        warnings.extend(guest.warnings());
        let events = subscribe(listed_events, grants, conventions, &mut warnings);
        // An operator's own entry serves every host, so only a manifest's loss is news.
        if grants.front_end() == FrontEnd::Manifest {
            warnings.extend(
                withheld
                    .iter()
                    .map(|item| format!("{} is withheld: {}", item.capability, item.reason)),
            );
        }
        let warnings = warnings
            .iter()
            .map(|warning| one_line(warning).into_owned())
            .collect();
        let (manual_turns, dropped_events) = (conventions.manual_turns, AtomicU64::new(0));
        let loaded = Arc::new(Loaded {
            guest,
            manual_turns,
            tools,
            commands,
            events,
            withheld,
            warnings,
            dropped_events,
        });
        let audience = Audience::default();
        Ok(Self { loaded, audience })
    }

    /// The same plugin, whose calls put their questions to `consent` and not to the host's.
    #[must_use]
    pub fn asking(&self, consent: impl Consent) -> Self {
        let mut plugin = self.clone();
        plugin.audience.consent = Some(SharedConsent::new(consent));
        plugin
    }

    /// The same plugin, whose calls pass their reports of progress to `show`, which must not wait.
    #[must_use]
    pub fn reporting(&self, show: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        let mut plugin = self.clone();
        plugin.audience.progress = Some(Arc::new(show));
        plugin
    }

    /// Its name, which is safe to print.
    pub fn name(&self) -> &str {
        self.loaded.guest.caller().name()
    }

    /// What it was granted when it loaded.
    pub fn grants(&self) -> &Grants {
        self.loaded.guest.caller().grants()
    }

    /// The folder that belongs to it alone. It may not exist yet.
    pub fn data_dir(&self) -> &Path {
        self.loaded.guest.caller().data_dir()
    }

    /// Its grants that this host has no effect for.
    pub fn withheld(&self) -> &[Withheld] {
        &self.loaded.withheld
    }

    /// What the operator should be told about it at start, safe to print.
    pub fn warnings(&self) -> &[String] {
        &self.loaded.warnings
    }

    /// The tools that it listed.
    pub fn tools(&self) -> &[Tool] {
        &self.loaded.tools
    }

    /// The commands that it listed.
    pub fn commands(&self) -> &[Command] {
        &self.loaded.commands
    }

    /// The events that it both listed and was granted.
    pub fn events(&self) -> &[String] {
        &self.loaded.events
    }

    /// How many events it has missed by being busy.
    pub fn dropped_events(&self) -> u64 {
        self.loaded.dropped_events.load(Relaxed)
    }

    /// Runs a tool. `args_json` reaches the plugin as it is.
    pub async fn call_tool(&self, name: &str, args_json: &str) -> Result<ToolOutput, CallError> {
        let Some(tool) = self.tools().iter().find(|tool| tool.name == name) else {
            return Err(CallError::new(
                self.name(),
                CallErrorKind::NotFound,
                format!("has no tool `{name}`"),
            ));
        };
        let entry = Entry::Run(Export::Tools, name, args_json);
        let Returned { text, leftovers } = self.run(entry, self.budget()).await?;
        let mut output = parse(self.name(), entry, &text)?;
        if leftovers.is_some() || tool.output_schema.is_some() {
            let completed = self.complete(&mut output, tool, *leftovers.unwrap_or_default());
            completed.map_err(|why| {
                let message = format!("returned a bad result from {entry}: {why}");
                CallError::new(self.name(), CallErrorKind::BadReply, message)
            })?;
        }
        Ok(output)
    }

    /// Adds what the tool handed over beside its text, and what it left unsaid.
    fn complete(
        &self,
        output: &mut ToolOutput,
        tool: &Tool,
        left: Leftovers,
    ) -> Result<(), String> {
        if let Some(rich) = left.result.filter(|_| !output.is_error) {
            *output = ToolOutput::from_rich(rich).map_err(|why| why.to_string())?;
        }
        if let Some(loss) = left.unclosed.filter(|_| !output.is_error) {
            output.is_error = true;
            output.add_line(&format!("menshen: {loss}"));
        }
        if output.is_error {
            let unsaid = left.hinted.and_then(|it| unsaid_hint(&output.content, &it));
            unsaid.inspect(|line| output.add_line(line));
            return Ok(());
        }
        let plain = self.guest().plain_result(&tool.name);
        if tool.output_schema.is_some() && output.rich.is_none() {
            output.structure(plain == Some(PlainResult::Wrapped));
        }
        // A plain component's result has its type, of which the schema is a description.
        let checked = plain.map_or_else(|| output.check_against(tool), |_| Ok(()));
        checked.map_err(|why| format!("it does not match the outputSchema: {why}"))
    }

    /// Runs a command with the text that a person typed after its name.
    pub async fn run_command(&self, name: &str, args: &str) -> Result<CommandAction, CallError> {
        if !self.commands().iter().any(|command| command.name == name) {
            return Err(CallError::new(
                self.name(),
                CallErrorKind::NotFound,
                format!("has no command `{name}`"),
            ));
        }
        let entry = Entry::Run(Export::Commands, name, args.trim());
        let Returned { text, leftovers } = self.run(entry, self.budget()).await?;
        let mut action = parse(self.name(), entry, &text)?;
        if let (CommandAction::Error(text), Some(hinted)) =
            (&mut action, leftovers.and_then(|it| it.hinted))
        {
            let unsaid = unsaid_hint(text, &hinted);
            text.extend(unsaid.map(|line| format!("\n{line}")));
        }
        let (CommandAction::Print(text)
        | CommandAction::SendUserMessage(text)
        | CommandAction::Error(text)) = &action;
        if text.chars().nth(MAX_COMMAND_CHARS).is_some() {
            let message =
                format!("returned more than {MAX_COMMAND_CHARS} chars from the command `{name}`");
            return Err(CallError::new(
                self.name(),
                CallErrorKind::BadReply,
                message,
            ));
        }
        Ok(action)
    }

    /// Shows it an event, if it is subscribed and not busy. It may compute for two seconds.
    pub async fn deliver_event(
        &self,
        name: &str,
        payload_json: &str,
    ) -> Result<Delivery, CallError> {
        if !self.events().iter().any(|event| event == name) {
            return Ok(Delivery::NotSubscribed);
        }
        let Some(turn) = self.loaded.guest.try_take_turn() else {
            self.loaded.dropped_events.fetch_add(1, Relaxed);
            return Ok(Delivery::Dropped);
        };
        let (caller, consent) = (self.guest().caller(), self.audience.consent.as_ref());
        let budget = self.budget().and(Budget::computing(EVENT_COMPUTING));
        let request = Request::new(event_need(name), ())
            .about(name)
            .asking(format!("watch {name}"));
        let asking = caller.enter(budget, None, consent.cloned());
        let Ok(lease) = asking.lease("events.deliver", request).await else {
            return Ok(Delivery::NotSubscribed);
        };
        let payload = caller.redact(payload_json);
        let entry = Entry::Run(Export::Events, name, &payload);
        let result = turn.call(entry, budget, &self.audience).await;
        lease.close(result.as_ref().err().map(|error| match error.kind() {
            CallErrorKind::Timeout => FailureKind::Limit,
            _ => FailureKind::Failed,
        }));
        self.end_automatic_turn();
        result.map(|_| Delivery::Delivered)
    }

    /// Calls one of the app's own hooks. `budget` takes the place of the plugin's timeout.
    pub async fn call_hook(
        &self,
        name: &str,
        payload_json: &str,
        budget: Budget,
    ) -> Result<String, CallError> {
        let payload = self.guest().caller().redact(payload_json);
        let returned = self.run(Entry::Run(Export::Hooks, name, &payload), budget);
        Ok(returned.await?.text)
    }

    /// The time that its calls get by default.
    pub fn budget(&self) -> Budget {
        self.guest().budget()
    }

    pub(crate) fn guest(&self) -> &Guest {
        &self.loaded.guest
    }

    async fn run(&self, entry: Entry<'_>, budget: Budget) -> Result<Returned, CallError> {
        let turn = match self.guest().try_take_turn() {
            Some(turn) => turn,
            None => Box::pin(self.guest().take_turn()).await,
        };
        let result = turn.call(entry, budget, &self.audience).await;
        self.end_automatic_turn();
        result
    }

    fn end_automatic_turn(&self) {
        if !self.loaded.manual_turns {
            self.loaded.guest.caller().end_turn();
        }
    }
}

impl std::fmt::Debug for Plugin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Plugin").field(&self.name()).finish()
    }
}

/// The exports that the plugin has and the host calls. There must be one.
pub(crate) async fn used_exports(
    guest: &Guest,
    conventions: &Conventions,
) -> Result<Vec<Export>, String> {
    let offered = guest.exports().await?;
    let used = Vec::from_iter(
        offered
            .into_iter()
            .filter(|export| conventions.exports.contains(export)),
    );
    if used.is_empty() {
        let wanted = Vec::from_iter(
            conventions
                .exports
                .iter()
                .map(|export| export.functions().1),
        );
        return Err(format!(
            "it has nothing that this host can call (one of {})",
            wanted.join(", ")
        ));
    }
    Ok(used)
}

pub(crate) async fn list<T: DeserializeOwned>(
    guest: &Guest,
    used: &[Export],
    export: Export,
) -> Result<Vec<T>, String> {
    if !used.contains(&export) {
        return Ok(Vec::new());
    }
    let entry = Entry::List(export);
    let reply = guest
        .take_turn()
        .await
        .call(entry, guest.budget(), &Audience::default())
        .await;
    let items = reply.and_then(|reply| parse::<Vec<T>>(guest.caller().name(), entry, &reply.text));
    match items.map_err(|error| format!("it {}", error.message))? {
        items if items.len() > MAX_LISTED => {
            Err(format!("{entry} returned more than {MAX_LISTED} items"))
        }
        items => Ok(items),
    }
}

fn parse<T: DeserializeOwned>(plugin: &str, entry: Entry<'_>, reply: &str) -> Result<T, CallError> {
    json::parse(reply).map_err(|why| {
        let message = format!("returned bad JSON from {entry}: {why}");
        CallError::new(plugin, CallErrorKind::BadReply, message)
    })
}

fn event_need(name: &str) -> Need {
    Need::new("events:subscribe").with("name", name.to_ascii_lowercase())
}

/// The events that a plugin gets. Those that it or the operator named in vain are warned of.
fn subscribe(
    mut listed: Vec<String>,
    grants: &Grants,
    conventions: &Conventions,
    warnings: &mut Vec<String>,
) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    listed.retain(|name| seen.insert(name.clone()));
    if let Some(known) = conventions.events {
        let granted = grants
            .named("events:subscribe")
            .iter()
            .filter_map(|grant| grant.get("name"));
        let named = granted
            .filter(|name| !seen.contains(name))
            .chain(listed.clone());
        warnings.extend(
            named
                .filter(|name| !known.contains(&name.as_str()))
                .map(|name| {
                    let help = menshen_policy::nearest(&name, known.iter().copied())
                        .map(|near| format!(" (did you mean `{near}`?)"));
                    format!(
                        "the event `{name:.100}` is unknown and will never arrive{}",
                        help.unwrap_or_default()
                    )
                }),
        );
        listed.retain(|name| known.contains(&name.as_str()));
    }
    let (granted, refused): (Vec<_>, Vec<_>) = listed
        .into_iter()
        .partition(|name| grants.decide(&event_need(name)).is_some());
    if let Some(first) = refused.first() {
        let refusal = grants.refusal(&event_need(first), first);
        let others = if refused.len() > 1 {
            ", and likewise the others"
        } else {
            ""
        };
        let hint = refusal.hint().unwrap_or_default();
        warnings.push(format!(
            "asks for events that are not granted: {} ({hint}{others})",
            refused.join(", ")
        ));
    }
    granted
}
