//! A guest's stdout or stderr, which goes to its log line by line.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use menshen_gate::{Caller, Level};
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

/// Text without a line break is logged once there is this much of it.
const MAX_LINE_BYTES: usize = 16 << 10;

#[derive(Clone)]
pub(super) struct Printer {
    caller: Caller,
    level: Level,
    line: Arc<Mutex<Vec<u8>>>,
}

impl Printer {
    pub(super) fn new(caller: &Caller, level: Level) -> Self {
        Self {
            caller: caller.clone(),
            level,
            line: Arc::default(),
        }
    }

    fn print(&self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let mut line = self.line.lock();
            line.extend(piece);
            let is_whole = piece.ends_with(b"\n") || line.len() >= MAX_LINE_BYTES;
            drop(line);
            if is_whole {
                self.end_line();
            }
        }
    }

    /// Logs what has been printed since the last line break.
    pub(super) fn end_line(&self) {
        let line = std::mem::take(&mut *self.line.lock());
        if !line.is_empty() {
            self.caller
                .log(self.level, String::from_utf8_lossy(&line).trim_end());
        }
    }
}

impl IsTerminal for Printer {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Printer {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }
}

impl OutputStream for Printer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        // wasmtime leaves this check to each stream, and nothing interrupts a write.
        if bytes.len() > MAX_LINE_BYTES {
            return Err(StreamError::trap(
                "it printed more at once than check-write allows",
            ));
        }
        self.print(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_LINE_BYTES)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Printer {
    async fn ready(&mut self) {}
}

impl AsyncWrite for Printer {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.print(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
