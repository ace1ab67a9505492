//! Pass rates, and how far they can be trusted.

use serde::Serialize;

/// The normal quantile for a two-sided 95% interval.
pub const Z_95: f64 = 1.959_963_984_540_054;

/// A share, with its 95% Wilson interval. All are null when there was nothing to count.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Rate {
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Rate {
    pub fn of(passes: u64, total: u64) -> Self {
        let share = passes as f64 / total as f64;
        let (low, high) = wilson(share, total, Z_95).unzip();
        Self { value: low.map(|_| share), low, high }
    }
}

/// The Wilson interval around a share of `count`, `z` standard errors wide on each side.
pub fn wilson(share: f64, count: u64, z: f64) -> Option<(f64, f64)> {
    let n = (count > 0).then_some(count as f64)?;
    let scale = 1.0 + z * z / n;
    let centre = (share + z * z / (2.0 * n)) / scale;
    let reach = z * (share * (1.0 - share) / n + z * z / (4.0 * n * n)).sqrt() / scale;
    Some(((centre - reach).clamp(0.0, share), (centre + reach).clamp(share, 1.0)))
}

/// The chance that `k` trials, drawn from `total` without replacement, all pass.
pub fn pass_k(passes: u64, total: u64, k: u64) -> f64 {
    (0..k).map(|drawn| passes.saturating_sub(drawn) as f64 / (total - drawn) as f64).product()
}

/// The chance that at least one of `k` trials passes.
pub fn pass_at_k(passes: u64, total: u64, k: u64) -> f64 {
    1.0 - pass_k(total - passes, total, k)
}

/// The standard error of the pooled rate, with each group of (passes, total) as a cluster.
pub fn clustered_error(groups: &[(u64, u64)]) -> f64 {
    let (passes, total) =
        groups.iter().fold((0, 0), |(passes, total), group| (passes + group.0, total + group.1));
    let (rate, count) = (passes as f64 / total as f64, groups.len() as f64);
    let squares: f64 =
        groups.iter().map(|&(passes, total)| (passes as f64 - rate * total as f64).powi(2)).sum();
    (squares * count / (count - 1.0)).sqrt() / total as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_match_those_worked_by_hand() {
        let rate = Rate::of(84, 200);
        let thousandths =
            [rate.value, rate.low, rate.high].map(|share| (share.unwrap() * 1e3).round());
        assert_eq!(thousandths, [420.0, 354.0, 489.0]);
        assert_eq!(pass_k(3, 4, 2), 0.5);
        assert_eq!((pass_k(1, 4, 2), pass_at_k(1, 4, 2)), (0.0, 0.5));
        assert_eq!(clustered_error(&[(4, 4), (0, 4)]), 0.5);
    }

    #[test]
    fn intervals_cover_the_true_rate() {
        let mut draws = (0..).map(|nth| crate::seed::Seed::new(nth).fraction());
        for calls in [5, 10, 20, 50, 200] {
            let runs = (0..3000).filter(|run| {
                let truth = (f64::from(run % 100) + 0.5) / 100.0;
                let passes = draws.by_ref().take(calls).filter(|draw| *draw < truth).count();
                let Rate { low, high, .. } = Rate::of(passes as u64, calls as u64);
                low <= Some(truth) && Some(truth) <= high
            });
            let covered = runs.count() as f64 / 3000.0;
            assert!((0.94..0.98).contains(&covered), "{covered} with {calls} calls");
        }
    }
}
