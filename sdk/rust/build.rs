//! Tells `menshen-sdk-files` where this crate's source is.

fn main() -> Result<(), std::env::VarError> {
    let dir = std::env::var("CARGO_MANIFEST_DIR")?;
    println!("cargo::metadata=dir={dir}");
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
