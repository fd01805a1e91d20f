//! One file as JavaScript, with the specifiers in it.

use std::path::Path;

use oxc_allocator::Allocator;
use oxc_codegen::{Codegen, CodegenOptions};
use oxc_diagnostics::Diagnostics;
use oxc_parser::Parser;
use oxc_semantic::SemanticBuilder;
use oxc_span::SourceType;
use oxc_transformer::{TransformOptions, Transformer};

use crate::{Question, ask, has_extension};

#[derive(Default)]
pub(crate) struct Source {
    pub(crate) code: String,
    pub(crate) positions: Vec<u32>,
    /// Each with its line in the file.
    pub(crate) specifiers: Vec<(String, usize)>,
    pub(crate) has_computed_import: bool,
}

impl Source {
    pub(crate) fn read(name: &str, is_entry: bool) -> Result<Self, String> {
        let bytes =
            ask(Question::Contents, name).map_err(|why| format!("cannot import {name}: {why}"))?;
        let text = str::from_utf8(&bytes)
            .map_err(|_| format!("{name}: the text is not UTF-8; save the file in that encoding"))?
            .trim_start_matches('\u{feff}');
        let plain = |code| Self {
            code,
            ..Self::default()
        };
        if has_extension(name, &["json"]) {
            let text = serde_json::Value::from(text);
            return Ok(plain(format!("export default JSON.parse({text});")));
        }
        let is_typescript = has_extension(name, &["ts", "mts"]);
        let mut source = match is_typescript {
            true => Self::without_types(name, text)?,
            false => plain(text.to_owned()),
        };
        match source.scan(name) {
            Ok(false) if !is_entry && is_commonjs(name, &source.code) => Err(format!(
                "cannot import {name}: it is CommonJS, and a plugin imports ES modules (bundle it, with esbuild for example)"
            )),
            // The engine has the last word on a script's own syntax.
            Err(why) if !is_entry => Err(why),
            _ => Ok(source),
        }
    }

    fn without_types(name: &str, text: &str) -> Result<Self, String> {
        let (allocator, path) = (Allocator::default(), Path::new(name));
        let parsed = Parser::new(&allocator, text, SourceType::ts().with_unambiguous(true)).parse();
        check(name, text, &parsed.diagnostics)?;
        let mut program = parsed.program;
        let scoping = SemanticBuilder::new_compiler()
            .with_enum_eval(true)
            .build(&program)
            .semantic
            .into_scoping();
        let options = TransformOptions::default();
        let transformed =
            Transformer::new(&allocator, path, &options).build_with_scoping(scoping, &mut program);
        check(name, text, &transformed.diagnostics)?;
        let options = CodegenOptions {
            source_map_path: Some(path.to_owned()),
            ..CodegenOptions::default()
        };
        let generated = Codegen::new().with_options(options).build(&program);
        let tokens = generated.map.iter().flat_map(|map| map.get_tokens());
        let positions = tokens.flat_map(|it| {
            [
                it.get_dst_line(),
                it.get_dst_col(),
                it.get_src_line(),
                it.get_src_col(),
            ]
        });
        Ok(Self {
            positions: positions.collect(),
            code: generated.code,
            ..Self::default()
        })
    }

    /// Finds the specifiers, and says whether it is written as a module.
    fn scan(&mut self, name: &str) -> Result<bool, String> {
        let allocator = Allocator::default();
        let parsed = Parser::new(&allocator, &self.code, SourceType::unambiguous()).parse();
        let record = &parsed.module_record;
        let mut found = Vec::new();
        for (specifier, requests) in &record.requested_modules {
            found.extend(
                requests
                    .first()
                    .map(|it| (it.span.start, specifier.to_string())),
            );
        }
        for import in &record.dynamic_imports {
            match literal(import.module_request.source_text(&self.code)) {
                Some(specifier) => found.push((import.span.start, specifier.to_owned())),
                None => self.has_computed_import = true,
            }
        }
        found.sort_unstable();
        let (mut line, mut counted) = (0, 0);
        for (offset, specifier) in found {
            line += self.code[counted..offset as usize].matches('\n').count();
            counted = offset as usize;
            let (tokens, _) = self.positions.as_chunks::<4>();
            let token = tokens.get(tokens.partition_point(|it| (it[0] as usize) < line));
            self.specifiers
                .push((specifier, token.map_or(line, |it| it[2] as usize) + 1));
        }
        check(name, &self.code, &parsed.diagnostics).map(|()| record.has_module_syntax)
    }
}

/// The text of an expression that is one plain string.
fn literal(expression: &str) -> Option<&str> {
    let quote = expression
        .chars()
        .next()
        .filter(|it| "\"'`".contains(*it))?;
    let text = expression[1..].strip_suffix(quote)?;
    (!text.contains([quote, '\\']) && !text.contains("${")).then_some(text)
}

/// A file with no `import` or `export` may also be a module that is there for its effects.
fn is_commonjs(name: &str, code: &str) -> bool {
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, code, SourceType::unambiguous()).parse();
    let semantic = SemanticBuilder::new().build(&parsed.program).semantic;
    let mut globals = semantic.scoping().root_unresolved_references().keys();
    has_extension(name, &["cjs"])
        || globals.any(|it| ["module", "exports", "require"].contains(&it.as_str()))
}

fn check(name: &str, text: &str, diagnostics: &Diagnostics) -> Result<(), String> {
    let Some(error) = diagnostics.errors().next() else {
        return Ok(());
    };
    let offset = error
        .labels
        .iter()
        .next()
        .map_or(0, |label| label.offset() as usize);
    let before = text.get(..offset).unwrap_or_default();
    let line = before.matches('\n').count() + 1;
    let column = before
        .rsplit('\n')
        .next()
        .unwrap_or_default()
        .chars()
        .count()
        + 1;
    Err(format!(
        "{name}:{line}:{column}: SyntaxError: {}",
        error.message
    ))
}
