//! Linker settings that belong to the bundler wherever it is built from.

fn main() {
    // The parser recurses, and minified libraries nest deeply.
    println!("cargo::rustc-link-arg=-zstack-size=4194304");
    println!("cargo::rerun-if-changed=build.rs");
}
