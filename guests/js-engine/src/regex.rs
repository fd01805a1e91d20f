//! Keeps a regex that starts with `^` from being tried at every position.
//!
//! QuickJS puts a search loop before each pattern that is not sticky. A parser that matches `/^…/`
//! against the rest of its input then takes quadratic time.

use std::ffi::{c_char, c_int, c_void};

const MULTILINE: c_int = 1 << 2;
const STICKY: c_int = 1 << 5;
const UNICODE_SETS: c_int = 1 << 8;
const MAX_DEPTH: usize = 32;

unsafe extern "C" {
    fn __real_lre_compile(
        length: *mut c_int,
        error: *mut c_char,
        error_size: c_int,
        pattern: *const u8,
        pattern_length: usize,
        flags: c_int,
        opaque: *mut c_void,
    ) -> *mut u8;
}

/// Compiles an anchored pattern as a sticky one, and then clears that flag, which would also change
/// how `lastIndex` works. `build.rs` routes `lre_compile` here.
///
/// # Safety
/// As for `lre_compile`: `pattern` must be valid for `pattern_length` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_lre_compile(
    length: *mut c_int,
    error: *mut c_char,
    error_size: c_int,
    pattern: *const u8,
    pattern_length: usize,
    flags: c_int,
    opaque: *mut c_void,
) -> *mut u8 {
    // SAFETY: the caller promises that.
    let mut text = unsafe { std::slice::from_raw_parts(pattern, pattern_length) };
    // With the `v` flag classes nest, which `is_anchored` does not follow.
    let needs_no_search =
        flags & (MULTILINE | STICKY | UNICODE_SETS) == 0 && is_anchored(&mut text, 0);
    let added = if needs_no_search { STICKY } else { 0 };
    // SAFETY: these are the caller's own arguments.
    let bytecode = unsafe {
        __real_lre_compile(
            length,
            error,
            error_size,
            pattern,
            pattern_length,
            flags | added,
            opaque,
        )
    };
    // SAFETY: bytecode starts with the low byte of its flags.
    if let Some(low_flags) = unsafe { bytecode.as_mut() } {
        *low_flags &= !(added as u8);
    }
    bytecode
}

/// Whether every alternative starts with `^`. It reads up to the `)` that ends them, and past it.
fn is_anchored(rest: &mut &[u8], depth: usize) -> bool {
    loop {
        let starts_anchored = match **rest {
            [b'^', ..] => true,
            [b'(', ..] if depth < MAX_DEPTH => {
                *rest = rest.strip_prefix(b"(?:").unwrap_or(&rest[1..]);
                is_anchored(rest, depth + 1) && !matches!(rest.first(), Some(b'?' | b'*' | b'{'))
            }
            _ => false,
        };
        if !starts_anchored {
            return false;
        } else if skip_alternative(rest) != Some(b'|') {
            return true;
        }
    }
}

/// Reads past the next `|` or `)` of this group, and returns it.
fn skip_alternative(rest: &mut &[u8]) -> Option<u8> {
    let (mut depth, mut in_class) = (0_usize, false);
    loop {
        match *rest.split_off_first()? {
            b'\\' => _ = rest.split_off_first(),
            b'[' => in_class = true,
            b']' => in_class = false,
            _ if in_class => {}
            end @ (b'|' | b')') if depth == 0 => return Some(end),
            b'(' => depth += 1,
            b')' => depth -= 1,
            _ => {}
        }
    }
}
