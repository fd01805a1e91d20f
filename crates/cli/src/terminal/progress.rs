//! A plugin's progress, as a bar on stderr if that is a terminal.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::Duration;

use indicatif::ProgressStyle;
use menshen::Progress;

const STEPS: u64 = 1000;
const MAX_UNDRAWN: usize = 128;
const TIME_TO_CLEAR: Duration = Duration::from_millis(200);

/// It appears with the first report, and is cleared when this is dropped.
pub(crate) struct ProgressBar {
    /// `None` ends it.
    reports: SyncSender<Option<Progress>>,
    cleared: Receiver<()>,
}

impl ProgressBar {
    pub(crate) fn new(plugin: &str) -> Self {
        let (reports, undrawn) = mpsc::sync_channel(MAX_UNDRAWN);
        let (drawing, cleared) = mpsc::channel();
        if io::stderr().is_terminal() {
            let prefix = format!("[{plugin}]");
            // On a thread, since a terminal can keep a write waiting.
            let _ = thread::Builder::new().spawn(move || {
                draw(prefix, &undrawn);
                drop(drawing);
            });
        }
        Self { reports, cleared }
    }

    pub(crate) fn reporter(&self) -> impl Fn(Progress) + Send + Sync + use<> {
        let reports = self.reports.clone();
        move |progress| drop(reports.try_send(Some(progress)))
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        let _ = self.reports.try_send(None);
        let _ = self.cleared.recv_timeout(TIME_TO_CLEAR);
    }
}

fn draw(prefix: String, reports: &Receiver<Option<Progress>>) {
    let bar = indicatif::ProgressBar::new(STEPS).with_prefix(prefix);
    for Progress {
        done,
        total,
        message,
        ..
    } in reports.iter().map_while(|it| it)
    {
        let message = message.unwrap_or_default();
        let (template, message) = match total.filter(|total| *total > 0.0) {
            Some(_) => ("{prefix} {bar:30} {percent:>3}% {wide_msg}", message),
            None => ("{prefix} {wide_msg}", format!("{done} {message}")),
        };
        ProgressStyle::with_template(template)
            .into_iter()
            .for_each(|it| bar.set_style(it));
        bar.update(|state| state.set_pos((done / total.unwrap_or(1.0) * STEPS as f64) as u64));
        bar.set_message(message);
    }
    bar.finish_and_clear();
}
