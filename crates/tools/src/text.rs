//! Shortening text without splitting a character. The agent shares these; they are not API.

use std::borrow::Cow;

/// The first `limit` bytes of `text`, or a little less.
pub fn head(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

/// `text` if it fits in `limit` bytes, otherwise its two ends around a note of what is missing.
pub fn abridge(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let start = head(text, limit / 2);
    let end = &text[text.ceil_char_boundary(text.len() - limit / 2)..];
    let missing = text.len() - start.len() - end.len();
    Cow::Owned(format!("{start}{}{end}", gap(missing)))
}

/// Stands in for the middle of a long output.
pub fn gap(missing: usize) -> String {
    format!("\n[output truncated: {missing} bytes left out here]\n")
}

/// The start of `text` on one line, for a title or a disclosure.
pub fn preview(text: &str, limit: usize) -> String {
    let text = text.trim();
    let start = head(text, limit);
    let mut line = start.split_whitespace().collect::<Vec<_>>().join(" ");
    if start.len() < text.len() {
        line.push('…');
    }
    line
}

/// `text` less the byte-order mark that some editors write.
pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn abridging_keeps_both_ends_and_whole_characters() {
        assert_eq!(abridge("门神", 6), "门神");
        assert_eq!(abridge("一二三四五", 8), format!("一{}五", gap(9)));
    }

    #[test]
    fn a_preview_is_one_line_and_shows_that_it_was_cut() {
        assert_eq!(preview(" a\n  b ", 10), "a b");
        assert_eq!(preview("门神门神", 7), "门神…");
    }
}
