//! Bytes that cross to the host beside the JSON, and not in it.

use std::cell::RefCell;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Bytes in the arguments or the result of [`start`](crate::start).
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Bytes(Vec<u8>);

impl Bytes {
    /// The bytes themselves.
    pub fn into_vec(self) -> Vec<u8> {
        self.0
    }
}

impl<T: Into<Vec<u8>>> From<T> for Bytes {
    fn from(bytes: T) -> Self {
        Self(bytes.into())
    }
}

#[derive(Serialize, Deserialize)]
struct Reference {
    #[serde(rename = "$bytes")]
    index: usize,
}

thread_local! {
    /// Serde has no other way to hand a type its context.
    static BLOBS: RefCell<Option<Vec<Vec<u8>>>> = const { RefCell::new(None) };
}

/// Lets each `Bytes` that `convert` reads take from `blobs`, and each that it writes add to them.
pub(crate) fn with_blobs<T>(blobs: &mut Vec<Vec<u8>>, convert: impl FnOnce() -> T) -> T {
    let outer = BLOBS.replace(Some(std::mem::take(blobs)));
    let converted = convert();
    *blobs = BLOBS.replace(outer).unwrap_or_default();
    converted
}

const ELSEWHERE: &str = "bytes cross only through `start`, or in a `ToolResult`";

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let add = |blobs: &mut Vec<_>| {
            blobs.push(self.0.clone());
            blobs.len() - 1
        };
        let index = BLOBS.with_borrow_mut(|blobs| blobs.as_mut().map(add));
        let index = index.ok_or_else(|| serde::ser::Error::custom(ELSEWHERE))?;
        Reference { index }.serialize(out)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let Reference { index } = Reference::deserialize(from)?;
        let bytes =
            BLOBS.with_borrow_mut(|blobs| Some(std::mem::take(blobs.as_mut()?.get_mut(index)?)));
        bytes
            .map(Self)
            .ok_or_else(|| serde::de::Error::custom(ELSEWHERE))
    }
}
