//! Keeps our sockets within the process's limit on open files.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Kept back for the run folder, name lookups, and calls that hold a second socket for a moment.
const RESERVED: usize = 64;

/// The soft limit is raised to the hard one on first use.
static LIMIT: LazyLock<usize> =
    LazyLock::new(|| rlimit::increase_nofile_limit(1 << 24).map_or(1024, |limit| limit as usize));
static IN_USE: AtomicUsize = AtomicUsize::new(0);

/// How many sockets we may hold, and so how many calls may be live.
pub fn socket_allowance() -> usize {
    LIMIT.saturating_sub(RESERVED).max(1)
}

/// Counts one socket for as long as it lives.
pub struct Descriptor(());

impl Descriptor {
    /// Calls `make_room` if this takes us over the allowance.
    pub fn claim(make_room: impl FnOnce()) -> Self {
        if IN_USE.fetch_add(1, Relaxed) >= socket_allowance() {
            make_room();
        }
        Self(())
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        IN_USE.fetch_sub(1, Relaxed);
    }
}
