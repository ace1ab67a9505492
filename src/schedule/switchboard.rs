//! The one loop that starts calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use jiff::civil::Date;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Scenario;
use crate::call::{Stage, place};
use crate::record::{Call, millis};

/// One call in a plan.
#[derive(Clone)]
pub struct Slot {
    pub scenario: Arc<Scenario>,
    pub trial: u64,
}

pub struct Switchboard {
    pub stage: Stage,
    pub seed: u64,
    pub today: Date,
    pub concurrency: usize,
    /// Starts no more calls.
    pub close: CancellationToken,
    pub live: AtomicUsize,
}

impl Switchboard {
    /// Starts each call in turn. `finished` closes when the last of them has been sent to it.
    pub async fn run(
        self: Arc<Self>,
        slots: impl Iterator<Item = Slot>,
        finished: mpsc::Sender<Call>,
    ) {
        let (lines, start) = (Arc::new(Semaphore::new(self.concurrency)), Instant::now());
        for slot in slots {
            let Some(Ok(line)) =
                self.close.run_until_cancelled(lines.clone().acquire_owned()).await
            else {
                return;
            };
            let (this, finished, planned) = (self.clone(), finished.clone(), start.elapsed());
            this.live.fetch_add(1, Relaxed);
            tokio::spawn(async move {
                let mut call = slot.scenario.plan(this.seed, slot.trial, this.today);
                (call.call.planned_ms, call.call.started_ms) =
                    (Some(millis(planned)), Some(millis(start.elapsed())));
                let call = place(&this.stage, call).await;
                this.live.fetch_sub(1, Relaxed);
                // The receiver is gone only if the record can no longer be written.
                _ = finished.send(call).await;
                drop(line);
            });
        }
    }
}
