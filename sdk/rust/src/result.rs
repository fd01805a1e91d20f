//! A tool's result that is more than text.

use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::{Bytes, start};

/// Return this from a tool to give images, files or structured data, as MCP has them.
///
/// ```no_run
/// use menshen_sdk::{Result, ToolResult, fs, tool};
///
/// /// Show the logo.
/// #[tool]
/// fn logo() -> Result<ToolResult> {
///     Ok(ToolResult::new().image(fs::read_bytes("logo.png")?, "image/png"))
/// }
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct ToolResult(Parts);

#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Parts {
    content: Vec<Content>,
    structured_content: Option<Value>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(
    tag = "type",
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
enum Content {
    Text { text: String },
    Image { data: Bytes, mime_type: String },
    Audio { data: Bytes, mime_type: String },
    ResourceLink { uri: String, name: String },
    Resource { resource: Resource },
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Resource {
    uri: String,
    mime_type: String,
    blob: Bytes,
}

impl ToolResult {
    /// A result with nothing in it yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds text.
    pub fn text(self, text: impl Into<String>) -> Self {
        self.with(Content::Text { text: text.into() })
    }

    /// Adds a picture.
    pub fn image(self, data: impl Into<Vec<u8>>, mime_type: &str) -> Self {
        self.with(Content::Image {
            data: Bytes::from(data),
            mime_type: mime_type.into(),
        })
    }

    /// Adds a sound.
    pub fn audio(self, data: impl Into<Vec<u8>>, mime_type: &str) -> Self {
        self.with(Content::Audio {
            data: Bytes::from(data),
            mime_type: mime_type.into(),
        })
    }

    /// Adds where something is, without its contents.
    pub fn link(self, uri: &str, name: &str) -> Self {
        self.with(Content::ResourceLink {
            uri: uri.into(),
            name: name.into(),
        })
    }

    /// Adds a file with its contents.
    pub fn file(self, uri: &str, data: impl Into<Vec<u8>>, mime_type: &str) -> Self {
        let resource = Resource {
            uri: uri.into(),
            mime_type: mime_type.into(),
            blob: Bytes::from(data),
        };
        self.with(Content::Resource { resource })
    }

    /// Sets the result as data, which must be an object.
    pub fn structured(mut self, object: Value) -> Self {
        self.0.structured_content = Some(object);
        self
    }

    fn with(mut self, content: Content) -> Self {
        self.0.content.push(content);
        self
    }
}

/// A tool's result is whatever it serializes to, and bytes cannot travel that way. So this hands
/// the parts to the host, and stands for no text.
impl Serialize for ToolResult {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let handed = start::<()>("result.set", [&self.0]).and_then(|it| it.wait());
        handed.map_err(S::Error::custom)?;
        out.serialize_unit()
    }
}
