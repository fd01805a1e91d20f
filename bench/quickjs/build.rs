//! Gives this QuickJS the engine's treatment of anchored regexes, so that both do the same work.

fn main() {
    println!("cargo::rustc-link-arg=-Wl,--wrap=lre_compile");
    println!("cargo::rerun-if-changed=build.rs");
}
