//! How far one figure has moved between two runs, and how sure that is.

use statrs::distribution::{ContinuousCDF, Normal};

use crate::stats::difference::{Chances, Moments, sign_test, standardised, stratified_test};
use crate::stats::latency::Ranking;
use crate::stats::rate::{Z_95, wilson};

/// Stands for the time of an unanswered turn.
pub const NEVER_MS: f64 = 1e9;
/// Stands for a bound that the calls are too few to set.
const UNBOUNDED_MS: f64 = 1e12;

pub struct Shift {
    pub values: [f64; 2],
    /// Of the change from the first value to the second, at 95%.
    pub interval: [f64; 2],
    /// Here a fall is a change for the worse.
    pub chances: Chances,
    pub calls: u64,
    /// The standard error that this many calls would give.
    pub error_with: Box<dyn Fn(f64) -> f64>,
}

/// The scores of the calls that both runs have one for.
#[derive(Clone, Default)]
pub struct Pairs {
    sides: [Moments; 2],
    changes: Moments,
    falls: u64,
    rises: u64,
}

impl Pairs {
    pub fn add(&mut self, before: f64, after: f64) {
        self.sides[0].add(before);
        self.sides[1].add(after);
        self.changes.add(after - before);
        self.falls += u64::from(after < before);
        self.rises += u64::from(after > before);
    }

    /// On passes and fails, the interval is Bonett and Price's.
    pub fn shift(&self) -> Option<Shift> {
        let changes = Some(self.changes).filter(|changes| changes.count > 0.0)?;
        let spread = move |calls| changes.resized(calls).hedged([-1.0, 1.0]);
        Some(Shift::of_scores(self.sides, changes.count, sign_test(self.falls, self.rises), spread))
    }
}

impl Shift {
    /// A stratum is a scenario. On passes and fails, the interval is Agresti and Caffo's.
    pub fn unpaired(strata: &[[Moments; 2]]) -> Option<Self> {
        let sides = Some(standardised(strata)).filter(|[before, _]| before.count > 0.0)?;
        let fewer = sides[0].count.min(sides[1].count);
        let spread = move |calls: f64| {
            let [before, after] =
                sides.map(|side| side.resized(side.count.max(calls)).hedged([0.0, 1.0]));
            (after.0 - before.0, after.1 + before.1)
        };
        Some(Self::of_scores(sides, fewer, stratified_test(strata), spread))
    }

    /// `spread` gives the change's centre and variance for a number of calls.
    fn of_scores(
        sides: [Moments; 2],
        calls: f64,
        chances: Chances,
        spread: impl Fn(f64) -> (f64, f64) + 'static,
    ) -> Self {
        let (values, (centre, variance)) = (sides.map(Moments::mean), spread(calls));
        let (change, reach) = (values[1] - values[0], Z_95 * variance.sqrt());
        let interval =
            [(centre - reach).max(-1.0).min(change), (centre + reach).min(1.0).max(change)];
        Self {
            values,
            interval,
            chances,
            calls: calls as u64,
            error_with: Box::new(move |calls| spread(calls).1.sqrt()),
        }
    }

    /// The turns of a call tend to be slow together, so each side's sample is taken to be its calls.
    pub fn of_percentile(sides: [(&Ranking, u64); 2], percent: u8) -> Option<Self> {
        let share = f64::from(percent) / 100.0;
        let bounds = |(turns, calls): (&Ranking, u64), z| {
            let (low, high) = wilson(share, calls, z)?;
            let [below, value, above] = turns.bounds(percent, calls, z)?.map(|ms| ms.min(NEVER_MS));
            let is_within = |tail: f64| tail * calls as f64 >= 1.0;
            Some([
                if is_within(low) { below } else { 0.0 },
                value,
                if is_within(1.0 - high) { above } else { UNBOUNDED_MS },
            ])
        };
        // The two sides' intervals, joined as Zou and Donner do.
        let interval = |z| {
            let (before, after) = (bounds(sides[0], z)?, bounds(sides[1], z)?);
            let change = after[1] - before[1];
            Some([
                change - (after[1] - after[0]).hypot(before[2] - before[1]),
                change + (after[2] - after[1]).hypot(before[1] - before[0]),
            ])
        };
        let chance = |holds_at: &dyn Fn(f64) -> bool| {
            let widest =
                (0..=60).rev().map(|tenths| f64::from(tenths) / 10.0).find(|z| holds_at(*z));
            widest.map_or(1.0, |z| Normal::standard().sf(z))
        };
        let chances = Chances {
            fall: chance(&|z| interval(z).is_some_and(|[low, _]| low > 0.0)),
            rise: chance(&|z| interval(z).is_some_and(|[_, high]| high < 0.0)),
            least: chance(&|z| bounds(sides[0], z).is_some_and(|[.., high]| high < UNBOUNDED_MS)),
        };
        let (calls, [low, high]) = (sides[0].1.min(sides[1].1), interval(Z_95)?);
        // Short of bounds, the spread of the turns stands in, and no number does below what gives bounds.
        let error = sides
            .iter()
            .filter_map(|(turns, calls)| turns.bounds(percent, *calls, Z_95))
            .map(|[low, _, high]| (high.min(NEVER_MS) - low.min(NEVER_MS)) / (2.0 * Z_95))
            .fold(0.0, f64::hypot);
        let fewest = 6.0 / (1.0 - share);
        let error_with = move |more: f64| {
            if more < fewest { f64::INFINITY } else { error * (calls as f64 / more).sqrt() }
        };
        Some(Self {
            values: [bounds(sides[0], 0.0)?[1], bounds(sides[1], 0.0)?[1]],
            interval: [low, high],
            chances,
            calls,
            error_with: Box::new(error_with),
        })
    }
}
