//! Finds the Rust SDK's source. A published crate holds no other crate's files, so each of those
//! two crates says where cargo put it.

use std::env::{self, VarError};

fn main() -> Result<(), VarError> {
    let sdk = env::var("DEP_MENSHEN_SDK_DIR")?;
    let macros = env::var("DEP_MENSHEN_SDK_MACROS_DIR")?;
    println!("cargo::rustc-env=SDK_DIR={sdk}");
    println!("cargo::rustc-env=MACROS_DIR={macros}");
    // `include_dir!` notices a file that changes, but not one that is added.
    for folder in ["js", "python", &sdk, &macros] {
        println!("cargo::rerun-if-changed={folder}");
    }
    Ok(())
}
