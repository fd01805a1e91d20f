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
    let rest = unsafe { std::slice::from_raw_parts(pattern, pattern_length) };
    let classes_nest = flags & UNICODE_SETS != 0;
    let needs_no_search =
        flags & (MULTILINE | STICKY) == 0 && Pattern { rest, classes_nest }.is_anchored(0);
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

struct Pattern<'a> {
    rest: &'a [u8],
    classes_nest: bool,
}

impl Pattern<'_> {
    /// Whether every alternative starts with `^`. It reads up to the `)` that ends them, and past it.
    fn is_anchored(&mut self, depth: usize) -> bool {
        loop {
            let starts_anchored = match self.rest {
                [b'^', ..] => true,
                [b'(', group @ ..] if depth < MAX_DEPTH => {
                    self.rest = without_label(group);
                    self.is_anchored(depth + 1)
                        && !matches!(self.rest.first(), Some(b'?' | b'*' | b'{'))
                }
                _ => false,
            };
            if !starts_anchored {
                return false;
            } else if self.skip_alternative() != Some(b'|') {
                return true;
            }
        }
    }

    /// Reads past the next `|` or `)` of this group, and returns it.
    fn skip_alternative(&mut self) -> Option<u8> {
        let (mut groups, mut classes) = (0_usize, 0_usize);
        loop {
            match *self.rest.split_off_first()? {
                b'\\' => _ = self.rest.split_off_first(),
                b'[' if classes == 0 || self.classes_nest => classes += 1,
                b']' => classes = classes.saturating_sub(1),
                _ if classes > 0 => {}
                end @ (b'|' | b')') if groups == 0 => return Some(end),
                b'(' => groups += 1,
                b')' => groups -= 1,
                _ => {}
            }
        }
    }
}

/// The inside of a group, after any `?:` or `?<name>`. An assertion keeps its `?`.
fn without_label(group: &[u8]) -> &[u8] {
    match group {
        [b'?', b':', inside @ ..] => inside,
        [b'?', b'<', b'=' | b'!', ..] => group,
        [b'?', b'<', ..] => (group.splitn(2, |&it| it == b'>').nth(1)).unwrap_or(group),
        _ => group,
    }
}
