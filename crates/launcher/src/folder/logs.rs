//! The end of the game's log.

use std::io::{self, Read, Seek, SeekFrom};

use menshen::Failure;

use super::GameFiles;
use super::helpers::{Doing, optional};

pub(crate) const MAX_LINES: usize = 10_000;
const MAX_BYTES: u64 = 2 << 20;

impl GameFiles {
    /// The last lines of `logs/latest.log`. The gate removes the token from them.
    pub(crate) fn log_tail(&self, count: usize) -> Result<Vec<String>, Failure> {
        let tail = || -> io::Result<_> {
            let log = self.guard(self.layout.locate("logs/latest.log")?);
            let Some(mut file) = optional(log.open())? else {
                return Ok(Vec::new());
            };
            let start = file.metadata()?.len().saturating_sub(MAX_BYTES);
            file.seek(SeekFrom::Start(start))?;
            let mut bytes = Vec::new();
            file.take(MAX_BYTES).read_to_end(&mut bytes)?;
            // In a UTF-16 log, zeros between its letters would hide the token from redaction.
            bytes.retain(|byte| *byte != 0);

            let text = String::from_utf8_lossy(&bytes);
            // A line that the window cuts could begin in the middle of a token.
            let lines = Vec::from_iter(text.lines().skip(usize::from(start > 0)));
            Ok(lines[lines.len().saturating_sub(count)..]
                .iter()
                .map(|line| (*line).to_owned())
                .collect())
        };
        tail().doing("read logs/latest.log")
    }
}
