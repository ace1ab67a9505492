//! Latency percentiles, in which an unanswered turn ranks above every answered one.

use hdrhistogram::Histogram;
use serde::Serialize;

use super::rate::wilson;

#[derive(Clone)]
pub struct Latencies {
    micros: Histogram<u64>,
    longest_ms: f64,
    unanswered: u64,
}

/// Milliseconds. A percentile is null if there were no turns, or if it falls on an unanswered one.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Percentiles {
    pub p50: Option<f64>,
    pub p95: Option<f64>,
    pub p99: Option<f64>,
    pub max: Option<f64>,
    /// Turns, the unanswered included.
    pub count: u64,
    pub unanswered: u64,
}

impl Latencies {
    /// Figures are right to this many significant `digits`.
    pub fn new(digits: u8) -> Self {
        Self {
            micros: Histogram::new(digits).expect("at most five digits"),
            longest_ms: 0.0,
            unanswered: 0,
        }
    }

    pub fn add(&mut self, ms: Option<f64>, went_unanswered: bool) {
        match ms {
            _ if went_unanswered => self.unanswered += 1,
            Some(ms) => {
                let micros = (ms * 1e3).round() as u64;
                // Growing fails only for a time of centuries.
                self.micros
                    .record(micros)
                    .unwrap_or_else(|_| self.micros.saturating_record(micros));
                self.longest_ms = self.longest_ms.max(ms);
            }
            None => {}
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.micros.add(&other.micros).expect("the histogram grows to fit");
        self.longest_ms = self.longest_ms.max(other.longest_ms);
        self.unanswered += other.unanswered;
    }

    fn count(&self) -> u64 {
        self.micros.len() + self.unanswered
    }

    /// The time of the turn in this place, counting from 1 at the quickest.
    fn ranked(&self, rank: u64) -> Option<f64> {
        let answered = self.micros.len();
        (1..=answered).contains(&rank).then(|| {
            let micros = self.micros.value_at_quantile((rank as f64 - 0.5) / answered as f64);
            (micros as f64 / 1e3).min(self.longest_ms)
        })
    }

    pub fn percentile(&self, percent: u8) -> Option<f64> {
        self.ranked((self.count() * u64::from(percent)).div_ceil(100))
    }

    /// A percentile between its confidence bounds, with unanswered turns as infinite.
    ///
    /// The turns of a call tend to be slow together, so the sample is taken to be the `calls`.
    pub fn bounds(&self, percent: u8, calls: u64, z: f64) -> Option<[f64; 3]> {
        let (share, sample) = (f64::from(percent) / 100.0, calls.min(self.count()));
        let (low, high) = wilson(share, sample, z)?;
        let time = |share: f64| {
            self.ranked((share * self.count() as f64).ceil() as u64).unwrap_or(f64::INFINITY)
        };
        Some([low, share, high].map(time))
    }

    pub fn percentiles(&self) -> Percentiles {
        let [p50, p95, p99, max] = [50, 95, 99, 100].map(|percent| self.percentile(percent));
        Percentiles { p50, p95, p99, max, count: self.count(), unanswered: self.unanswered }
    }
}

impl Percentiles {
    pub fn at(&self, percent: u8) -> Option<f64> {
        match percent {
            50 => self.p50,
            95 => self.p95,
            99 => self.p99,
            _ => self.max,
        }
    }
}
