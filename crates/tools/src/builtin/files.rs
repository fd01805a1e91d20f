//! The `read`, `write` and `edit` tools.

use std::io::{BufRead, BufReader, Read as _};

use menshen::{Access, FolderPath, ToolOutput};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::scope::open;
use super::{At, Lines, MAX_OUTPUT_BYTES, Ran, Scope, ToolError};
use crate::Change;
use crate::text::{head, without_bom};

const MAX_EDIT_BYTES: u64 = 16 << 20;
const BINARY: &str = "it is a binary file, or text that is not UTF-8";

/// Read the lines of a text file.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Read {
    path: String,
    /// The first line to return, counted from 0.
    #[serde(default)]
    offset: usize,
    /// The most lines to return.
    limit: Option<usize>,
}

/// Create a file, and its folders, or replace all that it holds.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Write {
    path: String,
    content: String,
}

/// Replace one piece of a file.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Edit {
    path: String,
    /// The exact text to replace, which must occur exactly once.
    old_text: String,
    new_text: String,
}

pub(super) fn read(
    arguments: Read,
    scope: &Scope,
    abandoned: &CancellationToken,
) -> Result<Ran, ToolError> {
    let Read {
        path,
        offset,
        limit,
    } = arguments;
    let mut file = BufReader::new(open(&scope.locate(&path, Access::Read)?, &path)?);
    if file.fill_buf().at(&path)?.contains(&0) {
        return Err(ToolError::at(&path, BINARY));
    }
    for skipped in 0..offset {
        if file.skip_until(b'\n').at(&path)? == 0 || abandoned.is_cancelled() {
            let why = format!("offset {offset} is past the end of its {skipped} lines");
            return Err(ToolError::at(&path, why));
        }
    }

    // Enough to overflow the cap even if every line is a bare CRLF.
    let mut bytes = Vec::new();
    let mut enough = file.take(2 * MAX_OUTPUT_BYTES as u64 + 16);
    enough.read_to_end(&mut bytes).at(&path)?;
    let text = String::from_utf8_lossy(&bytes);

    let mut lines = Lines::default();
    for line in without_bom(&text).lines().take(limit.unwrap_or(usize::MAX)) {
        if lines.push(line) {
            continue;
        }
        if lines.count == 0 {
            lines.text = head(line, MAX_OUTPUT_BYTES).into();
            return Ok(lines.finish(&format!("line {offset} is longer than that")));
        }
        break;
    }
    // Written back, such text would lose what the marks stand for.
    let is_garbled = str::from_utf8(&bytes).is_err_and(|error| error.error_len().is_some());
    if is_garbled && lines.text.contains(char::REPLACEMENT_CHARACTER) {
        lines.text += "\n[the file is not UTF-8, so some of its characters are not shown]";
    }
    let next = offset + lines.count;
    Ok(lines.finish(&format!("continue with offset {next}")))
}

pub(super) fn write(
    arguments: Write,
    scope: &Scope,
    _: &CancellationToken,
) -> Result<Ran, ToolError> {
    let Write { path, content } = arguments;
    let location = scope.locate(&path, Access::Write)?;
    // Only for the diff, so a file that cannot be shown counts as new.
    let before = whole_text(&location, &path).unwrap_or_default();
    location.write(content.as_bytes()).at(&path)?;
    let said = format!("wrote {} bytes to {path}", content.len());
    Ok(changed(said, path, before, content))
}

pub(super) fn edit(
    arguments: Edit,
    scope: &Scope,
    _: &CancellationToken,
) -> Result<Ran, ToolError> {
    let path = arguments.path;
    let location = scope.locate(&path, Access::Write)?;
    let before = whole_text(&location, &path)?;
    let after = replace_once(&before, &arguments.old_text, &arguments.new_text)
        .map_err(|why| ToolError::at(&path, why))?;
    location.write(after.as_bytes()).at(&path)?;
    Ok(changed(format!("edited {path}"), path, before, after))
}

fn changed(said: String, path: String, before: String, after: String) -> Ran {
    Ran {
        change: Some(Change {
            path,
            before,
            after,
        }),
        ..ToolOutput::success(said).into()
    }
}

fn whole_text(location: &FolderPath, path: &str) -> Result<String, ToolError> {
    let mut bytes = Vec::new();
    let mut file = open(location, path)?.take(MAX_EDIT_BYTES + 1);
    if file.read_to_end(&mut bytes).at(path)? as u64 > MAX_EDIT_BYTES {
        let why = format!("it exceeds {} MiB", MAX_EDIT_BYTES >> 20);
        return Err(ToolError::at(path, why));
    }
    let text = String::from_utf8(bytes).ok();
    text.filter(|text| !text.contains('\0'))
        .ok_or_else(|| ToolError::at(path, BINARY))
}

/// Matches whatever the line endings are. The new text takes those of the place that it goes
/// into, and no byte outside that place changes.
fn replace_once(text: &str, old: &str, new: &str) -> Result<String, &'static str> {
    let [plain, old, new] = [text, old, new].map(|text| text.replace("\r\n", "\n"));
    if old.is_empty() {
        return Err("oldText is empty");
    }
    let start = plain.find(&old).ok_or("oldText does not occur in it")?;
    if plain.rfind(&old) != Some(start) {
        return Err("oldText occurs more than once; include more of the text around it");
    }
    let (start, end) = (unfold(text, start), unfold(text, start + old.len()));

    let next_break = text[start..].find('\n').map(|offset| start + offset);
    let nearest_break = next_break.or_else(|| text.rfind('\n'));
    let new = match nearest_break {
        Some(index) if text[..index].ends_with('\r') => new.replace('\n', "\r\n"),
        _ => new,
    };
    Ok([&text[..start], &new, &text[end..]].concat())
}

/// Where in `text` an offset into its LF-only form falls.
fn unfold(text: &str, plain_offset: usize) -> usize {
    let breaks = text.match_indices("\r\n").enumerate();
    let before = breaks.take_while(|(dropped, (index, _))| index - dropped < plain_offset);
    plain_offset + before.count()
}

#[cfg(test)]
mod tests {
    use super::replace_once;

    #[test]
    fn an_edit_keeps_every_line_ending() {
        for (text, old, new, expected) in [
            ("a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"),
            ("a\r\nb\r\nc", "\nb\n", "\n", "a\r\nc"),
            ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
            ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
            ("a\r\nb\nc\r\n", "b", "x\ny", "a\r\nx\ny\nc\r\n"),
            ("\u{feff}门\r\n神\r\n", "神", "口", "\u{feff}门\r\n口\r\n"),
        ] {
            assert_eq!(replace_once(text, old, new).unwrap(), expected);
        }
    }

    #[test]
    fn the_old_text_must_occur_exactly_once() {
        for (text, old) in [("abc", "x"), ("a a", "a"), ("aaa", "aa"), ("", "")] {
            assert!(replace_once(text, old, "y").is_err(), "{old} in {text}");
        }
    }
}
