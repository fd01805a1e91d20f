//! The app's capabilities, as `_capability.py` declares them.
//!
//! What a request needs follows from the declaration, so no Python runs until the gate has allowed it.

use std::collections::{BTreeMap, BTreeSet};

use menshen::{Caller, Failure, Need, Operation, Param, Permit, Request, Risk, Spec};
use parking_lot::Mutex;
use serde::{Deserialize, Deserializer};

use crate::data::Data;
use crate::inbox;
use crate::shape::Shape;

#[derive(Deserialize)]
pub(crate) struct Capability {
    name: Lasting,
    risk: Risk,
    summary: Lasting,
    flags: BTreeMap<Lasting, Risk>,
    narrowed_by: BTreeMap<Lasting, Narrowing>,
    operations: Vec<Function>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Narrowing {
    Text,
    Path,
}

#[derive(Deserialize)]
struct Function {
    name: Lasting,
    parameters: Vec<Parameter>,
    flag: Option<Lasting>,
    about: Vec<Piece>,
    asking: Option<Vec<Piece>>,
}

#[derive(Deserialize)]
struct Parameter {
    name: Lasting,
    shape: Shape,
    /// The type hint, as Python writes it.
    hint: String,
    /// In a list, since `None` is a default too.
    default: Option<[Data; 1]>,
    /// Whether a grant can name its value.
    narrows: bool,
}

/// A part of a template such as `delete {title}`.
#[derive(Deserialize)]
#[serde(untagged)]
enum Piece {
    Argument(usize),
    Text(String),
}

/// A catalog's texts are never freed. Each is kept once, however many hosts the app makes.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Lasting(&'static str);

impl<'de> Deserialize<'de> for Lasting {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        static KEPT: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        let text = String::deserialize(from)?;
        let mut kept = KEPT.lock();
        let lasting = kept.get(&*text).copied().unwrap_or_else(|| text.leak());
        kept.insert(lasting);
        Ok(Self(lasting))
    }
}

impl Capability {
    pub(crate) fn name(&self) -> &'static str {
        self.name.0
    }

    pub(crate) fn into_operations(self) -> impl Iterator<Item = impl Operation> {
        let narrowings = self.narrowed_by.iter().map(|(name, kind)| match kind {
            Narrowing::Text => Param::text(name.0),
            Narrowing::Path => Param::path(name.0),
        });
        let flags = (self.flags.iter()).map(|(name, risk)| Param::flag(name.0).raises(*risk));
        let spec = Spec::new(self.name.0, self.risk, self.summary.0);
        let spec = narrowings.chain(flags).fold(spec, Spec::param);
        self.operations.into_iter().map(move |function| Decorated {
            spec: spec.clone(),
            function,
        })
    }
}

impl Function {
    /// Checks the arguments, and fills in those that were left out.
    fn complete(&self, mut args: Vec<Data>) -> Result<Vec<Data>, String> {
        let (wanted, given) = (self.parameters.len(), args.len());
        if given > wanted {
            return Err(format!("it takes {wanted}, and {given} were given"));
        }
        args.resize(wanted, Data::Null);
        for (index, (parameter, argument)) in self.parameters.iter().zip(&mut args).enumerate() {
            let Parameter { name, hint, .. } = parameter;
            let fits = parameter.shape.admits(argument);
            match (&parameter.default, &*argument) {
                // A script's `undefined` arrives as null.
                (Some([default]), Data::Null) if index >= given || !fits => {
                    argument.clone_from(default);
                }
                _ if fits => {}
                _ if index >= given => return Err(format!("`{}` is missing", name.0)),
                _ => return Err(format!("`{}` must be {hint}", name.0)),
            }
        }
        Ok(args)
    }
}

fn fill(template: &[Piece], args: &[Data]) -> String {
    let mut filled = String::new();
    for piece in template {
        match piece {
            Piece::Text(text) => filled += text,
            Piece::Argument(index) => match args.get(*index) {
                Some(Data::Text(text)) => filled += text,
                other => filled.extend(other.and_then(|it| it.to_json().ok())),
            },
        }
    }
    filled
}

struct Decorated {
    spec: Spec,
    function: Function,
}

impl Operation for Decorated {
    type Args = Vec<Data>;
    type Target = Vec<Data>;
    type Reply = Data;

    fn name(&self) -> &'static str {
        self.function.name.0
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![self.spec.clone()]
    }

    fn request(&self, args: Vec<Data>, _: &Caller) -> Result<Request<Vec<Data>>, Failure> {
        let function = &self.function;
        let args = (function.complete(args))
            .map_err(|why| Failure::invalid(format!("bad arguments for {}: {why}", self.name())))?;
        let mut need = Need::new(self.spec.name());
        for (parameter, argument) in function.parameters.iter().zip(&args) {
            if let (true, Data::Text(value)) = (parameter.narrows, argument) {
                need = need.with(parameter.name.0, value);
            }
        }
        let need = (function.flag.iter()).fold(need, |need, flag| need.flag(flag.0));
        let about = fill(&function.about, &args);
        let asking = function.asking.as_ref().map(|it| fill(it, &args));
        let request = Request::new(need, args).about(about);
        Ok(match asking {
            // Or a lasting answer about one target would cover them all.
            Some(asking) if function.about.is_empty() => request.covering(&asking).asking(asking),
            Some(asking) => request.asking(asking),
            None => request,
        })
    }

    async fn run(&self, permit: Permit<'_, Vec<Data>>) -> Result<Data, Failure> {
        let (permit, args) = permit.into_parts();
        inbox::Address::current()
            .send(permit.caller().name(), self.name(), args)
            .await
    }
}
