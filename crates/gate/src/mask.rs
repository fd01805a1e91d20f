//! Blanks out literal copies of secrets in bytes that go to a plugin.

use std::sync::Arc;

use http::{HeaderMap, HeaderValue};
use memchr::memmem;

/// Each byte is replaced by this one, so that `Content-Length` stays true.
pub(crate) const BLANK: u8 = b'*';

/// Masks one response or one file. None of its values is empty.
#[derive(Clone, Default)]
pub(crate) struct Mask {
    values: Arc<[Vec<u8>]>,
    /// The last bytes of the body as they came, which may turn out to begin a secret.
    held: Vec<u8>,
    /// How many of those end a secret that began earlier.
    held_blanks: usize,
}

impl Mask {
    /// A script decodes text by the charset that it declares, so UTF-16 counts as a literal copy.
    pub(crate) fn new(values: &[String]) -> Self {
        let wide = |value: &String, order: fn(u16) -> [u8; 2]| {
            Vec::from_iter(value.encode_utf16().flat_map(order))
        };
        let spellings = |value: &String| {
            let [little, big] = [u16::to_le_bytes, u16::to_be_bytes].map(|it| wide(value, it));
            [value.clone().into_bytes(), little, big]
        };
        Self {
            values: values.iter().flat_map(spellings).collect(),
            ..Self::default()
        }
    }

    pub(crate) fn headers(&self, headers: &mut HeaderMap) {
        for secret in self.values.iter().map(|secret| secret.to_ascii_lowercase()) {
            let named = headers
                .keys()
                .filter(|name| memmem::find(name.as_ref(), &secret).is_some());
            for name in named.cloned().collect::<Vec<_>>() {
                headers.remove(name);
            }
        }
        for value in headers.values_mut().filter(|_| !self.values.is_empty()) {
            let masked = HeaderValue::from_bytes(&self.whole(value.as_bytes().to_vec()));
            *value = masked.unwrap_or(HeaderValue::from_static(""));
        }
    }

    pub(crate) fn text(&self, text: String) -> String {
        if self.values.is_empty() {
            return text;
        }
        String::from_utf8_lossy(&self.whole(text.into_bytes())).into_owned()
    }

    /// Takes the next piece of a body, and returns what can be passed on so far.
    ///
    /// What is held back depends on the length and on line breaks alone. Holding back only what
    /// looks like the start of a secret would let a plugin guess it byte by byte.
    pub(crate) fn push(&mut self, piece: Vec<u8>) -> Vec<u8> {
        let Some(longest) = self.values.iter().map(Vec::len).max() else {
            return piece;
        };
        self.held.extend(piece);
        let sure = self.held.len().saturating_sub(longest - 1);
        // Server-sent events must not wait for the next one.
        let line_end = memchr::memrchr(b'\n', &self.held[sure..])
            .filter(|_| !self.values.iter().any(|value| value.contains(&b'\n')));
        self.release(line_end.map_or(sure, |at| sure + at + 1))
    }

    /// What was held back, once the body has ended.
    pub(crate) fn finish(&mut self) -> Vec<u8> {
        self.release(self.held.len())
    }

    pub(crate) fn whole(&self, bytes: Vec<u8>) -> Vec<u8> {
        if self.values.is_empty() {
            return bytes;
        }
        let mut mask = Self {
            values: Arc::clone(&self.values),
            held: bytes,
            held_blanks: 0,
        };
        mask.finish()
    }

    fn release(&mut self, count: usize) -> Vec<u8> {
        let mut released = self.held[..count].to_vec();
        let mut blank_until = self.held_blanks;
        blank(&mut released[..blank_until.min(count)]);
        for secret in self.values.iter() {
            let finder = memmem::Finder::new(secret);
            let mut from = 0;
            // One byte on each time, since copies can overlap.
            while let Some(found) = finder
                .find(&self.held[from..])
                .filter(|at| from + at < count)
            {
                let (start, end) = (from + found, from + found + secret.len());
                blank(&mut released[start..end.min(count)]);
                blank_until = blank_until.max(end);
                from = start + 1;
            }
        }
        self.held.drain(..count);
        self.held_blanks = blank_until.saturating_sub(count);
        released
    }
}

/// The zeros stay, so that UTF-16 reads as blanks too.
fn blank(bytes: &mut [u8]) {
    (bytes.iter_mut().filter(|byte| **byte != 0)).for_each(|byte| *byte = BLANK);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn mask(values: &[&str]) -> Mask {
        Mask::new(&Vec::from_iter(values.iter().map(ToString::to_string)))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn exactly_the_secrets_are_blanked_wherever_the_body_is_cut(
            secrets in prop::collection::vec("[ab]{1,5}", 0..3),
            pieces in prop::collection::vec("[abc\n]{0,6}", 0..8),
        ) {
            let body = pieces.concat();
            let mut expected = body.clone().into_bytes();
            for secret in &secrets {
                for at in (0..body.len()).filter(|at| body[*at..].starts_with(secret)) {
                    expected[at..at + secret.len()].fill(BLANK);
                }
            }

            let mut mask = Mask::new(&secrets);
            let mut streamed: Vec<u8> = pieces.iter().flat_map(|it| mask.push(it.as_bytes().to_vec())).collect();
            streamed.extend(mask.finish());
            prop_assert_eq!(streamed, expected);
        }
    }

    #[test]
    fn a_good_guess_is_released_no_later_than_a_bad_one() {
        let released = |guess: &str| mask(&["hunter2"]).push(guess.into()).len();
        assert_eq!(released("guess: hun"), released("guess: xyz"));
    }

    #[test]
    fn a_whole_line_is_not_held_back() {
        let released = mask(&["hunter2"]).push(b"data: 1\n\nda".to_vec());
        assert_eq!(released, b"data: 1\n\n");
    }

    #[test]
    fn a_header_is_masked_in_its_value_and_dropped_for_its_name() {
        let mut headers = HeaderMap::new();
        headers.insert("location", HeaderValue::from_static("/next?token=Hunter2"));
        headers.insert("x-hunter2", HeaderValue::from_static("seen"));
        mask(&["Hunter2"]).headers(&mut headers);
        assert_eq!(
            format!("{headers:?}"),
            r#"{"location": "/next?token=*******"}"#
        );
    }
}
