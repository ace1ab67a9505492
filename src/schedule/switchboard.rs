//! The one loop that starts calls.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use jiff::civil::Date;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::coop::consume_budget;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::{Scenario, Slot};
use crate::call::{Venue, place};
use crate::record::{Call, DropCause, Dropped, Load, Pattern, Shard, Size, millis};

pub struct Switchboard {
    pub venue: Venue,
    /// In the manifest's order.
    pub scenarios: Vec<Arc<Scenario>>,
    pub seed: u64,
    pub today: Date,
    pub load: Load,
    pub shard: Shard,
    pub clock: Clock,
    /// Starts no more calls.
    pub close: CancellationToken,
    pub gauges: Gauges,
}

pub enum News {
    Finished(Box<Call>),
    Dropped(Dropped),
}

/// The run's own time, which a resumed run takes up partway.
#[derive(Clone, Copy)]
pub struct Clock {
    pub start: Instant,
    pub start_ms: f64,
}

impl Clock {
    pub fn now_ms(self) -> f64 {
        self.start_ms + millis(self.start.elapsed())
    }

    async fn wait_until(self, ms: f64) {
        let due = self.start + Duration::from_secs_f64((ms - self.start_ms).max(0.0) / 1e3);
        // A timer takes up to a millisecond even when its time has passed.
        if due > Instant::now() { sleep_until(due).await } else { consume_budget().await }
    }
}

#[derive(Default)]
pub struct Gauges {
    live: AtomicU64,
    peak: AtomicU64,
}

impl Gauges {
    pub fn live(&self) -> u64 {
        self.live.load(Relaxed)
    }

    /// The most calls live at once since this was last asked.
    pub fn take_peak(&self) -> u64 {
        self.peak.swap(self.live(), Relaxed)
    }
}

impl Switchboard {
    /// `news` closes when the last call has been sent to it.
    pub async fn run(self: Arc<Self>, slots: impl Iterator<Item = Slot>, news: mpsc::Sender<News>) {
        let (lines, ramp_ms, when_full) = self.lines();
        let free = Arc::new(Semaphore::new(0));
        let open_lines = async {
            let steps = if ramp_ms > 0.0 { lines } else { 1 };
            for step in 0..steps {
                self.clock
                    .wait_until(self.clock.start_ms + ramp_ms * step as f64 / steps as f64)
                    .await;
                free.add_permits(lines / steps);
            }
            pending().await
        };
        let time_runs_out = async {
            match self.load.size {
                Size::DurationMs(ms) if !self.load.is_fixed() => self.clock.wait_until(ms).await,
                _ => pending().await,
            }
        };
        let start_calls = async {
            for slot in slots {
                let line = match slot.due_ms {
                    None => free.clone().acquire_owned().await.ok(),
                    Some(due_ms) => {
                        self.clock.wait_until(due_ms).await;
                        free.clone().try_acquire_owned().ok()
                    }
                };
                let planned_ms =
                    slot.due_ms.map_or_else(|| self.clock.now_ms(), |ms| (ms * 1e3).floor() / 1e3);
                let Some(line) = line else {
                    let (scenario, trial) = (self.scenarios[slot.scenario].id.clone(), slot.trial);
                    _ = news
                        .send(News::Dropped(Dropped {
                            scenario,
                            trial,
                            planned_ms,
                            cause: when_full,
                        }))
                        .await;
                    continue;
                };
                if let Some(budget) = &self.venue.budget
                    && !budget.admit(slot.due_ms.is_none()).await
                {
                    return;
                }
                self.gauges.peak.fetch_max(self.gauges.live.fetch_add(1, Relaxed) + 1, Relaxed);
                tokio::spawn(self.clone().connect(slot, planned_ms, line, news.clone()));
            }
        };
        tokio::select! {
            biased;
            () = self.close.cancelled() => {}
            () = time_runs_out => {}
            () = open_lines => {}
            () = start_calls => {}
        }
    }

    /// How many calls may be live, the time over which that is reached, and what sets the limit.
    fn lines(&self) -> (usize, f64, DropCause) {
        let (wanted, ramp_ms) = match self.load.pattern {
            Pattern::Closed { concurrency, ramp_ms } => (Some(concurrency), ramp_ms),
            Pattern::Open { concurrency, .. } => (concurrency, 0.0),
        };
        match wanted.map(|lines| self.shard.share(lines) as usize) {
            Some(lines) if lines <= self.venue.agent.most_calls() => {
                (lines, ramp_ms, DropCause::Concurrency)
            }
            _ => (self.venue.agent.most_calls(), ramp_ms, DropCause::Descriptors),
        }
    }

    async fn connect(
        self: Arc<Self>,
        slot: Slot,
        planned_ms: f64,
        line: OwnedSemaphorePermit,
        news: mpsc::Sender<News>,
    ) {
        let mut planned =
            self.scenarios[slot.scenario].plan(self.seed, (slot.trial, slot.repeat), self.today);
        (planned.call.planned_ms, planned.call.started_ms) =
            (Some(planned_ms), Some(self.clock.now_ms()));
        planned.call.began = Some(jiff::Timestamp::now());
        let call = place(&self.venue, planned).await;
        self.gauges.live.fetch_sub(1, Relaxed);
        // The receiver is gone only if the record can no longer be written.
        _ = news.send(News::Finished(call)).await;
        drop(line);
    }
}
