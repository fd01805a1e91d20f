//! Linker settings that belong to the engine wherever it is built from.

fn main() {
    // rquickjs's own `getentropy` derives its bytes from the clock. See `system.rs`.
    println!("cargo::rustc-link-arg=--wrap=getentropy");
    // It knows no time zone either.
    println!("cargo::rustc-link-arg=--wrap=localtime_r");
    // See `regex.rs`.
    println!("cargo::rustc-link-arg=--wrap=lre_compile");
    // `STACK_BYTES` of `limits.rs`, and 256 KiB for the engine's work between two checks of it.
    println!("cargo::rustc-link-arg=-zstack-size={}", (928 + 256) * 1024);
    println!("cargo::rerun-if-changed=build.rs");
}
