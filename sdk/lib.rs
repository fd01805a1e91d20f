//! The source of Menshen's plugin SDKs, which `menshen new` copies into a new plugin.

use include_dir::{Dir, include_dir};

/// Folders of files, each with the path that it has in a plugin's folder.
pub type Sdk = &'static [(&'static str, Dir<'static>)];

/// The Rust SDK, without its manifests.
pub static RUST: Sdk = &[
    ("sdk/src", include_dir!("$SDK_DIR/src")),
    ("sdk/wit", include_dir!("$SDK_DIR/wit")),
    ("sdk/macros/src", include_dir!("$MACROS_DIR/src")),
];

/// The types for JavaScript and TypeScript.
pub static JS: Sdk = &[("", include_dir!("$CARGO_MANIFEST_DIR/js/plugin"))];

/// The Python SDK.
pub static PYTHON: Sdk = &[
    (
        "menshen",
        include_dir!("$CARGO_MANIFEST_DIR/python/menshen"),
    ),
    ("wit", include_dir!("$CARGO_MANIFEST_DIR/python/wit")),
];
