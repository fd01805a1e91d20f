//! How an operation describes itself, for generated bindings and the manual.

use menshen_policy::Spec;
use serde_json::Value;

use crate::gate::Gate;

/// What an operation does, takes and returns. It only describes: the operation's own types still
/// decide what it accepts.
///
/// ```
/// # use menshen_gate::{Signature, Type};
/// let signature = Signature::new("Lists the notes whose titles start with `prefix`.")
///     .optional("prefix", Type::String)
///     .returns(Type::String.list());
/// assert!(signature.result.matches(&serde_json::json!(["Shopping"])));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signature {
    /// What it does, in a sentence or two. The generator adds which capability it needs.
    pub doc: String,
    /// The positional parameters.
    pub params: Vec<Field>,
    /// The type of any further arguments.
    pub rest: Option<Field>,
    /// What it returns.
    pub result: Type,
}

impl Signature {
    /// An operation that takes nothing and returns nothing.
    pub fn new(doc: impl Into<String>) -> Self {
        Self {
            doc: doc.into(),
            params: Vec::new(),
            rest: None,
            result: Type::Null,
        }
    }

    /// Adds a parameter.
    #[must_use]
    pub fn param(mut self, name: &str, ty: Type) -> Self {
        self.params.push(Field::new(name, ty, ""));
        self
    }

    /// Adds a parameter that can be left out or null.
    #[must_use]
    pub fn optional(mut self, name: &str, ty: Type) -> Self {
        self.params.push(Field::new(name, ty, "").optional());
        self
    }

    /// Lets any number of arguments follow the parameters.
    #[must_use]
    pub fn rest(mut self, name: &str, ty: Type) -> Self {
        self.rest = Some(Field::new(name, ty, ""));
        self
    }

    /// Sets what it returns.
    #[must_use]
    pub fn returns(self, result: Type) -> Self {
        Self { result, ..self }
    }
}

/// A parameter, or a field of a record.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field {
    /// Its name, as in the JSON.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// What it means.
    pub doc: String,
    /// Whether it can be left out.
    pub optional: bool,
}

impl Field {
    /// A field that is always there.
    pub fn new(name: &str, ty: Type, doc: &str) -> Self {
        Self {
            name: name.to_owned(),
            ty,
            doc: doc.to_owned(),
            optional: false,
        }
    }

    /// Lets it be left out.
    #[must_use]
    pub fn optional(mut self) -> Self {
        self.optional = true;
        self
    }
}

/// The type of a JSON value.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    /// Nothing, which is `null`.
    Null,
    /// `true` or `false`.
    Boolean,
    /// A whole number.
    Integer,
    /// A whole number that is not negative.
    Unsigned,
    /// Any number.
    Number,
    /// Text.
    String,
    /// A [`Blob`](crate::Blob). As an argument it can also be text.
    Bytes,
    /// Text, or bytes in the languages where one function can take both. Bytes go to the operation
    /// whose name is this one's with `Bytes` added.
    TextOrBytes,
    /// A stream of bytes to read.
    Reader,
    /// A stream of bytes to write.
    Writer,
    /// Any JSON value.
    Any,
    /// A value or `null`.
    Nullable(Box<Type>),
    /// An array.
    List(Box<Type>),
    /// An object with any keys.
    Map(Box<Type>),
    /// An object with known keys, made by [`Type::record`].
    #[non_exhaustive]
    Record {
        /// The name of the generated type.
        name: String,
        /// What it is.
        doc: String,
        /// Its fields.
        fields: Vec<Field>,
    },
    /// One of a few strings, made by [`Type::choice`].
    #[non_exhaustive]
    Choice {
        /// The name of the generated type.
        name: String,
        /// What it is.
        doc: String,
        /// The strings.
        values: Vec<String>,
    },
}

impl Type {
    /// An object with known keys. Within one host, a name stands for one type.
    pub fn record(name: &str, doc: &str, fields: impl IntoIterator<Item = Field>) -> Self {
        Self::Record {
            name: name.to_owned(),
            doc: doc.to_owned(),
            fields: fields.into_iter().collect(),
        }
    }

    /// One of a few strings. Within one host, a name stands for one type.
    pub fn choice(name: &str, doc: &str, values: &[&str]) -> Self {
        Self::Choice {
            name: name.to_owned(),
            doc: doc.to_owned(),
            values: values.iter().map(|&value| value.to_owned()).collect(),
        }
    }

    /// This type or `null`.
    #[must_use]
    pub fn or_null(self) -> Self {
        match self {
            Self::Null | Self::Any | Self::Nullable(_) => self,
            _ => Self::Nullable(Box::new(self)),
        }
    }

    /// An array of this type.
    #[must_use]
    pub fn list(self) -> Self {
        Self::List(Box::new(self))
    }

    /// An object whose values are of this type.
    #[must_use]
    pub fn map(self) -> Self {
        Self::Map(Box::new(self))
    }

    /// Whether `value` is of this type, with no field that the type leaves out. A test can hold an
    /// operation to its signature with this.
    pub fn matches(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Any, _)
            | (Self::Null | Self::Nullable(_), Value::Null)
            | (Self::Boolean, Value::Bool(_))
            | (Self::Number, Value::Number(_))
            | (Self::String | Self::Bytes | Self::TextOrBytes, Value::String(_)) => true,
            (Self::Bytes | Self::TextOrBytes, _) => value["$bytes"].is_u64(),
            (Self::Reader, _) => value["$reader"].is_u64(),
            (Self::Writer, _) => value["$writer"].is_u64(),
            (Self::Integer, _) => value.is_i64(),
            (Self::Unsigned, _) => value.is_u64(),
            (Self::Nullable(ty), _) => ty.matches(value),
            (Self::List(ty), Value::Array(items)) => items.iter().all(|item| ty.matches(item)),
            (Self::Map(ty), Value::Object(items)) => items.values().all(|item| ty.matches(item)),
            (Self::Choice { values, .. }, Value::String(text)) => values.contains(text),
            (Self::Record { fields, .. }, Value::Object(items)) => {
                let is_known = |key: &String| fields.iter().any(|field| field.name == *key);
                let holds = |field: &Field| match items.get(&field.name) {
                    Some(item) => field.ty.matches(item),
                    None => field.optional,
                };
                items.keys().all(is_known) && fields.iter().all(holds)
            }
            _ => false,
        }
    }
}

/// What a host knows of one of its operations.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Description {
    /// `member.method`.
    pub name: &'static str,
    /// The capabilities that can allow it.
    pub capabilities: Vec<&'static str>,
    /// The one hook during which it exists.
    pub hook: Option<&'static str>,
    /// What it takes and returns, if it says.
    pub signature: Option<Signature>,
}

impl Gate {
    /// Every operation, in order of name.
    pub fn describe(&self) -> Vec<Description> {
        let described = self.operations().map(|(name, registered)| Description {
            name,
            capabilities: registered.capabilities.iter().map(Spec::name).collect(),
            hook: registered.hook,
            signature: registered.operation.describe(),
        });
        described.collect()
    }
}
