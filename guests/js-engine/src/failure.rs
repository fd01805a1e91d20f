//! Says what went wrong, and on which line of the script.

use std::fmt;

use rquickjs::{Coerced, qjs};

use crate::event_loop::Unsettled;
use crate::{Ctx, Function, Object, Value, convert, modules};

/// How QuickJS words the error of a script that was written for CommonJS.
const NO_REQUIRE: &str = "require is not defined";
const BUNDLE_HINT: &str = "use `import`, or bundle what it requires, with esbuild for example";

pub(crate) struct Report {
    /// `main.js:3:12`, or as much of it as is known.
    pub(crate) place: String,
    summary: String,
    callers: Vec<String>,
}

impl Report {
    /// `handler` is the function that the host called. It stands in where no line is to blame.
    pub(crate) fn new(ctx: &Ctx, file: &str, why: &Unsettled, handler: Option<&Function>) -> Self {
        // Taken first, as describing a value may run code that throws in its turn.
        let last_backtrace = take_backtrace(ctx);
        let stack_of = |thrown: &Value| {
            thrown
                .as_object()
                .and_then(|error| field(error, "stack"))
                .or(last_backtrace)
        };
        let (summary, stack) = match why {
            Unsettled::Threw(thrown) => (summarize(thrown), stack_of(thrown)),
            Unsettled::Unhandled(reason) => (
                format!("unhandled rejection: {}", summarize(reason)),
                stack_of(reason),
            ),
            Unsettled::Stuck => (
                "it waits for a promise that can never settle".to_owned(),
                None,
            ),
        };

        let stack = stack.unwrap_or_default();
        let mut frames: Vec<_> = stack
            .lines()
            .filter_map(|frame| Some((modules::place_in(frame)?, frame)))
            .collect();
        frames.dedup_by(|one, other| one.0 == other.0);
        let place = match (frames.first(), handler.and_then(place_of)) {
            (Some((place, _)), _) => place.clone(),
            (None, Some(place)) => place,
            (None, None) => file.to_owned(),
        };
        let callers = frames
            .iter()
            .skip(1)
            .map(|(place, frame)| match frame.split_once(" (") {
                Some((function, _)) => format!("{function} ({place})"),
                None => format!("    at {place}"),
            })
            .collect();
        ctx.catch();
        Self {
            place,
            summary,
            callers,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.summary)?;
        self.callers
            .iter()
            .try_for_each(|frame| write!(f, "\n{frame}"))
    }
}

/// Where the last exception was thrown, which is all there is for `throw "text"`. Forgets it.
pub(crate) fn take_backtrace(ctx: &Ctx) -> Option<String> {
    const ERROR_BACK_TRACE: i32 = 2;
    let mut backtrace = qjs::JS_UNDEFINED;
    // SAFETY: this command takes a context and a place for a value, which the caller then owns.
    let backtrace = unsafe {
        qjs::js_std_cmd(ERROR_BACK_TRACE, ctx.as_raw().as_ptr(), &raw mut backtrace);
        Value::from_raw(ctx.clone(), backtrace)
    };
    convert::text(backtrace.as_string()?).ok()
}

fn summarize(thrown: &Value) -> String {
    let error = thrown
        .as_object()
        .and_then(|error| Some((error, field(error, "message")?)));
    let Some((error, message)) = error else {
        let shown = convert::content(thrown.clone())
            .ok()
            .filter(|text| !text.is_empty());
        let shown = shown.or_else(|| thrown.get::<Coerced<String>>().ok().map(|text| text.0));
        return format!("threw {}", shown.as_deref().unwrap_or(thrown.type_name()));
    };
    let label = field(error, "kind").or_else(|| field(error, "name"));
    let label = label.as_deref().unwrap_or("Error");
    let needs_bundling = message.starts_with(NO_REQUIRE);
    match field(error, "hint")
        .as_deref()
        .or(needs_bundling.then_some(BUNDLE_HINT))
    {
        Some(hint) => format!("{label}: {message} ({hint})"),
        None => format!("{label}: {message}"),
    }
}

fn field(object: &Object, key: &str) -> Option<String> {
    convert::text(&object.get(key).ok()?).ok()
}

fn place_of(function: &Function) -> Option<String> {
    let file = field(function, "fileName")?;
    let line = modules::original_line(&file, function.get("lineNumber").ok()?)?;
    Some(format!("{file}:{line}"))
}
