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
    let n = Some(count as f64).filter(|_| count > 0)?;
    let scale = 1.0 + z * z / n;
    let centre = (share + z * z / (2.0 * n)) / scale;
    let reach = z * (share * (1.0 - share) / n + z * z / (4.0 * n * n)).sqrt() / scale;
    Some(((centre - reach).clamp(0.0, share), (centre + reach).clamp(share, 1.0)))
}

/// The chance that `k` trials, drawn from `total` without replacement, all pass.
pub fn pass_k(passes: u64, total: u64, k: u64) -> f64 {
    (0..k).map(|drawn| passes.saturating_sub(drawn) as f64 / (total - drawn) as f64).product()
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
        assert_eq!(pass_k(1, 4, 2), 0.0);
    }
}
