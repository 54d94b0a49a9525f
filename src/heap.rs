//! The allocator, and its use of huge pages.

use std::alloc::{GlobalAlloc, Layout};

use mimalloc::MiMalloc;

use crate::limits::count;

// Reading recipes is bound by small allocations. mimalloc's feature `no_thp` turns huge pages off as the process
// starts, because clearing one would take a wrapper longer than its work.
#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// mimalloc, with each size reported to `limits`.
struct Counting;

// SAFETY: every call goes to mimalloc unchanged, and `count` never unwinds.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { MiMalloc.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        unsafe { MiMalloc.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

const HUGE_PAGE: usize = 2 << 20;
/// What the allocator reserves in one piece.
const ARENA: usize = 1 << 30;
/// Enough for the plan of a large application, and a bound on what huge pages can waste.
const HUGE_PART: usize = 24 << 20;

/// For a process that starts compilers and tests, which would inherit the ban.
pub fn allow_huge_pages() {
    let _ = rustix::thread::disable_transparent_huge_pages(false);
}

/// Where the heap lies on huge pages.
pub struct HugePart(usize);

/// Saves a dry run most of its page faults, which are a sixth of its time.
pub fn start_on_huge_pages() -> HugePart {
    let start = std::ptr::from_ref(&*std::hint::black_box(Box::new(0_u8))).addr().next_multiple_of(HUGE_PAGE);
    advise(start, HUGE_PART, libc::MADV_HUGEPAGE);
    advise(start + HUGE_PART, ARENA - HUGE_PART, libc::MADV_NOHUGEPAGE);
    allow_huge_pages();
    HugePart(start)
}

impl HugePart {
    /// Has the kernel clear the pages now. Threads that reach a new one together would each clear their own.
    pub fn clear_ahead(self) {
        (self.0..self.0 + HUGE_PART).step_by(HUGE_PAGE).for_each(|page| advise(page, 1, libc::MADV_POPULATE_WRITE));
    }
}

fn advise(at: usize, length: usize, advice: libc::c_int) {
    // SAFETY: no advice in this file changes what memory holds, whatever is mapped there.
    unsafe { libc::madvise(std::ptr::without_provenance_mut(at), length, advice) };
}
