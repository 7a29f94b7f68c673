//! The allocator. Running out of memory is an error like any other, and not an abort.
#![allow(unsafe_code, reason = "an allocator's interface is unsafe")]

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicBool, Ordering};

use mimalloc::MiMalloc;

use crate::outcome::Status;

/// mimalloc reuses freed pages, where the system's allocator makes each large buffer fault in new ones.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: every call is passed on unchanged, and nothing here unwinds.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        or_exit(unsafe { MiMalloc.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        or_exit(unsafe { MiMalloc.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        or_exit(unsafe { MiMalloc.realloc(memory, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { MiMalloc.dealloc(memory, layout) }
    }
}

#[inline]
fn or_exit(memory: *mut u8, bytes: usize) -> *mut u8 {
    if memory.is_null() {
        exit(bytes);
    }
    memory
}

#[cold]
fn exit(bytes: usize) {
    static IS_EXITING: AtomicBool = AtomicBool::new(false);
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "error: out of memory: there is no room for {bytes} more bytes");
    // Tidying up allocates too, and must not be tried twice.
    if !IS_EXITING.swap(true, Ordering::Relaxed) {
        crate::scratch::remove_all();
    }
    std::process::exit(Status::NoVerdict as i32)
}
