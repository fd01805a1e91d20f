//! The clock and the entropy that QuickJS's C code asks for.

use std::cell::Cell;
use std::mem::MaybeUninit;

thread_local! {
    /// The last offset that QuickJS asked for, by which `js/dates.js` corrects it.
    pub(crate) static OFFSET_USED: Cell<Option<i32>> = const { Cell::new(None) };
}

#[unsafe(no_mangle)]
extern "C" fn __rquickjs_host_now_us() -> f64 {
    crate::script_date()
}

/// Seeds `Math.random` and the hash tables. `build.rs` routes `getentropy` here.
///
/// # Safety
/// `buffer` must be valid for `length` bytes of writing.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_getentropy(buffer: *mut u8, length: usize) -> i32 {
    let bytes = crate::script_random(length as u32);
    if bytes.len() != length {
        return -1;
    }
    // SAFETY: both are valid for `length` bytes, and `bytes` is a new allocation.
    unsafe { buffer.copy_from_nonoverlapping(bytes.as_ptr(), length) };
    0
}

/// The `struct tm` of wasi-libc.
#[repr(C)]
#[derive(Default)]
struct BrokenDownTime {
    calendar: [i32; 9],
    utc_offset: i32,
    zone_name: u32,
    nanoseconds: i32,
}

/// QuickJS reads only the offset. `build.rs` routes `localtime_r` here.
#[unsafe(no_mangle)]
extern "C" fn __wrap_localtime_r<'a>(
    seconds: &i64,
    time: &'a mut MaybeUninit<BrokenDownTime>,
) -> &'a BrokenDownTime {
    let utc_offset = crate::script_utc_offset(None, *seconds).unwrap_or(0);
    OFFSET_USED.set(Some(utc_offset));
    time.write(BrokenDownTime {
        utc_offset,
        ..BrokenDownTime::default()
    })
}
