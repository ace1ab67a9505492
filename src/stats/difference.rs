//! Whether scores from 0 to 1 differ between two groups by more than chance. A pass is 1.

use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, Hypergeometric, Normal};

/// Enough to know a sample's mean and variance.
#[derive(Clone, Copy, Default)]
pub struct Moments {
    pub count: f64,
    sum: f64,
    squares: f64,
}

impl Moments {
    pub fn of_passes(passes: u64, total: u64) -> Self {
        Self { count: total as f64, sum: passes as f64, squares: passes as f64 }
    }

    pub fn add(&mut self, value: f64) {
        *self = self.with(Self { count: 1.0, sum: value, squares: value * value });
    }

    pub fn with(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            sum: self.sum + other.sum,
            squares: self.squares + other.squares,
        }
    }

    pub fn mean(self) -> f64 {
        self.sum / self.count
    }

    fn variance(self) -> f64 {
        (self.squares / self.count - self.mean().powi(2)).max(0.0)
    }

    /// As if it had this many values.
    pub fn resized(self, count: f64) -> Self {
        Self { count, sum: self.mean() * count, squares: self.squares / self.count * count }
    }

    /// The mean and its variance, once each end of the range is added. Without those, a small
    /// sample of like values would seem to leave no doubt.
    pub fn hedged(mut self, range: [f64; 2]) -> (f64, f64) {
        range.into_iter().for_each(|end| self.add(end));
        (self.mean(), self.variance() / self.count)
    }
}

/// One-sided p-values.
#[derive(Clone, Copy)]
pub struct Chances {
    /// Of a fall this large, if nothing had changed.
    pub fall: f64,
    pub rise: f64,
    /// The least that `fall` could have been with this much data.
    pub least: f64,
}

/// For pairs, of which this many fell and rose. On passes and fails it is McNemar's exact test.
pub fn sign_test(falls: u64, rises: u64) -> Chances {
    let at_most = |count| Binomial::new(0.5, falls + rises).map_or(1.0, |flips| flips.cdf(count));
    Chances {
        fall: at_most(rises),
        rise: at_most(falls),
        least: 0.5f64.powf((falls + rises) as f64),
    }
}

/// For two samples in each of some strata, which may differ among themselves.
///
/// One stratum of passes and fails gets Fisher's exact test, and anything else that of Cochran,
/// Mantel and Haenszel.
pub fn stratified_test(strata: &[[Moments; 2]]) -> Chances {
    let is_binary = strata.iter().flatten().all(|sample| sample.sum == sample.squares);
    if let ([[before, after]], true) = (strata, is_binary) {
        let all = before.with(*after);
        let [total, passes, drawn, seen] =
            [all.count, all.sum, after.count, after.sum].map(|count| count as u64);
        let at_most = |passes, count| {
            Hypergeometric::new(total, passes, drawn).map_or(1.0, |draw| draw.cdf(count))
        };
        let fewest = (passes + drawn).saturating_sub(total);
        return Chances {
            fall: at_most(passes, seen),
            rise: at_most(total - passes, drawn - seen),
            least: at_most(passes, fewest),
        };
    }
    let (mut excess, mut lowest, mut variance) = (0.0, 0.0, 0.0);
    for [before, after] in strata.iter().filter(|[before, after]| before.count * after.count > 0.0)
    {
        let all = before.with(*after);
        excess += after.sum - after.count * all.mean();
        lowest += (all.sum - before.count).max(0.0) - after.count * all.mean();
        variance += all.variance() * before.count * after.count / (all.count - 1.0);
    }
    let at_most = |excess: f64| {
        if variance > 0.0 { Normal::standard().cdf((excess + 0.5) / variance.sqrt()) } else { 1.0 }
    };
    Chances { fall: at_most(excess), rise: at_most(-excess), least: at_most(lowest) }
}

/// Each side over all strata, with the same mix of them on both.
pub fn standardised(strata: &[[Moments; 2]]) -> [Moments; 2] {
    let shared = || strata.iter().filter(|[before, after]| before.count * after.count > 0.0);
    let weight =
        |[before, after]: &[Moments; 2]| before.count * after.count / (before.count + after.count);
    [0, 1].map(|side| {
        let mixed = shared()
            .map(|stratum| stratum[side].resized(weight(stratum)))
            .fold(Moments::default(), Moments::with);
        mixed.resized(shared().map(|stratum| stratum[side].count).sum())
    })
}

/// What each test gets of `alpha`, when only those that could reach their share take one (Tarone).
pub fn shared_alpha(alpha: f64, tests: &[Chances]) -> f64 {
    let could_reach =
        |sharers: usize| tests.iter().filter(|test| test.least <= alpha / sharers as f64).count();
    alpha / (1..).find(|&sharers| could_reach(sharers) <= sharers).unwrap_or(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_tests_match_those_worked_by_hand() {
        let close = |a: f64, b: f64| assert!((a - b).abs() < 1e-9, "{a} is not {b}");
        close(sign_test(9, 1).fall, 11.0 / 1024.0);
        close(sign_test(0, 0).fall, 1.0);
        // Fisher's lady, who named three of her four cups.
        let tea = stratified_test(&[[Moments::of_passes(3, 4), Moments::of_passes(1, 4)]]);
        close(tea.fall, 17.0 / 70.0);
        close(tea.rise, 69.0 / 70.0);
        close(tea.least, 1.0 / 70.0);
        let tests = [sign_test(10, 0), sign_test(5, 5), sign_test(3, 0), sign_test(1, 1)];
        close(shared_alpha(0.025, &tests), 0.0125);
    }
}
