//! Holds a plugin in the middle of a call, while the test acts.

use std::sync::{Mutex, mpsc};

use menshen_testkit::{Reply, Server};

use super::process::PATIENCE;
use super::{Attempt, gives};

pub(crate) struct Checkpoint {
    server: Server,
    arrivals: mpsc::Receiver<()>,
    release: mpsc::Sender<()>,
}

impl Checkpoint {
    /// What a plugin needs to get there.
    pub(crate) const GRANT: &str = "network:host(host=127.0.0.1)";

    pub(crate) fn new() -> Self {
        let ((arrived, arrivals), (release, released)) = (mpsc::channel(), mpsc::channel());
        let released = Mutex::new(released);
        let server = Server::start(move |_| {
            let _ = arrived.send(());
            let _ = released.lock().unwrap().recv();
            Reply::ok("released")
        });
        Self {
            server,
            arrivals,
            release,
        }
    }

    pub(crate) fn attempt(&self) -> Attempt {
        gives(format!("get('{}')", self.server.url("/")), "released")
    }

    /// Waits for the plugin to get there, and lets it go on after `act`.
    #[track_caller]
    pub(crate) fn meanwhile<T>(&self, act: impl FnOnce() -> T) -> T {
        let arrival = self.arrivals.recv_timeout(PATIENCE);
        assert!(arrival.is_ok(), "the plugin never reached the checkpoint");
        let outcome = act();
        self.release.send(()).unwrap();
        outcome
    }
}
