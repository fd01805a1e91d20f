//! Makes one signal enough, whatever the agent or the interface is waiting for.

use std::io;
use std::time::Duration;

use menshen_agent::Session;
use tokio::task::JoinHandle;
use tokio::time::sleep;

use crate::terminal::{Signals, Terminal};

/// How long the `session_shutdown` handlers get after a signal.
const GRACE: Duration = Duration::from_secs(5);
/// How long the interface then gets to draw its last frame.
const LAST_FRAME: Duration = Duration::from_secs(2);

/// A task of its own, since drawing blocks while the terminal takes no output. It stops when
/// this is dropped.
pub(crate) struct Watchdog(JoinHandle<io::Result<()>>);

impl Watchdog {
    pub(crate) fn start(session: Session) -> Self {
        let signals = Signals::catch();
        Self(tokio::spawn(async move {
            let status = signals?.next().await;
            session.quit();
            sleep(GRACE).await;
            session.abort();
            // A draft in an external editor is worth waiting for.
            loop {
                let was_held = Terminal::is_held();
                sleep(LAST_FRAME).await;
                if was_held && Terminal::is_held() {
                    let _ = crossterm::terminal::disable_raw_mode();
                    std::process::exit(status.into());
                }
            }
        }))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.0.abort();
    }
}
