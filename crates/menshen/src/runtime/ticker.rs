//! Makes running guests yield now and then, which is when deadlines and cancels take hold.
//!
//! One thread serves every host of the process, since starting one takes longer than loading a
//! small plugin. It advances each engine's epoch while any call runs, and sleeps otherwise.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::Mutex;
use wasmtime::Engine;

const TICK: Duration = Duration::from_millis(10);

static THREAD: Mutex<Option<Thread>> = Mutex::new(None);
static ENGINES: Mutex<Vec<Engine>> = Mutex::new(Vec::new());
static RUNNING_CALLS: AtomicUsize = AtomicUsize::new(0);
static ASLEEP: AtomicBool = AtomicBool::new(false);

/// One engine's place on the timer thread.
pub(super) struct Ticker {
    engine: Engine,
    thread: Thread,
}

impl Ticker {
    pub(super) fn start(engine: &Engine) -> io::Result<Self> {
        let thread = match &mut *THREAD.lock() {
            Some(thread) => thread.clone(),
            unstarted => {
                let builder = thread::Builder::new().name("menshen-ticker".to_owned());
                let handle = builder.spawn(tick)?;
                unstarted.insert(handle.thread().clone()).clone()
            }
        };
        ENGINES.lock().push(engine.clone());
        let engine = engine.clone();
        Ok(Self { engine, thread })
    }

    /// Keeps the epoch advancing until the result is dropped.
    pub(super) fn keep_ticking(&self) -> Ticking {
        RUNNING_CALLS.fetch_add(1, SeqCst);
        if ASLEEP.load(SeqCst) {
            self.thread.unpark();
        }
        Ticking(())
    }
}

fn tick() {
    loop {
        // A call counts itself and then looks at `ASLEEP`. This does the reverse, so one of the
        // two always sees the other.
        ASLEEP.store(true, SeqCst);
        if RUNNING_CALLS.load(SeqCst) == 0 {
            thread::park();
        }
        ASLEEP.store(false, SeqCst);
        thread::sleep(TICK);
        ENGINES.lock().iter().for_each(Engine::increment_epoch);
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        let is_another = |engine: &Engine| !Engine::same(engine, &self.engine);
        ENGINES.lock().retain(is_another);
    }
}

pub(super) struct Ticking(());

impl Drop for Ticking {
    fn drop(&mut self) {
        RUNNING_CALLS.fetch_sub(1, SeqCst);
    }
}
