//! The allocator. Running out of memory is an error like any other, and not an abort.
#![allow(unsafe_code, reason = "an allocator's interface is unsafe")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use mimalloc::MiMalloc;

use crate::outcome::Status;

/// mimalloc reuses freed pages, where the system's allocator makes each large buffer fault in new ones.
/// But it starts by having megabytes cleared, which takes longer than a small picture.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// So many bytes come from the system's allocator first.
const FIRST_BYTES: usize = 2 << 20;

#[inline]
fn source_of(bytes: usize) -> &'static dyn GlobalAlloc {
    static ASKED: AtomicUsize = AtomicUsize::new(0);
    let is_early = ASKED.load(Ordering::Relaxed) < FIRST_BYTES
        && ASKED.fetch_add(bytes, Ordering::Relaxed).saturating_add(bytes) < FIRST_BYTES;
    if is_early { &System } else { &MiMalloc }
}

#[inline]
fn owner_of(memory: *mut u8) -> &'static dyn GlobalAlloc {
    // SAFETY: it takes any pointer.
    if unsafe { mimalloc::sys::mi_any_heap_contains(memory.cast()) } { &MiMalloc } else { &System }
}

// SAFETY: every call is passed on unchanged, memory goes back where it came from, and nothing here unwinds.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        or_exit(unsafe { source_of(layout.size()).alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        or_exit(unsafe { source_of(layout.size()).alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        or_exit(unsafe { owner_of(memory).realloc(memory, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { owner_of(memory).dealloc(memory, layout) }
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
