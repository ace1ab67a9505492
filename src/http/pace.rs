//! Holds requests or tokens to a rate, first come first served.

use std::num::NonZeroU32;
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::sync::Mutex;

/// The part of a second's or minute's allowance that may go at once.
const BURST_SHARE: f64 = 0.02;

pub struct Pace {
    /// Behind a fair lock, so that one waiter sleeps on the limiter and the rest queue.
    limiter: Mutex<DefaultDirectRateLimiter>,
    burst: NonZeroU32,
}

impl Pace {
    /// At most `count` in any `window`, the burst included.
    pub fn new(count: f64, window: Duration) -> Self {
        let burst = NonZeroU32::new((count * BURST_SHARE) as u32).unwrap_or(NonZeroU32::MIN);
        let period =
            window.div_f64(count - f64::from(burst.get() - 1)).max(Duration::from_nanos(1));
        let quota = Quota::with_period(period).expect("the period is not zero").allow_burst(burst);
        Self { limiter: Mutex::new(RateLimiter::direct(quota)), burst }
    }

    pub async fn take(&self, mut count: u32) {
        let limiter = self.limiter.lock().await;
        while let Some(part) = NonZeroU32::new(count.min(self.burst.get())) {
            limiter.until_n_ready(part).await.expect("a part fits the burst");
            count -= part.get();
        }
    }
}
