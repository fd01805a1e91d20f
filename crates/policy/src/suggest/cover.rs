//! Merges many needs into few grants.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use crate::capability::Capability;
use crate::value::{Value, Values};

pub(super) const MAX_LINES: usize = 500;
/// More paths than this in one folder become a grant of the folder, to keep the list readable.
const MAX_PATHS_IN_A_FOLDER: usize = 20;

/// A grant, with the requests that it stands for.
#[derive(Debug)]
pub(super) struct Line {
    pub(super) capability: Capability,
    requests: u64,
    refused: u64,
    /// It allows a whole folder where only some of its files were asked for.
    widened: bool,
}

impl Line {
    pub(super) fn new(capability: Capability, requests: u64, refused: u64) -> Self {
        Self {
            capability,
            requests,
            refused,
            widened: false,
        }
    }

    pub(super) fn remark(&self) -> String {
        let mut remark = match self.requests {
            1 => "1 request".to_owned(),
            requests => format!("{requests} requests"),
        };
        if self.refused > 0 {
            remark.push_str(&format!(", {} refused", self.refused));
        }
        if self.widened {
            remark.push_str(&format!(
                ", widened to the folder from over {MAX_PATHS_IN_A_FOLDER} paths"
            ));
        }
        remark
    }

    fn absorb(&mut self, other: &Self) {
        self.requests = self.requests.saturating_add(other.requests);
        self.refused = self.refused.saturating_add(other.refused);
        self.widened |= other.widened;
    }
}

/// The lines that cover `asked`, in order of spelling, and how many more there was no room for.
/// The last of `quotas` with a line's name gives its size, which no request reveals.
pub(super) fn narrowest(mut asked: Vec<Line>, quotas: &[Capability]) -> (Vec<Line>, usize) {
    for line in asked.iter_mut().filter(|line| has_quota(&line.capability)) {
        let name = line.capability.name();
        if let Some(known) = quotas.iter().rfind(|known| known.name() == name) {
            line.capability = rewritten(&line.capability, |parameter, value| match value {
                Value::Kilobytes(_) => known.values.get(parameter).cloned(),
                _ => None,
            });
        }
    }
    let mut lines = with_folders(with_joined_methods(asked));
    lines.sort_by_cached_key(|line| (Reverse(line.requests), line.capability.to_string()));
    let omitted = lines.len().saturating_sub(MAX_LINES);
    lines.truncate(MAX_LINES);
    let mut lines = without_covered(lines);
    lines.sort_by_cached_key(|line| line.capability.to_string());
    (lines, omitted)
}

pub(super) fn has_quota(capability: &Capability) -> bool {
    let mut values = capability.values.0.iter();
    values.any(|(_, value)| matches!(value, Value::Kilobytes(_)))
}

/// The capability with each value for which `change` has another.
fn rewritten(
    capability: &Capability,
    change: impl Fn(&str, &Value) -> Option<Value>,
) -> Capability {
    let values = capability.values.0.iter().map(|(parameter, value)| {
        (
            *parameter,
            change(parameter, value).unwrap_or_else(|| value.clone()),
        )
    });
    capability.with_values(Values(values.collect()))
}

/// One line for all that differ in their HTTP methods alone, or not at all.
fn with_joined_methods(lines: Vec<Line>) -> Vec<Line> {
    let mut joined = HashMap::<Capability, Line>::new();
    for line in lines {
        let key = rewritten(&line.capability, |_, value| {
            matches!(value, Value::Methods(_)).then(|| Value::Methods(BTreeSet::new()))
        });
        let Some(earlier) = joined.get_mut(&key) else {
            joined.insert(key, line);
            continue;
        };
        earlier.absorb(&line);
        earlier.capability = rewritten(&earlier.capability, |parameter, value| {
            match (value, line.capability.values.get(parameter)?) {
                (Value::Methods(these), Value::Methods(those)) => {
                    Some(Value::Methods(these | those))
                }
                _ => None,
            }
        });
    }
    joined.into_values().collect()
}

/// One line for each crowded folder. The workspace itself is never granted this way.
fn with_folders(lines: Vec<Line>) -> Vec<Line> {
    let mut by_folder = HashMap::<Capability, Vec<Line>>::new();
    for line in lines {
        let folder = rewritten(&line.capability, |_, value| match value {
            Value::Path(path) => {
                let (folder, _) = path.rsplit_once('/').filter(|it| !it.0.is_empty())?;
                Some(Value::Path(folder.to_owned()))
            }
            _ => None,
        });
        by_folder.entry(folder).or_default().push(line);
    }
    let merge = |(folder, inside): (Capability, Vec<Line>)| {
        if inside.len() <= MAX_PATHS_IN_A_FOLDER {
            return inside;
        }
        let mut whole = Line::new(folder, 0, 0);
        whole.widened = true;
        inside.iter().for_each(|line| whole.absorb(line));
        vec![whole]
    };
    by_folder.into_iter().flat_map(merge).collect()
}

fn without_covered(lines: Vec<Line>) -> Vec<Line> {
    let mut widest = Vec::<Line>::new();
    for mut line in lines {
        if let Some(wider) = widest
            .iter_mut()
            .find(|kept| kept.capability.covers(&line.capability))
        {
            wider.absorb(&line);
            continue;
        }
        let capability = line.capability.clone();
        for narrower in widest.extract_if(.., |kept| capability.covers(&kept.capability)) {
            line.absorb(&narrower);
        }
        widest.push(line);
    }
    widest
}
