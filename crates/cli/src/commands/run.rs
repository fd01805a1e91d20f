//! `menshen run`: a native program under grants.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, anyhow};
use menshen::native::{Preparation, Program, Streams};
use menshen::{Call, Failure, FrontEnd, Host, Limits, Source, default_home};

use super::Status;
use crate::terminal::{self, Relay};

const MAX_REFUSALS: usize = 20;
/// As a shell and `timeout` have them.
const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;
const TIMED_OUT: u8 = 124;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Grant it a capability, such as fs:read, fs:write(path=out) or network:host=example.com
    #[arg(long, value_name = "CAPABILITY")]
    allow: Vec<String>,
    /// Set a limit, such as memory_mb=8192 or timeout_ms=60000
    #[arg(long, value_name = "KEY=VALUE")]
    limit: Vec<Limits>,
    /// Start in this folder, which file grants open
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Print the program's installation, and each of the gate's decisions
    #[arg(long)]
    trace: bool,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Status> {
    let (name, rest) = args.command.split_first().context("name a program")?;
    let preparation = Preparation::begin(Streams::Inherited).map_err(|why| anyhow!("{why}"))?;
    let builder = Host::builder().home(default_home()?).trace(args.trace);
    let host = args
        .workspace
        .iter()
        .fold(builder, menshen::HostBuilder::workspace)
        .build()?;
    let limits = args
        .limit
        .iter()
        .fold(Limits::default(), |earlier, it| it.or(earlier));
    let source = Source::command(&name.to_string_lossy())
        .written_in(FrontEnd::Flags)
        .limits(limits);
    let sandbox = host
        .sandbox(args.allow.iter().fold(source, Source::allow))
        .await?;
    let program = limits
        .memory_mb
        .iter()
        .fold(Program::new(name).args(rest), |it, limit| {
            it.memory_mb(limit.get())
        });

    if args.trace
        && let Ok(installation) = program.installation(host.workspace().root())
    {
        for path in installation.paths().map(|it| it.display()) {
            terminal::note(format_args!("its installation, which it can read: {path}"));
        }
    }

    let (call, mut signals) = (sandbox.enter(), Relay::catch()?);
    let refusals = Refusals::watch(&call);
    let mut running = match program.start_prepared(&call, preparation).await {
        Ok(running) => running,
        Err(failure) => return not_started(&failure),
    };
    sandbox.warnings().iter().for_each(terminal::warning);
    let time = limits
        .timeout_ms
        .map_or(Duration::MAX, |it| Duration::from_millis(it.get()));
    let ended = tokio::time::timeout(time, signals.pass_to(&mut running)).await;
    drop(running);
    refusals.sum_up(call.name());
    host.flush();
    let Ok(status) = ended else {
        terminal::error(format_args!(
            "{} was stopped after {} ms (raise timeout_ms)",
            call.name(),
            time.as_millis()
        ));
        return Ok(Status::Code(TIMED_OUT));
    };
    let status = status?;
    if status.code().is_some_and(|it| it != 0)
        && !args.allow.iter().any(|it| it.contains("fs:"))
        && terminal::person().is_some()
    {
        terminal::note("it could see none of your files; --allow fs:read lets it read this folder");
    }
    Ok(Status::Code(code_of(status)))
}

fn not_started(failure: &Failure) -> anyhow::Result<Status> {
    let code = match failure.cause() {
        Some(std::io::ErrorKind::NotFound) => NOT_FOUND,
        Some(_) => NOT_EXECUTABLE,
        None => return Err(anyhow!("{failure}")),
    };
    terminal::error(failure);
    Ok(Status::Code(code))
}

fn code_of(status: ExitStatus) -> u8 {
    let signal = cfg_select! {
        unix => std::os::unix::process::ExitStatusExt::signal(&status),
        _ => None::<i32>,
    };
    let code = status.code().or(signal.map(|it| 128 + it));
    code.and_then(|it| it.try_into().ok()).unwrap_or(u8::MAX)
}

/// Each different one, with how often it came.
#[derive(Clone, Default)]
struct Refusals(Arc<Mutex<Vec<(String, u64)>>>);

impl Refusals {
    fn watch(call: &Call) -> Self {
        let refusals = Self::default();
        let noted = refusals.clone();
        call.on_refusal(move |refusal| {
            let Ok(mut all) = noted.0.lock() else { return };
            let reason = refusal.hint().unwrap_or(refusal.message());
            let line = format!("{:.200} ({reason:.500})", refusal.target());
            if let Some((_, count)) = all.iter_mut().find(|it| it.0 == line) {
                *count += 1;
            } else if all.len() < MAX_REFUSALS {
                all.push((line, 1));
            }
        });
        refusals
    }

    fn sum_up(&self, name: &str) {
        let Ok(all) = self.0.lock() else { return };
        for (line, count) in all.iter() {
            let requests = if *count == 1 {
                "1 request".to_owned()
            } else {
                format!("{count} requests")
            };
            terminal::note(format_args!("{name} was refused {requests} for {line}"));
        }
        if all.len() > 1 {
            terminal::note(format_args!(
                "to see all that it asked for, run: menshen suggest {}",
                menshen::shell_word(name)
            ));
        }
    }
}
