//! The `menshen` global, and what a script has registered with it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rquickjs::function::Opt;
use rquickjs::{Exception, Result, Type};

use crate::{Ctx, Function, Object, Value, convert};

/// A tool or a command.
#[derive(Clone)]
pub(crate) struct Definition {
    /// The object that the script passed, which is `this` in `run`.
    pub(crate) this: Object,
    pub(crate) run: Function,
}

#[derive(Default)]
pub(crate) struct Table {
    by_name: BTreeMap<String, Definition>,
    /// The JSON that describes each, in the script's order.
    listings: Vec<String>,
}

impl Table {
    pub(crate) fn get(&self, name: &str) -> Option<Definition> {
        self.by_name.get(name).cloned()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    pub(crate) fn to_json(&self) -> String {
        format!("[{}]", self.listings.join(","))
    }
}

#[derive(Default)]
pub(crate) struct Registry {
    pub(crate) tools: Table,
    pub(crate) commands: Table,
    pub(crate) events: BTreeMap<String, Vec<Function>>,
    /// The host reads the lists once, so anything registered later would never be called.
    pub(crate) closed: bool,
    /// The prototype of what `menshen.result` returns.
    rich: Option<Object>,
}

impl Registry {
    pub(crate) fn is_rich(&self, result: &Value) -> bool {
        let object = result
            .as_object()
            .filter(|_| self.rich.is_some() && !result.is_proxy());
        object.is_some_and(|it| it.get_prototype() == self.rich)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Tool,
    Command,
}

impl Kind {
    fn method(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Command => "command",
        }
    }

    fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Tool => &[
                "name",
                "description",
                "parameters",
                "title",
                "annotations",
                "outputSchema",
                "run",
            ],
            Self::Command => &["name", "description", "run"],
        }
    }
}

/// The object with `tool`, `command`, `on` and `result`.
pub(crate) fn interface(ctx: &Ctx, registry: &Rc<RefCell<Registry>>) -> Result<Object> {
    let menshen = Object::new(ctx.clone())?;
    for kind in [Kind::Tool, Kind::Command] {
        let registry = registry.clone();
        let method = move |ctx: Ctx, given: Opt<Value>| define(&ctx, &registry, kind, given.0);
        menshen.set(kind.method(), Function::new(ctx.clone(), method)?)?;
    }
    let own = registry.clone();
    let result = move |ctx: Ctx, given: Opt<Value>| rich_result(&ctx, &own, given.0);
    menshen.set("result", Function::new(ctx.clone(), result)?)?;
    let registry = registry.clone();
    let on = move |ctx: Ctx, event: Opt<Value>, handler: Opt<Value>| {
        let event = event.0.and_then(Value::into_string);
        let (Some(event), Some(handler)) = (event, handler.0.and_then(Value::into_function)) else {
            return Err(misuse(
                &ctx,
                "on",
                "it takes an event's name and a function",
            ));
        };
        require_open(&ctx, &registry, "on")?;
        let event = convert::text(&event)?;
        registry
            .borrow_mut()
            .events
            .entry(event)
            .or_default()
            .push(handler);
        Ok(())
    };
    menshen.set("on", Function::new(ctx.clone(), on)?)?;
    Ok(menshen)
}

fn rich_result(ctx: &Ctx, registry: &RefCell<Registry>, given: Option<Value>) -> Result<Object> {
    const KEYS: [&str; 3] = ["content", "structuredContent", "isError"];
    let wrong = || {
        misuse(
            ctx,
            "result",
            &format!("it takes one object: {{ {} }}", KEYS.join(", ")),
        )
    };
    let result = Object::new(ctx.clone())?;
    for field in given
        .and_then(Value::into_object)
        .ok_or_else(wrong)?
        .props::<String, Value>()
    {
        match field? {
            (key, value) if KEYS.contains(&&*key) => result.set(key, value)?,
            _ => return Err(wrong()),
        }
    }
    let fresh = Object::new(ctx.clone())?;
    let prototype = registry.borrow_mut().rich.get_or_insert(fresh).clone();
    result.set_prototype(Some(&prototype))?;
    Ok(result)
}

fn define(ctx: &Ctx, registry: &RefCell<Registry>, kind: Kind, given: Option<Value>) -> Result<()> {
    let wrong = |problem: &str| misuse(ctx, kind.method(), problem);
    require_open(ctx, registry, kind.method())?;
    let keys = || kind.keys().join(", ");
    let this = given.and_then(Value::into_object);
    let this = this.ok_or_else(|| wrong(&format!("it takes one object: {{ {} }}", keys())))?;
    for key in this.keys::<String>() {
        let key = key?;
        if !kind.keys().contains(&key.as_str()) {
            return Err(wrong(&format!(
                "unknown key `{key}`; the keys are {}",
                keys()
            )));
        }
    }

    let field = |key: &str, default: &str| match this.get::<_, Value>(key)? {
        value if value.is_undefined() => ctx.json_parse(default),
        value => Ok(value),
    };
    let (name, description) = (field("name", "null")?, field("description", r#""""#)?);
    let key = convert::text(
        name.as_string()
            .ok_or_else(|| wrong("`name` must be a string"))?,
    )?;
    if !description.is_string() {
        return Err(wrong("`description` must be a string"));
    }
    let run = field("run", "null")?.into_function();
    let run = run.ok_or_else(|| wrong("`run` must be a function"))?;
    let mut listing = vec![("name", name), ("description", description)];
    if kind == Kind::Tool {
        let parameters = field("parameters", r#"{"type":"object","properties":{}}"#)?;
        if parameters.type_of() != Type::Object {
            return Err(wrong(
                "`parameters` must be a JSON Schema, which is an object",
            ));
        }
        listing.push(("parameters", parameters));
        for (key, kind) in [
            ("title", Type::String),
            ("annotations", Type::Object),
            ("outputSchema", Type::Object),
        ] {
            match this.get::<_, Value>(key)? {
                value if value.is_undefined() => {}
                value if value.type_of() == kind => listing.push((key, value)),
                _ => return Err(wrong(&format!("`{key}` must be of type {kind}"))),
            }
        }
    }
    let listing = convert::json_object(ctx, &listing)?;

    let mut registry = registry.borrow_mut();
    let table = match kind {
        Kind::Tool => &mut registry.tools,
        Kind::Command => &mut registry.commands,
    };
    if table.by_name.contains_key(&key) {
        // Making an error can run the script's code, which may come back here.
        drop(registry);
        return Err(wrong(&format!("`{key}` is defined twice")));
    }
    table.by_name.insert(key, Definition { this, run });
    table.listings.push(listing);
    Ok(())
}

fn require_open(ctx: &Ctx, registry: &RefCell<Registry>, method: &str) -> Result<()> {
    let closed = registry.borrow().closed;
    if closed {
        return Err(misuse(
            ctx,
            method,
            "it can only be called while the script loads",
        ));
    }
    Ok(())
}

fn misuse(ctx: &Ctx, method: &str, problem: &str) -> rquickjs::Error {
    Exception::throw_type(ctx, &format!("menshen.{method}: {problem}"))
}
