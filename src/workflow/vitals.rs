//! Takes our own pulse during a run.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use crate::record::Vitals;
use crate::schedule::Switchboard;

const BETWEEN_PROBES: Duration = Duration::from_millis(50);
/// Over less time than this, a share of the CPU is mostly noise.
const SHORTEST_READING: Duration = Duration::from_millis(500);

pub struct Pulse {
    worst_lag_micros: Arc<AtomicU64>,
    last: (Instant, Option<Duration>),
    cores: f64,
    _probe: AbortOnDropHandle<()>,
}

impl Pulse {
    pub fn start() -> Self {
        let worst_lag_micros = Arc::new(AtomicU64::new(0));
        let worst = worst_lag_micros.clone();
        // A task like any call's, so that it waits in the same queue.
        let probe = tokio::spawn(async move {
            loop {
                let due = Instant::now() + BETWEEN_PROBES;
                sleep_until(due).await;
                worst.fetch_max(due.elapsed().as_micros() as u64, Relaxed);
            }
        });
        let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
        Self {
            worst_lag_micros,
            last: (Instant::now(), cpu_time()),
            cores,
            _probe: AbortOnDropHandle::new(probe),
        }
    }

    /// Since the last reading.
    pub fn read(&mut self, switchboard: &Switchboard) -> Vitals {
        let (since, used_before) = std::mem::replace(&mut self.last, (Instant::now(), cpu_time()));
        let span = self.last.0 - since;
        let used = self.last.1.zip(used_before).map(|(now, before)| now.saturating_sub(before));
        let share = |used: Duration| (used.div_duration_f64(span) / self.cores * 1e3).round() / 1e3;
        Vitals {
            at_ms: switchboard.clock.now_ms().round(),
            live: switchboard.gauges.take_peak(),
            lag_ms: self.worst_lag_micros.swap(0, Relaxed) as f64 / 1e3,
            cpu: used.filter(|_| span >= SHORTEST_READING).map(share),
        }
    }
}

#[cfg(unix)]
fn cpu_time() -> Option<Duration> {
    use nix::sys::resource::{UsageWho, getrusage};
    use nix::sys::time::TimeValLike;

    let usage = getrusage(UsageWho::RUSAGE_SELF).ok()?;
    Some(Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds() as u64))
}

#[cfg(not(unix))]
fn cpu_time() -> Option<Duration> {
    None
}
