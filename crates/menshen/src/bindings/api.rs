//! A host's operations and types, checked and arranged as every language needs them.

use std::collections::{BTreeMap, BTreeSet};

use menshen_gate::{Description, Field, Signature, Type};
use menshen_policy::{Catalog, Spec, one_line};

use super::BindingsError;

#[derive(Debug)]
pub(super) struct Api {
    pub(super) functions: Vec<Function>,
    /// The records and choices, each after those that it mentions.
    pub(super) types: Vec<Named>,
    pub(super) capabilities: Vec<Spec>,
}

#[derive(Debug)]
pub(super) struct Function {
    pub(super) name: &'static str,
    pub(super) signature: Signature,
    pub(super) capabilities: Vec<&'static str>,
    pub(super) hook: Option<&'static str>,
}

#[derive(Debug)]
pub(super) struct Named {
    pub(super) name: String,
    pub(super) doc: String,
    pub(super) ty: Type,
    /// Whether some operation takes it.
    pub(super) sent: bool,
    /// Whether some operation returns it.
    pub(super) received: bool,
}

/// The operations whose names start alike: `fs.read` is the function `read` of the member `fs`.
#[derive(Default)]
pub(super) struct Member<'a> {
    pub(super) functions: BTreeMap<&'a str, &'a Function>,
    pub(super) members: BTreeMap<&'a str, Member<'a>>,
}

impl Api {
    pub(super) fn new(
        operations: Vec<Description>,
        catalog: &Catalog,
    ) -> Result<Self, BindingsError> {
        let functions = Vec::from_iter(operations.into_iter().map(Function::new));
        let mut types = Vec::new();
        for function in &functions {
            let sent = function.inputs().map(|param| (&param.ty, true));
            for (ty, sent) in sent.chain([(&function.signature.result, false)]) {
                declare(&mut types, ty, sent).map_err(|problem| BindingsError {
                    operation: one_line(function.name).into_owned(),
                    problem: one_line(&problem).into_owned(),
                })?;
            }
        }
        let mut capabilities = Vec::from_iter(catalog.specs().cloned());
        capabilities.sort_by_key(Spec::name);
        Ok(Self {
            functions,
            types,
            capabilities,
        })
    }
}

/// Adds the named types in `ty` to `types`.
fn declare(types: &mut Vec<Named>, ty: &Type, sent: bool) -> Result<(), String> {
    for part in parts(ty) {
        let (name, doc, keys) = match part {
            Type::Record {
                name, doc, fields, ..
            } => (
                name,
                doc,
                Vec::from_iter(fields.iter().map(|field| &field.name)),
            ),
            Type::Choice { name, values, .. } if values.is_empty() => {
                return Err(format!("the choice `{name}` has no values"));
            }
            Type::Choice {
                name, doc, values, ..
            } => (name, doc, Vec::from_iter(values)),
            _ => continue,
        };
        let mut seen = BTreeSet::new();
        if let Some(key) = keys.into_iter().find(|key| !seen.insert(*key)) {
            return Err(format!("`{name}` has `{key}` twice"));
        }
        match types.iter_mut().find(|named| named.name == *name) {
            Some(named) if named.ty != *part => {
                return Err(format!("another type is already named `{name}`"));
            }
            Some(named) if sent => named.sent = true,
            Some(named) => named.received = true,
            None => types.push(Named {
                name: name.clone(),
                doc: doc.clone(),
                ty: part.clone(),
                sent,
                received: !sent,
            }),
        }
    }
    Ok(())
}

/// Every type inside `ty`, and then `ty` itself.
pub(super) fn parts(ty: &Type) -> Vec<&Type> {
    let mut all = match ty {
        Type::Nullable(item) | Type::List(item) | Type::Map(item) => parts(item),
        Type::Record { fields, .. } => fields.iter().flat_map(|field| parts(&field.ty)).collect(),
        _ => Vec::new(),
    };
    all.push(ty);
    all
}

/// Whether there are bytes or a stream anywhere in `ty`.
pub(super) fn has_bytes(ty: &Type) -> bool {
    (parts(ty).iter()).any(|part| matches!(part, Type::Bytes | Type::Reader | Type::Writer))
}

/// The name of a record or a choice.
pub(super) fn name_of(ty: &Type) -> Option<&str> {
    match ty {
        Type::Record { name, .. } | Type::Choice { name, .. } => Some(name),
        _ => None,
    }
}

/// The type of a field in a language where one that is left out is null.
pub(super) fn nullable(field: &Field) -> Type {
    match field.optional {
        true => field.ty.clone().or_null(),
        false => field.ty.clone(),
    }
}

impl Function {
    fn new(description: Description) -> Self {
        let untyped = || {
            Signature::new("Takes and returns any JSON.")
                .rest("args", Type::Any)
                .returns(Type::Any)
        };
        let (mut capabilities, mut seen) = (description.capabilities, BTreeSet::new());
        capabilities.retain(|name| seen.insert(*name));
        Self {
            name: description.name,
            signature: description.signature.unwrap_or_else(untyped),
            capabilities,
            hook: description.hook,
        }
    }

    /// The parameters, and then the rest.
    pub(super) fn inputs(&self) -> impl Iterator<Item = &Field> {
        self.signature.params.iter().chain(&self.signature.rest)
    }

    /// Whether it takes or returns bytes or a stream.
    pub(super) fn carries_bytes(&self) -> bool {
        let mut types = self
            .inputs()
            .map(|it| &it.ty)
            .chain([&self.signature.result]);
        types.any(has_bytes)
    }

    /// How many arguments a call must give. Only the last ones can be left out.
    pub(super) fn required(&self) -> usize {
        let params = &self.signature.params;
        params
            .iter()
            .rposition(|param| !param.optional)
            .map_or(0, |last| last + 1)
    }

    /// What it does, what it needs and when it exists.
    pub(super) fn doc(&self) -> String {
        let mut doc = self.signature.doc.clone();
        if !self.capabilities.is_empty() {
            doc += &format!(" Needs `{}`.", self.capabilities.join("` or `"));
        }
        if let Some(hook) = self.hook {
            doc += &format!(" Only during `{hook}`.");
        }
        doc
    }
}

impl<'a> Member<'a> {
    /// The root, which holds all of `functions`.
    pub(super) fn root(functions: impl IntoIterator<Item = &'a Function>) -> Self {
        let mut root = Self::default();
        for function in functions {
            let mut path = function.name.split('.');
            let last = path.next_back().unwrap_or_default();
            let owner = path.fold(&mut root, |owner, key| {
                owner.members.entry(key).or_default()
            });
            owner.functions.insert(last, function);
        }
        root
    }
}
