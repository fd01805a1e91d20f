//! A component that knows nothing of Menshen, as a plugin: each exported function is a tool.

mod decode;
mod docs;
mod encode;
mod exports;
mod named_types;
mod schema;

use std::collections::HashMap;

use serde_json::{Value, json};
use wasmtime::Store;
use wasmtime::component::{Component, Instance, Type, Val};

use self::docs::PackageDocs;
pub(super) use self::encode::NO_VALUE;
use self::exports::Function;
use self::named_types::NamedTypes;
use self::schema::{Schemas, Unfit};
use super::instance::State;
use crate::abi::{Tool, ToolOutput};

/// Of the functions that cannot be tools, only so many are named.
const MAX_WARNINGS: usize = 10;

/// How a function's result is given as structured content, which has to be an object.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PlainResult {
    /// It is text, or there is none.
    Unstructured,
    Record,
    /// Under the key `result`.
    Wrapped,
}

impl PlainResult {
    fn of(function: &Function) -> (Self, Option<Type>) {
        let value = match function.ty.results().next() {
            Some(Type::Result(result)) => result.ok(),
            value => value,
        };
        match value {
            None | Some(Type::String) => (Self::Unstructured, None),
            Some(Type::Record(_)) => (Self::Record, value),
            Some(_) => (Self::Wrapped, value),
        }
    }
}

/// The tools of a plain component.
#[derive(Default)]
pub(super) struct Plain {
    pub(super) tools: Vec<Tool>,
    pub(super) warnings: Vec<String>,
    functions: HashMap<String, Function>,
}

impl Plain {
    /// `None` if no function of the component can be a tool. Only docs are taken from `bytes`.
    pub(super) fn of(component: &Component, bytes: &[u8]) -> Result<Option<Self>, String> {
        let mut plain = Self::default();
        let docs = PackageDocs::read(bytes).unwrap_or_else(|error| {
            plain
                .warnings
                .push(format!("its package-docs section is ignored: {error}"));
            PackageDocs::default()
        });
        let mut schemas = Schemas::new(NamedTypes::of(bytes, &docs));
        let mut fit = Vec::new();
        for function in exports::functions(component) {
            match describe(&function, &docs, &mut schemas) {
                Ok(described) => fit.push((function, described)),
                Err(why @ Unfit::TooLarge) => return Err(why.to_string()),
                Err(why) => plain
                    .warnings
                    .push(format!("`{:.100}` is no tool: {why}", function.name)),
            }
        }
        plain.warnings.truncate(MAX_WARNINGS);

        let names = exports::tool_names(&Vec::from_iter(fit.iter().map(|(function, _)| function)));
        for (name, (function, tool)) in names.into_iter().zip(fit) {
            plain.tools.push(Tool {
                name: name.clone(),
                ..tool
            });
            plain.functions.insert(name, function);
        }
        Ok(Some(plain).filter(|plain| !plain.tools.is_empty()))
    }

    /// Renames the tools that have a name of the host's own. The component's author could not
    /// know of those, and `read` is a likely name for a function.
    pub(super) fn give_way(&mut self, reserved: &[String], plugin: &str) {
        for tool in self
            .tools
            .iter_mut()
            .filter(|tool| reserved.contains(&tool.name))
        {
            let Some(function) = self.functions.remove(&tool.name) else {
                continue;
            };
            let prefix = function.short_interface().unwrap_or(plugin);
            let name = format!(
                "{}_{}",
                prefix.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"),
                tool.name
            );
            self.warnings.push(format!(
                "`{}` is offered as `{name}`, since a built-in tool has that name",
                tool.name
            ));
            self.functions.insert(name.clone(), function);
            tool.name = name;
        }
    }

    pub(super) fn result_of(&self, tool: &str) -> PlainResult {
        let function = self.functions.get(tool);
        function.map_or(PlainResult::Unstructured, |it| PlainResult::of(it).0)
    }

    /// Arguments that do not fit are the tool's error, and the guest does not run.
    pub(super) async fn call(
        &self,
        store: &mut Store<State>,
        instance: Instance,
        name: &str,
        args_json: &str,
    ) -> wasmtime::Result<ToolOutput> {
        let missing = || wasmtime::format_err!("it has no such function");
        let function = self.functions.get(name).ok_or_else(missing)?;
        let arguments = match decode::arguments(function.ty.params(), args_json) {
            Ok(arguments) => arguments,
            Err(misfit) => return Ok(ToolOutput::error(misfit.to_string())),
        };
        let mut results = vec![Val::Bool(false); function.ty.results().len()];
        let func = instance
            .get_func(&mut *store, function.index)
            .ok_or_else(missing)?;
        func.call_async(store, &arguments, &mut results).await?;
        Ok(encode::outcome(results.pop())?)
    }
}

fn describe(function: &Function, docs: &PackageDocs, schemas: &mut Schemas) -> Result<Tool, Unfit> {
    let parameters = schemas.object(function.ty.params(), None)?;
    function
        .ty
        .results()
        .try_for_each(|result| schemas.of(&result).map(drop))?;
    let (form, value) = PlainResult::of(function);
    let output_schema = match value.map(|ty| schemas.of(&ty)).transpose()? {
        Some(schema) if form == PlainResult::Wrapped => {
            json!({"type": "object", "properties": {"result": schema}, "required": ["result"]})
        }
        schema => schema.unwrap_or_default(),
    };
    let Function {
        name, interface, ..
    } = function;
    let description = match docs.of_function(function.short_interface(), name) {
        Some(docs) => schemas.text(docs)?,
        None => schemas.text(&match interface {
            Some(interface) => format!("Calls `{name}` of the interface `{interface}`."),
            None => format!("Calls `{name}`."),
        })?,
    };
    Ok(Tool {
        name: name.clone(),
        description,
        parameters,
        title: None,
        annotations: None,
        output_schema: match output_schema {
            Value::Object(schema) => Some(schema),
            _ => None,
        },
    })
}
