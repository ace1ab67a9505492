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
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Percentiles {
    pub p50: Option<f64>,
    pub p95: Option<f64>,
    pub p99: Option<f64>,
    pub max: Option<f64>,
    /// Turns, the unanswered included.
    pub count: u64,
    pub unanswered: u64,
}

/// The turns that took from one time up to another.
#[derive(Clone, Copy)]
pub struct Bin {
    pub from_ms: f64,
    pub to_ms: f64,
    pub count: u64,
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

    pub fn count(&self) -> u64 {
        self.micros.len() + self.unanswered
    }

    pub fn ranking(&self) -> Ranking {
        let times = self.micros.iter_recorded().scan(0, |turns, step| {
            *turns += step.count_at_value();
            Some((*turns, (step.value_iterated_to() as f64 / 1e3).min(self.longest_ms)))
        });
        Ranking { times: times.collect(), count: self.count() }
    }

    /// The answered turns, in bins of equal width on a log scale.
    pub fn bins(&self, count: usize) -> Vec<Bin> {
        let Ranking { times, .. } = self.ranking();
        let Some((_, quickest)) = times.first() else { return Vec::new() };
        let low = quickest.max(self.longest_ms / 1e4).max(1e-3) / 1.1;
        let step = (self.longest_ms.max(low) * 1.1 / low).ln() / count as f64;
        let edge = |at: usize| low * (step * at as f64).exp();
        let mut bins: Vec<_> =
            (0..count).map(|at| Bin { from_ms: edge(at), to_ms: edge(at + 1), count: 0 }).collect();
        times.iter().fold(0, |quicker, (up_to, ms)| {
            bins[(((ms / low).ln() / step) as usize).min(count - 1)].count += up_to - quicker;
            *up_to
        });
        bins
    }

    pub fn percentiles(&self) -> Percentiles {
        let (ranking, count) = (self.ranking(), self.count());
        let [p50, p95, p99, max] =
            [50, 95, 99, 100].map(|percent| ranking.at((count * percent).div_ceil(100)));
        Percentiles { p50, p95, p99, max, count, unanswered: self.unanswered }
    }
}

/// Turns in order of time.
pub struct Ranking {
    /// Each time, after the number of turns that took no longer.
    times: Vec<(u64, f64)>,
    count: u64,
}

impl Ranking {
    /// The time of the turn in this place, counting from 1 at the quickest.
    fn at(&self, rank: u64) -> Option<f64> {
        self.times.get(self.times.partition_point(|(turns, _)| *turns < rank)).map(|(_, ms)| *ms)
    }

    /// A percentile between its confidence bounds, with unanswered turns as infinite.
    ///
    /// The turns of a call tend to be slow together, so the sample is taken to be the `calls`.
    pub fn bounds(&self, percent: u8, calls: u64, z: f64) -> Option<[f64; 3]> {
        let (share, sample) = (f64::from(percent) / 100.0, calls.min(self.count));
        let (low, high) = wilson(share, sample, z)?;
        let time = |share: f64| {
            self.at((share * self.count as f64).ceil() as u64).unwrap_or(f64::INFINITY)
        };
        Some([low, share, high].map(time))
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
