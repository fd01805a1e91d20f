//! The `grep`, `find` and `ls` tools.

use std::path::{Path, PathBuf};

use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use ignore::{DirEntry, WalkBuilder};
use menshen::Access;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{At, Lines, Ran, Scope, ToolError};
use crate::text::head;

/// Keeps one minified file from filling the whole output.
const MAX_MATCH_BYTES: usize = 500;
/// A file with a longer line is searched only up to it.
const MAX_LINE_BYTES: usize = 16 << 20;
const NARROW: &str = "narrow the path or the pattern";

/// Search the text of files, and return `path:line:text` for each line that matches.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Grep {
    /// A regular expression.
    pattern: String,
    #[serde(flatten)]
    within: Within,
    #[serde(default)]
    case_insensitive: bool,
}

/// Find files and folders by their paths.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Find {
    /// A regular expression, not a glob, matched against each path relative to `path`.
    pattern: String,
    #[serde(flatten)]
    within: Within,
}

/// List a folder. Folders come first, and end in a slash.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Ls {
    #[serde(flatten)]
    within: Within,
}

#[derive(Deserialize, JsonSchema)]
struct Within {
    /// Where to look; the working directory by default.
    #[serde(default)]
    path: String,
    /// Include hidden and git-ignored files.
    #[serde(default)]
    all: bool,
}

impl Within {
    /// Where the walk starts, and a walker that follows no link below it.
    fn walk(&self, scope: &Scope) -> Result<(PathBuf, WalkBuilder), ToolError> {
        let path = if self.path.is_empty() {
            "."
        } else {
            &self.path
        };
        let start = scope.locate(path, Access::Read)?.absolute();
        if start.metadata().at(path)?.is_dir() {
            start.read_dir().at(path)?;
        }
        let mut walker = WalkBuilder::new(&start);
        walker
            .standard_filters(!self.all)
            .require_git(false)
            .sort_by_file_name(Ord::cmp);
        Ok((start, walker))
    }
}

/// What the walk finds, less the folder that it starts in and whatever cannot be read.
fn entries<'a>(
    walker: &WalkBuilder,
    abandoned: &'a CancellationToken,
) -> impl Iterator<Item = DirEntry> + use<'a> {
    let found = walker.build().take_while(|_| !abandoned.is_cancelled());
    found
        .flatten()
        .filter(|entry| entry.depth() > 0 || !entry.path().is_dir())
}

/// `path` as seen from `base`, with the same separator on every system.
fn relative(path: &Path, base: &Path) -> String {
    let path = path.strip_prefix(base).unwrap_or(path).to_string_lossy();
    path.replace(std::path::MAIN_SEPARATOR, "/")
}

fn invalid_pattern(error: impl std::fmt::Display) -> ToolError {
    let error = error.to_string();
    let error = crate::text::abridge(&error, 1000);
    ToolError(format!("the pattern is not a valid regex: {error}"))
}

pub(super) fn grep(
    arguments: Grep,
    scope: &Scope,
    abandoned: &CancellationToken,
) -> Result<Ran, ToolError> {
    let matcher = RegexMatcherBuilder::new()
        .case_insensitive(arguments.case_insensitive)
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .build(&arguments.pattern)
        .map_err(invalid_pattern)?;
    let mut searcher = SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(MAX_LINE_BYTES))
        .build();

    let (_, walker) = arguments.within.walk(scope)?;
    let mut lines = Lines::default();
    for entry in entries(&walker, abandoned) {
        if entry.file_type().is_some_and(|kind| kind.is_dir()) {
            continue;
        }
        let name = relative(entry.path(), scope.root());
        let location = scope.admit(entry.path());
        let Some(file) = location.and_then(|location| location.open(&name).ok()) else {
            continue;
        };
        let sink = sinks::Lossy(|number, line| {
            let line = line.trim_end_matches(['\r', '\n']);
            let shown = head(line, MAX_MATCH_BYTES);
            let cut = if shown.len() < line.len() {
                "… [line truncated]"
            } else {
                ""
            };
            Ok(lines.push(&format!("{name}:{number}:{shown}{cut}")))
        });
        if let Err(error) = searcher.search_file(&matcher, &file, sink) {
            lines.push(&format!("[{name} was not searched to its end: {error}]"));
        }
        if lines.is_full {
            break;
        }
    }
    Ok(lines.finish(NARROW))
}

pub(super) fn find(
    arguments: Find,
    scope: &Scope,
    abandoned: &CancellationToken,
) -> Result<Ran, ToolError> {
    let pattern = Regex::new(&arguments.pattern).map_err(invalid_pattern)?;
    let (start, walker) = arguments.within.walk(scope)?;
    let mut lines = Lines::default();
    for entry in entries(&walker, abandoned) {
        // Printed from the workspace, so that it can be passed straight to `read`.
        let name = relative(entry.path(), scope.root());
        let matches = pattern.is_match(&relative(entry.path(), &start)) || pattern.is_match(&name);
        if matches && scope.admit(entry.path()).is_some() && !lines.push(&name) {
            break;
        }
    }
    let mut paths: Vec<_> = lines.text.split('\n').collect();
    paths.sort_unstable();
    lines.text = paths.join("\n");
    Ok(lines.finish(NARROW))
}

pub(super) fn ls(
    arguments: Ls,
    scope: &Scope,
    abandoned: &CancellationToken,
) -> Result<Ran, ToolError> {
    let (_, mut walker) = arguments.within.walk(scope)?;
    let (folders, files): (Vec<_>, Vec<_>) = entries(walker.max_depth(Some(1)), abandoned)
        .filter(|entry| scope.admit(entry.path()).is_some())
        .partition(|entry| entry.path().is_dir());
    let folders = folders.iter().map(|entry| (entry, "/"));
    let mut lines = Lines::default();
    for (entry, ending) in folders.chain(files.iter().map(|entry| (entry, ""))) {
        if !lines.push(&format!("{}{ending}", entry.file_name().display())) {
            break;
        }
    }
    Ok(lines.finish("use find with a pattern"))
}
