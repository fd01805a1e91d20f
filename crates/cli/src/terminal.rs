//! Everything that the command line prints. Results go to stdout, and the rest to stderr.

mod forgery;
mod progress;
mod relay;
#[cfg(unix)]
mod signals;

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use menshen::{Config, Terminal, one_line, printable, stderr};
use menshen_agent::ProjectPrompts;
use menshen_launcher::Language;
use serde::Serialize;

pub(crate) use self::progress::ProgressBar;
pub(crate) use self::relay::Relay;
#[cfg(unix)]
pub(crate) use self::signals::Signals;
#[cfg(windows)]
pub(crate) use menshen_windows::Interrupts as Signals;

static LANGUAGE: OnceLock<Language> = OnceLock::new();

/// From now on, text for people is in the system's language. Players get that, and scripts get JSON.
pub(crate) fn speak_to_a_player() {
    LANGUAGE.get_or_init(Language::of_system);
}

pub(crate) fn language() -> Language {
    LANGUAGE.get().copied().unwrap_or_default()
}

/// The person at the terminal, if there is one.
pub(crate) fn person() -> Option<Terminal> {
    Some(Terminal::attended()?.translating(|text| language().translate(text)))
}

pub(crate) fn error(message: impl Display) {
    note(format_args!("error: {message}"));
}

pub(crate) fn warning(message: impl Display) {
    note(format_args!("warning: {message}"));
}

/// A line on stderr that starts with `menshen:`.
pub(crate) fn note(message: impl Display) {
    stderr::write(&format!(
        "menshen: {}",
        printable(&language().translate(&message.to_string()))
    ));
}

/// Text on stdout, made safe for a terminal.
pub(crate) fn print(text: &str) -> anyhow::Result<()> {
    write_stdout(printable(&language().translate(text)).into_owned())
}

/// A plugin's result on stdout. A pipe gets it unchanged, since it may be a file's new contents.
pub(crate) async fn content(text: String) -> anyhow::Result<()> {
    let text = match io::stdout().is_terminal() {
        true => forgery::defuse(&printable(&text)),
        false => text,
    };
    let mut line = as_line(text).into_bytes();
    // Starting a thread would be a twentieth of a short call's time.
    line.drain(..write_without_waiting(&line));
    match line.is_empty() {
        true => Ok(()),
        false => in_background(move || write_bytes(&line)).await,
    }
}

/// Returns how much stdout took, which is nothing where the system cannot promise not to wait.
fn write_without_waiting(bytes: &[u8]) -> usize {
    cfg_select! {
        target_os = "linux" => {
            const AT_ITS_POSITION: u64 = u64::MAX;
            let (bytes, flags) = ([io::IoSlice::new(bytes)], rustix::io::ReadWriteFlags::NOWAIT);
            rustix::io::pwritev2(io::stdout(), &bytes, AT_ITS_POSITION, flags).unwrap_or(0)
        }
        _ => {
            let _ = bytes;
            0
        }
    }
}

/// The same for a result that says what went wrong.
pub(crate) async fn failed_content(text: String) -> anyhow::Result<()> {
    match io::stdout().is_terminal() {
        true => content(forgery::unprefixed(&text)).await,
        false => content(text).await,
    }
}

/// Prints on another thread, so that a signal is still heard while nobody reads stdout.
pub(crate) async fn in_background(
    print: impl FnOnce() -> anyhow::Result<()> + Send + 'static,
) -> anyhow::Result<()> {
    tokio::task::spawn_blocking(print).await?
}

/// JSON on stdout.
pub(crate) fn json(value: &impl Serialize) -> anyhow::Result<()> {
    write_json(&serde_json::to_string_pretty(value)?)
}

/// JSON on stdout, one value to a line.
pub(crate) fn json_lines(values: &[impl Serialize]) -> anyhow::Result<()> {
    let lines = values.iter().map(serde_json::to_string);
    write_json(&lines.collect::<Result<Vec<_>, _>>()?.join("\n"))
}

fn write_json(text: &str) -> anyhow::Result<()> {
    write_stdout(safe_json(text))
}

/// What JSON allows raw but a terminal would act on is written as an escape.
pub(crate) fn safe_json(text: &str) -> String {
    let mut json = String::new();
    for c in text.chars() {
        match printable(c.encode_utf8(&mut [0; 4])) {
            std::borrow::Cow::Borrowed(_) => json.push(c),
            std::borrow::Cow::Owned(_) => json += &format!("\\u{:04x}", u32::from(c)),
        }
    }
    json
}

fn write_stdout(text: String) -> anyhow::Result<()> {
    write_bytes(as_line(text).as_bytes())
}

fn as_line(text: String) -> String {
    match text.is_empty() || text.ends_with('\n') {
        true => text,
        false => text + "\n",
    }
}

fn write_bytes(bytes: &[u8]) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        // A reader such as `head` has had enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

/// Shows a skipped project config and asks whether to trust it. Without a terminal the answer is no.
pub(crate) fn trusts_project(config: &Config) -> bool {
    let Some(person) = Terminal::attended().filter(|_| io::stdin().is_terminal()) else {
        return false;
    };
    let files = match config.untrusted_files() {
        Ok(files) => files,
        Err(mistake) => {
            warning(mistake);
            return false;
        }
    };
    for file in files {
        let lines = String::from_iter(
            file.text()
                .lines()
                .map(|line| format!("\n  | {}", one_line(line))),
        );
        note(format_args!(
            "this project has its own {}:{lines}",
            one_line(&file.path().to_string_lossy())
        ));
    }
    let question =
        "It can grant capabilities to plugins and run commands as you. Trust it as it is now?";
    person.confirm(question).unwrap_or(false)
}

/// The same for a project's skills and prompt templates.
pub(crate) fn trusts_prompts(prompts: &ProjectPrompts) -> bool {
    let Some(person) = Terminal::attended().filter(|_| io::stdin().is_terminal()) else {
        return false;
    };
    let paths = prompts
        .paths()
        .map(|it| format!("\n  {}", one_line(&it.to_string_lossy())));
    note(format_args!(
        "this project has skills or prompt templates:{}",
        String::from_iter(paths)
    ));
    let question = "The agent's model would follow them. Trust them as they are now?";
    person.confirm(question).unwrap_or(false)
}

/// Says that a plugin is being compiled, if that takes long, until it is dropped.
pub(crate) struct Compiling {
    done: mpsc::Sender<()>,
    indicator: Option<JoinHandle<()>>,
}

pub(crate) fn compiling(plugin: &str) -> Compiling {
    const NOTICEABLE: Duration = Duration::from_millis(500);
    const FRAME: Duration = Duration::from_millis(100);
    let message = format!("compiling {plugin}; later runs will use the cache");
    let (done, finished) = mpsc::channel();
    let indicate = move || {
        let still_going = |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
        if !still_going(NOTICEABLE) {
            return;
        }
        let spinner = indicatif::ProgressBar::new_spinner();
        if spinner.is_hidden() {
            return note(message);
        }
        while still_going(FRAME) {
            spinner.set_message(format!("{message} ({} s)", spinner.elapsed().as_secs()));
            spinner.tick();
        }
        spinner.finish_and_clear();
    };
    Compiling {
        done,
        indicator: thread::Builder::new().spawn(indicate).ok(),
    }
}

impl Drop for Compiling {
    fn drop(&mut self) {
        let _ = self.done.send(());
        let _ = self.indicator.take().map(JoinHandle::join);
    }
}
