//! Spares page faults: fresh memory costs one every 4 KiB, which is a fifth of the time for a long text.

use std::hint::black_box;

/// Just under the most that glibc's threshold for `mmap` can rise to.
const BLOCK_BYTES: usize = 30 << 20;

/// Once glibc has freed a block this large, it keeps those that are smaller for use again, and does not hand each back
/// to the system.
pub fn keep_freed_memory() {
    drop(black_box(Vec::<u8>::with_capacity(BLOCK_BYTES)));
}

/// Where an input is long, asks for huge pages for the next part of the heap. A short one would not fill the first.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "the standard library has no `madvise` and no `mallopt`")]
pub fn expect_input(bytes: u64) {
    const LONG_INPUT_BYTES: u64 = 128 << 10;
    const HUGE_PAGE_BYTES: usize = 2 << 20;
    /// Only the pages that are touched take memory.
    const ADVISED_BYTES: usize = 128 << 20;
    const GLIBC_MMAP_MAX: i32 = 1 << 16;
    static ONCE: std::sync::Once = std::sync::Once::new();
    if bytes < LONG_INPUT_BYTES {
        return;
    }
    ONCE.call_once(|| {
        // SAFETY: these settings only choose where glibc takes memory from, and when it hands it back.
        let set = |parameter, value| unsafe { libc::mallopt(parameter, value) };
        // The block must be a part of the heap, and stay one.
        set(libc::M_TRIM_THRESHOLD, 2 * ADVISED_BYTES as i32);
        set(libc::M_MMAP_MAX, 0);
        let mut block = Vec::<u8>::new();
        let reserved = block.try_reserve_exact(ADVISED_BYTES);
        set(libc::M_MMAP_MAX, GLIBC_MMAP_MAX);
        // The address space may have a limit.
        let Ok(()) = reserved else { return };
        let skipped = block.as_ptr().align_offset(HUGE_PAGE_BYTES);
        let pages = &mut block.spare_capacity_mut()[skipped..];
        // SAFETY: the range lies in the block, and this advice changes none of its bytes.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), pages.len(), libc::MADV_HUGEPAGE) };
        // What lies before the first huge page stays taken, and the rest goes back to the heap.
        block.shrink_to(skipped.max(1));
        std::mem::forget(black_box(block));
    });
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn expect_input(_bytes: u64) {}
