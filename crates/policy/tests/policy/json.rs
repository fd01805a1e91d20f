//! The limits on JSON from outside.

use menshen_policy::FailureKind::{Invalid, Limit};
use menshen_policy::json::{self, MAX_BYTES, MAX_DEPTH, MAX_VALUES};
use menshen_policy::{FailureKind, format_size};
use serde_json::{Value, json};

fn refusal(text: &str) -> Option<FailureKind> {
    json::check(text.as_bytes()).err().map(|it| it.kind())
}

#[test]
fn a_text_may_have_64_mib() {
    assert_eq!(format_size(MAX_BYTES as u64), "64 MiB");
    let mut text = vec![0; MAX_BYTES + 1];
    // Nothing is counted after the first mistake, so this one shows which limit came first.
    text[..=MAX_DEPTH].fill(b'[');
    let kinds = [&text[..MAX_BYTES], &text].map(|it| json::check(it).unwrap_err().kind());
    assert_eq!(kinds, [Invalid, Limit]);
}

#[test]
fn the_values_of_arrays_and_objects_are_counted() {
    let commas = ",".repeat(MAX_VALUES - 2);
    assert_eq!(refusal(&format!("[{{{commas}")), None);
    assert_eq!(refusal(&format!("[{{{commas},")), Some(Limit));
}

#[test]
fn only_what_is_still_open_counts_as_nesting() {
    let deepest = "[{".repeat(MAX_DEPTH / 2);
    assert_eq!(refusal(&format!("{deepest} ")), None);
    assert_eq!(refusal(&format!("{deepest}[")), Some(Invalid));
    assert_eq!(refusal(&"[{}],".repeat(MAX_DEPTH)), None);
}

#[test]
fn brackets_count_outside_strings_alone() {
    let deep = "[".repeat(MAX_DEPTH + 1);
    for (text, expected) in [
        (format!(r#""{deep}""#), None),
        (format!(r#""{deep}"#), None),
        (format!(r#""\"{deep}""#), None),
        (format!(r#""abc\"{deep}\"#), None),
        (format!(r#"""{deep}"#), Some(Invalid)),
        (format!(r#""abc"{deep}"#), Some(Invalid)),
        (format!(r#""abc\\"{deep}"#), Some(Invalid)),
    ] {
        assert_eq!(refusal(&text), expected, "{text}");
    }
}

#[test]
fn a_mistake_quotes_only_the_start_of_a_value() {
    assert_eq!(json::parse::<Value>("[1]"), Ok(json!([1])));
    let failure = json::parse::<u8>(&format!(r#""{}""#, "a".repeat(1000))).unwrap_err();
    assert_eq!((failure.kind(), failure.message().len()), (Invalid, 300));
}

#[test]
fn what_a_person_wrote_may_have_comments_and_trailing_commas() {
    let text = "\u{feff}// Servers\r\n{\"a\": [1,],}";
    assert_eq!(json::parse_relaxed(text), Ok(json!({"a": [1]})));
    assert_eq!(json::parse_relaxed("{").unwrap_err().kind(), Invalid);
}
