//! The allocator, which reuses freed memory during a call, and between calls gives it back to the system at once.

use std::ffi::c_long;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use mimalloc::sys::mi_option_purge_delay;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The milliseconds for which freed memory is kept. Only a later allocation would notice that they are over.
const KEPT: c_long = 1000;
/// A shorter call cannot have freed much, and mapping that again would slow the next one.
const BRIEF: Duration = Duration::from_millis(30);

static CALLS: AtomicUsize = AtomicUsize::new(0);
static MUCH_FREED: AtomicBool = AtomicBool::new(false);

/// Lives as long as a call. It begins and ends with the GIL held.
pub struct Working(Instant);

impl Working {
    pub fn begin() -> Self {
        CALLS.fetch_add(1, Relaxed);
        mimalloc::option_set(mi_option_purge_delay, KEPT);
        Self(Instant::now())
    }
}

impl Drop for Working {
    fn drop(&mut self) {
        MUCH_FREED.fetch_or(self.0.elapsed() > BRIEF, Relaxed);
        // Calls that still run would only map it again.
        if CALLS.fetch_sub(1, Relaxed) == 1 {
            if MUCH_FREED.swap(false, Relaxed) {
                mimalloc::collect(true);
            }
            mimalloc::option_set(mi_option_purge_delay, 0);
        }
    }
}
