//! What crosses between a plugin and its host: JSON, with bytes beside it.

use std::cell::RefCell;
use std::ops::Deref;

use serde::de::{Error, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const BYTES_KEY: &str = "$bytes";

/// The arguments of a request, or its result. In the JSON, `{"$bytes": 0}` stands for the first of
/// the blobs.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// The JSON.
    pub json: String,
    /// The bytes that it refers to.
    pub blobs: Vec<Vec<u8>>,
}

impl Message {
    /// A message of this JSON and these blobs.
    pub fn new(json: String, blobs: Vec<Vec<u8>>) -> Self {
        Self { json, blobs }
    }

    /// Parses the JSON, and moves each blob into the [`Blob`] that refers to it.
    pub fn parse<T: serde::de::DeserializeOwned>(mut self) -> Result<T, menshen_policy::Failure> {
        with_blobs(&mut self.blobs, || menshen_policy::json::parse(&self.json))
    }

    /// About what it takes in memory once it is parsed.
    pub(crate) fn weight(&self) -> u64 {
        const VALUE_BYTES: usize = 64;
        let values = memchr::memchr_iter(b',', self.json.as_bytes()).count();
        let blobs: usize = self.blobs.iter().map(|it| it.len() + VALUE_BYTES).sum();
        (self.json.len() + values * VALUE_BYTES + blobs) as u64
    }
}

/// Bytes in an operation's arguments or reply. They cross beside the JSON, and not in it.
///
/// As an argument it also takes a string, as UTF-8.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Blob(pub Vec<u8>);

impl Deref for Blob {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

thread_local! {
    /// Serde has no other way to hand a type its context.
    static BLOBS: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// Lets each [`Blob`] that `convert` reads take from `blobs`, and each that it writes add to them.
pub(crate) fn with_blobs<T>(blobs: &mut Vec<Vec<u8>>, convert: impl FnOnce() -> T) -> T {
    let outer = BLOBS.replace(std::mem::take(blobs));
    let converted = convert();
    *blobs = BLOBS.replace(outer);
    converted
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let index = BLOBS.with_borrow_mut(|blobs| {
            blobs.push(self.0.clone());
            blobs.len() - 1
        });
        let mut reference = out.serialize_map(Some(1))?;
        reference.serialize_entry(BYTES_KEY, &index)?;
        reference.end()
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(BlobVisitor)
    }
}

struct BlobVisitor;

impl<'de> Visitor<'de> for BlobVisitor {
    type Value = Blob;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("bytes or a string")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Blob, E> {
        Ok(Blob(text.into()))
    }

    fn visit_string<E: Error>(self, text: String) -> Result<Blob, E> {
        Ok(Blob(text.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Blob, A::Error> {
        let entry = map.next_entry::<String, serde_json::Value>()?;
        let index = entry.and_then(|(key, index)| index.as_u64().filter(|_| key == BYTES_KEY));
        // Taken and not copied, so that many references to one blob cost nothing.
        let take = |blobs: &mut Vec<Vec<u8>>| {
            let blob = blobs.get_mut(usize::try_from(index?).ok()?)?;
            Some(Blob(std::mem::take(blob)))
        };
        (BLOBS.with_borrow_mut(take)).ok_or_else(|| Error::custom("expected bytes or a string"))
    }
}
