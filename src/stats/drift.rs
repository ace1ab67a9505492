//! Whether a check's latest results have fallen from those before them, by more than a margin and chance.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use serde::Serialize;

use super::difference::{Moments, stratified_test};

/// The short ones catch a sharp fall soon, and the long ones a slight fall at all.
const WINDOWS: [usize; 4] = [10, 30, 100, 300];
const LONGEST_BASELINE: usize = 1000;
/// It is tested after every call, so each test must be strict.
const ALPHA: f64 = 1e-4;

pub struct Drift {
    margin: f64,
    /// For each check, its passes so far after each result that is kept, and before the first.
    passes: HashMap<Arc<str>, VecDeque<u64>>,
}

#[derive(Serialize)]
pub struct Fall {
    pub check: Arc<str>,
    pub before: Stretch,
    pub latest: Stretch,
}

#[derive(Clone, Copy, Serialize)]
pub struct Stretch {
    pub calls: u64,
    pub passed: u64,
}

impl Stretch {
    pub fn rate(self) -> f64 {
        self.passed as f64 / self.calls as f64
    }
}

impl Drift {
    pub fn new(margin: f64) -> Self {
        Self { margin, passes: HashMap::new() }
    }

    /// A check that has fallen starts afresh, so that one fall is told of once.
    pub fn add(&mut self, check: &Arc<str>, passed: bool) -> Option<Fall> {
        let passes = self.passes.entry(check.clone()).or_insert_with(|| [0].into());
        passes.push_back(passes[passes.len() - 1] + u64::from(passed));
        if passes.len() > LONGEST_BASELINE + WINDOWS[WINDOWS.len() - 1] {
            passes.pop_front();
        }
        let [before, latest] = WINDOWS
            .into_iter()
            .filter(|_| !passed)
            .find_map(|window| fall_in(passes, window, self.margin))?;
        *passes = [0].into();
        Some(Fall { check: check.clone(), before, latest })
    }
}

fn fall_in(passes: &VecDeque<u64>, window: usize, margin: f64) -> Option<[Stretch; 2]> {
    let end = passes.len() - 1;
    let split = end.checked_sub(window).filter(|earlier| *earlier >= window)?;
    let stretch = |from: usize, to: usize| Stretch {
        calls: (to - from) as u64,
        passed: passes[to] - passes[from],
    };
    let both = [stretch(split.saturating_sub(LONGEST_BASELINE), split), stretch(split, end)];
    let chance =
        || stratified_test(&[both.map(|part| Moments::of_passes(part.passed, part.calls))]).fall;
    (both[0].rate() - both[1].rate() > margin && chance() < ALPHA).then_some(both)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::seed::Seed;

    /// After how many calls each alert came, for stretches of calls at these pass rates.
    fn alerts(seed: u64, stretches: &[(usize, f64)]) -> Vec<usize> {
        let (mut drift, seed) = (Drift::new(0.05), Seed::new(seed));
        let rates = stretches.iter().flat_map(|(calls, rate)| std::iter::repeat_n(*rate, *calls));
        let alerted = rates.enumerate().filter(|(at, rate)| {
            drift.add(&"a".into(), seed.nth(*at as u64).fraction() < *rate).is_some()
        });
        alerted.map(|(at, _)| at + 1).collect()
    }

    #[test]
    fn noise_seldom_alerts_and_a_fall_soon_does() {
        let false_alerts = alerts(1, &[(200_000, 0.9)]).len();
        let waits = |rate| {
            let mut waits: Vec<_> = (0..21)
                .map(|seed| {
                    alerts(seed, &[(1000, 0.9), (500, rate)])
                        .into_iter()
                        .find(|at| *at > 1000)
                        .map_or(usize::MAX, |at| at - 1000)
                })
                .collect();
            waits.sort();
            waits[10]
        };
        let (sharp, slight) = (waits(0.5), waits(0.8));
        println!("{false_alerts} false alerts; a median of {sharp} and {slight} calls");
        assert!(
            false_alerts <= 10 && sharp <= 30 && slight <= 300,
            "{false_alerts} {sharp} {slight}"
        );
    }
}
