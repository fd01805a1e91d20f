//! Files and bodies that are read or written a piece at a time. A stream ends with its call.

use std::io::{self, BufRead, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Bytes, Failure, start};

const PIECE_BYTES: usize = 256 << 10;

fn step<T: DeserializeOwned>(operation: &str, args: impl Serialize) -> Result<T, Failure> {
    start(operation, args)?.wait()
}

/// A stream from the host, which is an [`io::Read`] and an [`io::BufRead`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Reader {
    #[serde(rename = "$reader")]
    id: u32,
    #[serde(skip)]
    piece: io::Cursor<Vec<u8>>,
    #[serde(skip)]
    has_ended: bool,
}

impl Reader {
    /// All that is left, within the plugin's `max_read_mb`.
    pub fn bytes(mut self) -> Result<Vec<u8>, Failure> {
        let unread = self.piece.fill_buf().unwrap_or_default().to_vec();
        if std::mem::replace(&mut self.has_ended, true) {
            return Ok(unread);
        }
        let mut rest = step::<Bytes>("stream.readAll", [&self])?.into_vec();
        rest.splice(..0, unread);
        Ok(rest)
    }

    /// Writes all that is left to `writer`, without bringing it into the plugin's memory.
    pub fn copy_to(mut self, writer: &mut Writer) -> Result<(), Failure> {
        writer
            .piece
            .extend(self.piece.fill_buf().unwrap_or_default());
        writer.send()?;
        match std::mem::replace(&mut self.has_ended, true) {
            true => Ok(()),
            false => step("stream.copy", (&self, &*writer)),
        }
    }
}

impl BufRead for Reader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.piece.fill_buf()?.is_empty() && !self.has_ended {
            let next: Option<Bytes> = step("stream.read", [&*self]).map_err(io::Error::other)?;
            self.has_ended = next.is_none();
            self.piece = io::Cursor::new(next.unwrap_or_default().into_vec());
        }
        self.piece.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.piece.consume(count);
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.piece.read(buffer)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        if !self.has_ended {
            let _: Result<(), _> = step("stream.abort", [&*self]);
        }
    }
}

/// A stream to the host, which is an [`io::Write`]. Nothing is kept unless it is
/// [closed](Self::close), and a tool that returns without closing it fails.
#[derive(Debug, Serialize, Deserialize)]
#[must_use = "nothing is kept unless it is closed"]
pub struct Writer {
    #[serde(rename = "$writer")]
    id: u32,
    #[serde(skip)]
    piece: Vec<u8>,
}

impl Writer {
    /// Ends the stream, and keeps what was written.
    pub fn close(mut self) -> Result<(), Failure> {
        self.send()?;
        step("stream.close", [&self])
    }

    /// Ends the stream, and keeps nothing.
    pub fn abort(self) -> Result<(), Failure> {
        step("stream.abort", [&self])
    }

    fn send(&mut self) -> Result<(), Failure> {
        match std::mem::take(&mut self.piece) {
            piece if piece.is_empty() => Ok(()),
            piece => step("stream.write", (&*self, Bytes::from(piece))),
        }
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.piece.len() >= PIECE_BYTES {
            self.flush()?;
        }
        let taken = bytes.len().min(PIECE_BYTES - self.piece.len());
        self.piece.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.send().map_err(io::Error::other)
    }
}

/// Two streams that are joined. Give the reader to a request as its body, and write to the writer.
pub fn pipe() -> Result<(Reader, Writer), Failure> {
    step("stream.pipe", ())
}
