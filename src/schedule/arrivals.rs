//! When each call of an open run is due. This is arithmetic, so a late start shifts no other.

use crate::record::{Arrivals, Stage};
use crate::seed::Seed;

/// Milliseconds from the start of the run.
pub fn times(stages: Vec<Stage>, arrivals: Arrivals, seed: Seed) -> impl Iterator<Item = f64> {
    // Arrivals are laid out at one a second, then squeezed or stretched to the stages' rates.
    let mut gaps = (0..).map(move |nth| match arrivals {
        Arrivals::Even => 1.0,
        Arrivals::Poisson => -(1.0 - seed.nth(nth).fraction()).ln(),
    });
    let mut stages = stages.into_iter().peekable();
    let (mut stage_start_ms, mut calls_in) = (0.0, 0.0);
    std::iter::from_fn(move || {
        // The slack keeps rounding from adding a call at a stage's very end.
        while let Some(past) = stages.next_if(|stage| calls_in >= calls_of(stage) - 1e-6) {
            calls_in = f64::max(calls_in - calls_of(&past), 0.0);
            stage_start_ms += past.duration_ms?;
        }
        let due_ms = stage_start_ms + 1e3 * seconds_until(stages.peek()?, calls_in);
        calls_in += gaps.next()?;
        Some(due_ms)
    })
}

/// How many arrive in a stage, on average.
pub fn calls_of(stage: &Stage) -> f64 {
    stage.duration_ms.map_or(f64::INFINITY, |ms| (stage.from + stage.to) / 2.0 * ms / 1e3)
}

/// Solves `from·t + slope·t²/2 = calls`, in the form that also holds for a slope of 0.
fn seconds_until(&Stage { from, to, duration_ms }: &Stage, calls: f64) -> f64 {
    let slope = duration_ms.map_or(0.0, |ms| (to - from) / ms * 1e3);
    let rate_then = (from * from + 2.0 * slope * calls).max(0.0).sqrt();
    if calls == 0.0 { 0.0 } else { 2.0 * calls / (from + rate_then) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stage(from: f64, to: f64, seconds: f64) -> Stage {
        Stage { from, to, duration_ms: Some(seconds * 1e3) }
    }

    #[test]
    fn each_second_gets_the_calls_that_its_rate_gives() {
        let stages = vec![
            stage(0.0, 40.0, 2.0),
            stage(40.0, 0.0, 0.0),
            stage(0.0, 0.0, 1.0),
            stage(20.0, 0.0, 2.0),
        ];
        let mut per_second = [0; 5];
        times(stages, Arrivals::Even, Seed::new(0))
            .for_each(|ms| per_second[ms as usize / 1000] += 1);
        assert_eq!(per_second, [10, 30, 0, 15, 5]);
    }

    #[test]
    fn poisson_gaps_have_the_mean_and_spread_of_the_exponential() {
        let due: Vec<_> =
            times(vec![stage(100.0, 100.0, 500.0)], Arrivals::Poisson, Seed::new(1)).collect();
        assert!((49_000..51_000).contains(&due.len()), "{}", due.len());
        let over_the_mean = due.windows(2).filter(|pair| pair[1] - pair[0] > 10.0).count();
        assert!((over_the_mean as f64 / due.len() as f64 - (-1f64).exp()).abs() < 0.01);
    }
}
