//! One plugin's additions, built up one append at a time.

use std::fmt;

use super::game::{GameOption, JOIN_A_SERVER};
use super::value::check_inert;
use super::{Argument, Dropped, Extras, List, Rule, identity, jvm, key_of, option_in, split};

const MAX_APPENDS: usize = 512;
const MAX_BYTES: usize = 1024;
/// Keeps the additions well inside the shortest command line of any system, Windows' 32,767.
const MAX_TOTAL_BYTES: usize = 8192;
const SHOWN_CHARS: usize = 200;

/// The arguments that one plugin has asked for.
#[derive(Debug)]
pub struct Arguments {
    plugin: String,
    extras: Extras,
    kept: Vec<Argument>,
    dropped: Vec<Dropped>,
    appends: usize,
    /// A game option whose value should be the next append.
    waiting: Option<GameOption>,
    /// A refused option, as its list and its place in `dropped`, whose value may be the next append.
    refused: Option<(List, usize)>,
}

/// What became of one append.
#[derive(Debug)]
#[non_exhaustive]
pub enum Appended {
    /// It was kept, or it is an allowed option that waits for its value.
    Accepted,
    /// It was dropped.
    Refused(Rule),
    /// It joins a server, and is kept only if passed to [`Arguments::confirm`].
    NeedsConfirmation(Unconfirmed),
}

/// An argument that the player has yet to agree to.
#[derive(Debug)]
pub struct Unconfirmed(Argument);

impl fmt::Display for Unconfirmed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Arguments {
    /// An empty list for the plugin with this id.
    pub fn new(plugin: impl Into<String>, extras: Extras) -> Self {
        Self {
            plugin: plugin.into(),
            extras,
            kept: Vec::new(),
            dropped: Vec::new(),
            appends: 0,
            waiting: None,
            refused: None,
        }
    }

    /// Offers one argument. A game option and its value may come as one append or as two.
    pub fn append(&mut self, list: List, text: &str) -> Appended {
        self.appends += 1;
        if self.appends > MAX_APPENDS {
            let rule = Rule::not_allowed(format!(
                "this and all later appends are over the limit of {MAX_APPENDS}"
            ));
            return if self.appends == MAX_APPENDS + 1 {
                self.refuse(text, rule)
            } else {
                Appended::Refused(rule)
            };
        }
        let refused = self.refused.take().filter(|(earlier, _)| *earlier == list);
        if !text.trim_start().starts_with('-') {
            if let Some(dropped) = refused.and_then(|(_, index)| self.dropped.get_mut(index)) {
                dropped.text = shown(&format!("{} {}", dropped.text, shown(text)));
                return Appended::Refused(dropped.rule.clone());
            }
            if let Some(option) = self.waiting.take_if(|_| list == List::Game) {
                let written = format!("{} {}", option.key, shown(text));
                let parsed = check_text(text).and_then(|()| option.with(Some(text)));
                return self.settle(&written, parsed);
            }
        }
        if list == List::Game {
            self.stop_waiting();
        }
        let text = text.trim_matches(' ');
        match self.parse(list, text).transpose() {
            None => Appended::Accepted,
            Some(parsed) => {
                let may_take_a_value = text.starts_with('-') && split(text).1.is_none();
                self.refused =
                    (parsed.is_err() && may_take_a_value).then_some((list, self.dropped.len()));
                self.settle(text, parsed)
            }
        }
    }

    /// Keeps an argument that the player agreed to.
    pub fn confirm(&mut self, argument: Unconfirmed) -> Appended {
        self.keep(argument.0)
    }

    /// Drops an argument that the player did not agree to.
    pub fn decline(&mut self, argument: Unconfirmed, why: impl Into<String>) -> Appended {
        self.refuse(&argument.to_string(), Rule::NotConfirmed(why.into()))
    }

    /// Takes back what this plugin appended under `key`, and says whether there was anything.
    pub fn remove_key(&mut self, key: &str) -> bool {
        let key = key_of(key);
        let before = self.kept.len();
        self.kept.retain(|argument| argument.key() != key);
        self.waiting
            .take_if(|option| key_of(&option.key) == key)
            .is_some()
            || self.kept.len() < before
    }

    /// Drops everything that was kept, because the plugin's hook failed.
    pub fn abandon(&mut self) {
        for argument in std::mem::take(&mut self.kept) {
            self.refuse(&argument.to_string(), Rule::HookFailed);
        }
    }

    /// The option that appending `text` would name, or give a value to.
    pub(crate) fn option_for(&self, list: List, text: &str) -> String {
        let refused = self.refused.filter(|(earlier, _)| *earlier == list);
        let refused = refused.and_then(|(_, index)| Some(&self.dropped.get(index)?.text));
        let waiting = self.waiting.as_ref().filter(|_| list == List::Game);
        match refused.or(waiting.map(|option| &option.key)) {
            Some(option) if !text.trim_start().starts_with('-') => option_in(list, option),
            _ => option_in(list, text),
        }
    }

    /// Moves the list out, and leaves an empty one.
    pub(crate) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new("", Extras::default()))
    }

    pub(super) fn finish(mut self) -> (String, Vec<Argument>, Vec<Dropped>) {
        self.stop_waiting();
        (self.plugin, self.kept, self.dropped)
    }

    /// Runs both layers of the guard. `None` is an option that now waits for its value.
    fn parse(&mut self, list: List, text: &str) -> Result<Option<Argument>, Rule> {
        if let Some(key) = identity::read_as(list, text) {
            return Err(Rule::Identity(key));
        }
        check_text(text)?;
        if list == List::Jvm {
            let option = jvm::spell(text, &self.plugin, &self.extras)?;
            return Ok(Some(Argument {
                list,
                option,
                value: None,
            }));
        }
        let (key, value) = split(text);
        let option = GameOption::find(key, &self.extras)?;
        if option.value.is_some() && value.is_none() {
            self.waiting = Some(option);
            return Ok(None);
        }
        option.with(value.map(str::trim_start)).map(Some)
    }

    fn stop_waiting(&mut self) {
        if let Some(option) = self.waiting.take() {
            self.settle(&option.key.clone(), option.with(None));
        }
    }

    fn settle(&mut self, written: &str, parsed: Result<Argument, Rule>) -> Appended {
        match parsed {
            Ok(argument) if JOIN_A_SERVER.contains(&argument.option.as_str()) => {
                Appended::NeedsConfirmation(Unconfirmed(argument))
            }
            Ok(argument) => self.keep(argument),
            Err(rule) => self.refuse(written, rule),
        }
    }

    fn keep(&mut self, argument: Argument) -> Appended {
        let bytes: usize = self
            .kept
            .iter()
            .chain([&argument])
            .flat_map(Argument::words)
            .map(str::len)
            .sum();
        if bytes > MAX_TOTAL_BYTES {
            let rule =
                Rule::not_allowed(format!("a plugin may add {MAX_TOTAL_BYTES} bytes in all"));
            return self.refuse(&argument.to_string(), rule);
        }
        // The game throws on a repeated option. The JVM takes the last, and some are meant to repeat.
        if argument.list == List::Game {
            self.kept.retain(|kept| kept.option != argument.option);
        }
        self.kept.push(argument);
        Appended::Accepted
    }

    fn refuse(&mut self, text: &str, rule: Rule) -> Appended {
        self.dropped.push(Dropped {
            plugin: self.plugin.clone(),
            text: shown(text),
            rule: rule.clone(),
        });
        Appended::Refused(rule)
    }
}

fn check_text(text: &str) -> Result<(), Rule> {
    if text.len() > MAX_BYTES {
        return Err(Rule::not_allowed(format!(
            "it is longer than {MAX_BYTES} bytes"
        )));
    }
    check_inert(text)
}

fn shown(text: &str) -> String {
    match text.char_indices().nth(SHOWN_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
