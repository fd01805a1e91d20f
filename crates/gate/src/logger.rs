//! A plugin's notifications and logs. Output is not access, so it has rates instead of grants.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use menshen_policy::Failure;
use parking_lot::Mutex;

use crate::output::{Level, LineKind, Reporter};
use crate::rate::PerMinute;

const LINES_PER_TURN: u64 = 10;
const LOGS_PER_MINUTE: u32 = 500;
const MAX_CHARS: usize = 65_536;

pub(crate) struct Logger {
    plugin: Arc<str>,
    reporter: Reporter,
    notified: AtomicU64,
    logs: Mutex<PerMinute>,
    dropped_logs: AtomicU64,
}

impl Logger {
    pub(crate) fn new(plugin: Arc<str>, reporter: Reporter) -> Self {
        let logs = Mutex::new(PerMinute::new(LOGS_PER_MINUTE));
        Self {
            plugin,
            reporter,
            notified: AtomicU64::new(0),
            logs,
            dropped_logs: AtomicU64::new(0),
        }
    }

    pub(crate) fn notify(&self, text: &str) -> Result<(), Failure> {
        if self.notified.fetch_add(1, Relaxed) >= LINES_PER_TURN {
            return Err(Failure::limit(format!(
                "notify suppressed — this plugin is over its limit of {LINES_PER_TURN} lines per turn"
            )));
        }
        let head = cut(text);
        self.reporter
            .show(LineKind::Notify, &self.plugin, head.unwrap_or(text));
        head.map_or(Ok(()), |_| {
            Err(Failure::limit(format!(
                "notify text was truncated to {MAX_CHARS} chars — the line was delivered but not in full"
            )))
        })
    }

    pub(crate) fn log(&self, level: Level, text: &str) {
        if !self.logs.lock().admit(Instant::now()) {
            self.dropped_logs.fetch_add(1, Relaxed);
            return;
        }
        let shortened = cut(text).map(|head| format!("{head}… (cut at {MAX_CHARS} chars)"));
        self.reporter.show(
            LineKind::Log(level),
            &self.plugin,
            shortened.as_deref().unwrap_or(text),
        );
    }

    pub(crate) fn end_turn(&self) {
        let suppressed = take(&self.notified).saturating_sub(LINES_PER_TURN);
        if suppressed > 0 {
            self.reporter.show(
                LineKind::Host,
                &self.plugin,
                &format!("… {suppressed} more suppressed"),
            );
        }
    }

    pub(crate) fn report_dropped_logs(&self) {
        let dropped = take(&self.dropped_logs);
        if dropped > 0 {
            let report = format!(
                "{dropped} log lines dropped, over the limit of {LOGS_PER_MINUTE} a minute"
            );
            self.reporter.show(LineKind::Host, &self.plugin, &report);
        }
    }
}

/// A cancelled call leaves its counts behind.
impl Drop for Logger {
    fn drop(&mut self) {
        self.report_dropped_logs();
        self.end_turn();
    }
}

/// Resets a counter. It runs after every guest call and mostly finds zero, where a load is
/// cheaper than a swap.
fn take(counter: &AtomicU64) -> u64 {
    if counter.load(Relaxed) == 0 {
        0
    } else {
        counter.swap(0, Relaxed)
    }
}

/// The part to show of a text that is too long.
fn cut(text: &str) -> Option<&str> {
    text.char_indices()
        .nth(MAX_CHARS)
        .map(|(end, _)| &text[..end])
}
