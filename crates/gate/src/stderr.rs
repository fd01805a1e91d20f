//! Standard error, for a process that must go on when nobody reads it.
//!
//! A thread does the writing. While the reader keeps up, [`write()`] waits for it, so that the lines
//! stay in order with other output. When it does not, they queue, and then are dropped and counted.

use std::io::{self, Write};
use std::sync::Once;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

const PATIENCE: Duration = Duration::from_millis(200);
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(1);
const MAX_QUEUED_BYTES: usize = 1 << 20;

static QUEUE: Mutex<Queue> = Mutex::new(Queue {
    text: String::new(),
    dropped: 0,
    is_behind: false,
});
static CHANGED: Condvar = Condvar::new();

struct Queue {
    text: String,
    dropped: u64,
    /// Something that was queued has not been written yet.
    is_behind: bool,
}

/// Writes a line, which the caller has made safe to print. It waits for 200 ms at most.
pub fn write(line: &str) {
    static WRITER: Once = Once::new();
    WRITER.call_once(|| {
        let writer = thread::Builder::new().name("menshen-stderr".to_owned());
        // Without a thread there is no way to tell anybody.
        drop(writer.spawn(drain));
    });
    let mut queue = QUEUE.lock();
    if queue.text.len() >= MAX_QUEUED_BYTES {
        queue.dropped += 1;
        return;
    }
    queue.text.extend([line, "\n"]);
    if !std::mem::replace(&mut queue.is_behind, true) {
        CHANGED.notify_all();
        CHANGED.wait_while_for(&mut queue, |queue| queue.is_behind, PATIENCE);
    }
}

/// Gives a slow reader one second to take what is queued. Call it before the process exits.
pub fn flush() {
    CHANGED.wait_while_for(&mut QUEUE.lock(), |queue| queue.is_behind, PATIENCE_AT_EXIT);
}

fn drain() {
    loop {
        let mut queue = QUEUE.lock();
        if queue.text.is_empty() {
            queue.is_behind = false;
            CHANGED.notify_all();
            CHANGED.wait_while(&mut queue, |queue| queue.text.is_empty());
        }
        let mut text = std::mem::take(&mut queue.text);
        if let count @ 1.. = std::mem::take(&mut queue.dropped) {
            text += &format!("menshen: {count} lines dropped, as stderr was not being read\n");
        }
        drop(queue);
        // With stderr closed there is nobody to tell.
        let _ = io::stderr().write_all(text.as_bytes());
    }
}
