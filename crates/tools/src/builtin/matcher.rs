//! A search that can be stopped. A regex cannot be, so it gets its text in small pieces.

use std::time::{Duration, Instant};

use grep_matcher::{LineTerminator, Match, Matcher, NoCaptures};
use grep_regex::RegexMatcher;
use tokio_util::sync::CancellationToken;

const PIECE_BYTES: usize = 4096;
/// A longer line is searched from its start in pieces that double, until one takes this long.
const SLOW: Duration = Duration::from_millis(500);
/// What follows a match can decide it, as with `$` or `\b`.
const LOOKAHEAD_BYTES: usize = 4;

pub(super) struct Stoppable<'a>(pub(super) RegexMatcher, pub(super) &'a CancellationToken);

impl Matcher for Stoppable<'_> {
    type Captures = NoCaptures;
    type Error = &'static str;

    fn find_at(&self, text: &[u8], mut at: usize) -> Result<Option<Match>, Self::Error> {
        let find = |at, end| self.0.find_at(&text[..end], at).unwrap_or_default();
        let mut size = PIECE_BYTES;
        while !self.1.is_cancelled() {
            let Some(piece) = text.get(at..at + size) else {
                return Ok(find(at, text.len()));
            };
            if let Some(lines) = piece.iter().rposition(|byte| *byte == b'\n') {
                let end = at + lines + 1;
                // What starts at the end is on the next line, of which this piece has nothing.
                match find(at, end).filter(|found| found.start() < end) {
                    None => (at, size) = (end, PIECE_BYTES),
                    found => return Ok(found),
                }
                continue;
            }
            let (started, end) = (Instant::now(), at + size);
            match find(at, end) {
                Some(found) if found.end() + LOOKAHEAD_BYTES <= end => return Ok(Some(found)),
                _ if started.elapsed() > SLOW => {
                    return Err("the pattern is too slow on a long line");
                }
                _ => size *= 2,
            }
        }
        Err("the call has ended")
    }

    fn new_captures(&self) -> Result<NoCaptures, Self::Error> {
        Ok(NoCaptures::new())
    }

    fn line_terminator(&self) -> Option<LineTerminator> {
        self.0.line_terminator()
    }
}

#[cfg(test)]
mod tests {
    use grep_regex::RegexMatcherBuilder;

    use super::*;

    #[test]
    fn pieces_find_what_one_search_finds_and_none_is_searched_after_the_call() {
        let (long, short) = ("a".repeat(3 * PIECE_BYTES), "aaa\r\n".repeat(PIECE_BYTES));
        let text = format!("{short}x{long}y\n{short}\nz\n");
        for pattern in ["x.*y", "xa+$", "a{4}\\b", "^$", "^z$", "^y", "q"] {
            let mut builder = RegexMatcherBuilder::new();
            let builder = builder
                .multi_line(true)
                .crlf(true)
                .line_terminator(Some(b'\n'));
            let (whole, call) = (builder.build(pattern).unwrap(), CancellationToken::new());
            let pieces = Stoppable(whole.clone(), &call);
            let expected = whole.find(text.as_bytes()).unwrap();
            assert_eq!(pieces.find(text.as_bytes()), Ok(expected), "{pattern}");
            call.cancel();
            assert!(pieces.find(text.as_bytes()).is_err());
        }
    }
}
