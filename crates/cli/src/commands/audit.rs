//! `menshen audit` and `menshen suggest`: reading the gate's records.

use std::path::{Path, PathBuf};

use anyhow::Context;
use jiff::tz::TimeZone;
use menshen::audit::{self, Decision, Outcome, Record};
use menshen::package::Installed;
use menshen::{Catalog, Host, Source, default_home, nearest, one_line};
use menshen_launcher::wrap::Wrapper;
use serde::Serialize;

use super::Status;
use super::launcher::MANAGE;
use crate::setup::{self, SourceArgs};
use crate::terminal;

/// A longer name than a package can have does not widen the other lines.
const MAX_COLUMN_CHARS: usize = 64;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only this plugin's records
    #[arg(long, value_name = "NAME")]
    plugin: Option<String>,
    /// Only refusals
    #[arg(long)]
    denied: bool,
    /// Only the latest records
    #[arg(long, value_name = "N")]
    last: Option<usize>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct SuggestArgs {
    /// The plugin's name, as `menshen audit` shows it
    name: String,
    /// Look for its present entry in this config file, in place of your own
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Status> {
    let home = default_home()?;
    let mut records = read(&home, args.plugin.as_deref())?;
    if records.is_empty() {
        terminal::note(no_records(&home, args.plugin.as_deref()));
    }
    records.retain(|record| !args.denied || record.outcome == Outcome::Refused);
    let shown = &records[args
        .last
        .map_or(0, |last| records.len().saturating_sub(last))..];
    if args.json {
        terminal::json_lines(shown)?;
    } else {
        let zone = TimeZone::system();
        let width = shown
            .iter()
            .map(|record| record.plugin.chars().count())
            .filter(|width| *width <= MAX_COLUMN_CHARS)
            .max()
            .unwrap_or(0);
        terminal::print(&String::from_iter(
            shown.iter().map(|record| line(record, &zone, width)),
        ))?;
    }
    Ok(Status::Worked)
}

pub(crate) fn suggest(args: SuggestArgs) -> anyhow::Result<Status> {
    let home = default_home()?;
    let records = read(&home, Some(&args.name))?;
    let startup = SourceArgs::choosing(args.config, None, Vec::new(), Vec::new()).startup()?;
    let mut sources = setup::sources(&startup.plan()?);
    let mut catalog = Catalog::standard();

    // The launcher writes to the same log, with a catalog and packages of its own.
    let launcher = Wrapper::idle_launcher(&home).build()?.packages(MANAGE);
    let is_named = |source: &Source| source.name().eq_ignore_ascii_case(&args.name);
    let only_launchers =
        |need: &str| catalog.parse(need).is_err() && launcher.catalog().parse(need).is_ok();
    let installed_there = launcher
        .get(&args.name)
        .ok()
        .filter(|_| !sources.iter().any(is_named));
    let mut remark = "";
    if installed_there.is_some()
        || records
            .iter()
            .filter_map(|record| record.need.as_deref())
            .any(only_launchers)
    {
        catalog = launcher.catalog().clone();
        if installed_there.is_none() {
            remark = "# It is a launcher plugin, so this belongs in a file for `menshen launcher wrap --config`.\n";
        }
        sources.extend(installed_there.map(Installed::into_source));
    }
    let text = menshen::suggest(&args.name, &records, &sources, &catalog);
    let text = text.with_context(|| no_records(&home, Some(&args.name)))?;
    terminal::print(&format!("{remark}{text}"))?;
    Ok(Status::Worked)
}

fn read(home: &Path, plugin: Option<&str>) -> anyhow::Result<Vec<Record>> {
    let dir = Host::audit_dir(home);
    let history = audit::read(&dir, plugin)
        .with_context(|| format!("cannot read the audit log in {}", dir.display()))?;
    if history.damaged_lines > 0 {
        terminal::warning(format_args!(
            "damaged lines of the audit log were skipped: {}",
            history.damaged_lines
        ));
    }
    Ok(history.records)
}

fn no_records(home: &Path, plugin: Option<&str>) -> String {
    let Some(plugin) = plugin else {
        return "the audit log is empty".to_owned();
    };
    let known = audit::plugins(&Host::audit_dir(home)).unwrap_or_default();
    let help = match nearest(plugin, known.iter().map(String::as_str)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => {
            "a plugin's name is its file's, less the last extension, or its package's id".to_owned()
        }
    };
    one_line(&format!(
        "the audit log has no records of `{plugin}` ({help})"
    ))
    .into_owned()
}

fn line(record: &Record, zone: &TimeZone, width: usize) -> String {
    let Record {
        plugin,
        operation,
        target,
        ..
    } = record;
    let time = zone.to_datetime(record.time).strftime("%F %T");
    let request = format!("{operation} {target}");
    let repeats = if record.count > 1 {
        format!(" ({} times)", record.count)
    } else {
        String::new()
    };
    let was_allowed = record.decision == Decision::Allowed;
    let details = [
        record.grant.clone().or_else(|| record.reason.clone()),
        record
            .need
            .as_ref()
            .filter(|_| !was_allowed)
            .map(|need| format!("needs {need}")),
        record
            .consent
            .filter(|_| was_allowed)
            .map(|consent| format!("consent {}", word(consent))),
        (was_allowed && record.outcome != Outcome::Ok)
            .then(|| format!("outcome {}", word(record.outcome))),
    ];
    let details = Vec::from_iter(details.into_iter().flatten()).join(", ");
    let decision = word(record.decision);
    let text = format!(
        "{time}  {plugin:<width$}  {decision:<7}  {}{repeats}: {details}",
        request.trim_end()
    );
    format!("{}\n", one_line(&text))
}

/// A value as the log itself spells it.
fn word(value: impl Serialize) -> String {
    serde_json::json!(value)
        .as_str()
        .unwrap_or_default()
        .to_owned()
}
