//! Meets the host's limits from the inside, early enough to say which line was running.
//!
//! None of this is a guard. The host enforces each limit whatever the engine does.

use std::cell::{Cell, RefCell};

use rquickjs::Runtime;
use rquickjs::allocator::{Allocator, RustAllocator};

/// How much of the stack in linear memory a script may use. Each call also takes native stack,
/// which the host caps by trapping, so this must run out first.
const STACK_BYTES: usize = 928 * 1024;

/// Set aside until memory runs out, as building an error and its backtrace takes some.
const RESERVE_BYTES: usize = 256 * 1024;

thread_local! {
    static RESERVE: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    static OUT_OF_MEMORY: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn runtime() -> rquickjs::Result<Runtime> {
    let runtime = Runtime::new_with_alloc(Reserving)?;
    runtime.set_max_stack_size(STACK_BYTES);
    runtime.set_interrupt_handler(Some(Box::new(crate::script_overdue)));
    Ok(runtime)
}

pub(crate) fn begin_call() {
    let reserved = RESERVE.with_borrow_mut(|reserve| reserve.try_reserve_exact(RESERVE_BYTES));
    OUT_OF_MEMORY.set(reserved.is_err());
}

/// Whether a call that failed leaves the instance unfit for the next.
pub(crate) fn exceeded() -> bool {
    OUT_OF_MEMORY.get() || crate::script_overdue()
}

/// Rust's allocator, which gives up the reserve when an allocation fails.
struct Reserving;

fn noting_failure(allocation: *mut u8) -> *mut u8 {
    if allocation.is_null() {
        OUT_OF_MEMORY.set(true);
        RESERVE.take();
    }
    allocation
}

// SAFETY: every method passes its arguments to `RustAllocator` and returns its answer.
unsafe impl Allocator for Reserving {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        noting_failure(RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        noting_failure(RustAllocator.calloc(count, size))
    }

    unsafe fn dealloc(&mut self, pointer: *mut u8) {
        // SAFETY: `pointer` came from `RustAllocator`.
        unsafe { RustAllocator.dealloc(pointer) }
    }

    unsafe fn realloc(&mut self, pointer: *mut u8, size: usize) -> *mut u8 {
        // SAFETY: `pointer` came from `RustAllocator`.
        noting_failure(unsafe { RustAllocator.realloc(pointer, size) })
    }

    unsafe fn usable_size(pointer: *mut u8) -> usize {
        // SAFETY: `pointer` came from `RustAllocator`.
        unsafe { RustAllocator::usable_size(pointer) }
    }
}
