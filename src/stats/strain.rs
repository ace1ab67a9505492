//! Whether the agent really gets worse as the load rises.
//!
//! The climb to the peak is cut into levels of planned load, and each is held against the lightest.
//! Planned load is used because calls live also rise when the agent is slow for any other reason.

use serde::Serialize;

use super::rate::Z_95;
use super::series::Series;
use super::slice::Slice;
use crate::record::{Call, Load, Pattern, Size, Stage, Verdict};

const LEVELS: usize = 8;
const FEWEST_CALLS: u64 = 15;
/// Smaller changes are not worth a sentence, however certain.
const PASS_RATE_MARGIN: f64 = 0.05;
const LATENCY_MARGIN: (f64, f64) = (1.1, 50.0);

pub struct Strain {
    series: Series,
    /// The level of each slice; none for what follows the peak, which may carry its backlog.
    levels: Vec<Option<usize>>,
    /// The least and most load at each level.
    ranges: [Option<(f64, f64)>; LEVELS],
}

/// The lightest load at which something is worse than at the baseline.
#[derive(Serialize)]
pub struct Worsening {
    /// `pass_rate`, `first_p50` or `first_p95`.
    pub figure: &'static str,
    /// The least and most load: calls a second, or at once if the run has no rate.
    pub light_load: (f64, f64),
    pub heavy_load: (f64, f64),
    pub light: f64,
    /// Null if the percentile falls on an unanswered turn.
    pub heavy: Option<f64>,
    /// The figure at the highest load.
    pub at_peak: Option<f64>,
}

/// The planned load over time.
pub fn stages_of(load: &Load) -> Vec<Stage> {
    match &load.pattern {
        Pattern::Open { stages, .. } => stages.clone(),
        &Pattern::Closed { concurrency, ramp_ms } => {
            let full = concurrency.into();
            let ramp = (ramp_ms > 0.0).then_some(Stage {
                from: 0.0,
                to: full,
                duration_ms: Some(ramp_ms),
            });
            let hold_ms =
                if let Size::DurationMs(ms) = load.size { Some(ms - ramp_ms) } else { None };
            let hold = (hold_ms != Some(0.0)).then_some(Stage {
                from: full,
                to: full,
                duration_ms: hold_ms,
            });
            ramp.into_iter().chain(hold).collect()
        }
    }
}

impl Strain {
    /// Nothing, if the load never rises.
    pub fn new(stages: &[Stage]) -> Option<Self> {
        let height = |stage: &Stage| stage.from.max(stage.to);
        let peak = stages.iter().map(height).fold(0.0, f64::max);
        let level_of = |load: f64| ((load / peak * LEVELS as f64) as usize).min(LEVELS - 1);
        let summit = stages.iter().rposition(|stage| stage.to == peak)?;
        let (mut starts, mut levels, mut ranges, mut now) =
            (Vec::new(), Vec::new(), [None; LEVELS], 0.0);
        for &Stage { from, to, duration_ms } in &stages[..=summit] {
            let steps = level_of(from).abs_diff(level_of(to)) + 1;
            let load_at = |step: usize| from + (to - from) * step as f64 / steps as f64;
            for step in 0..steps {
                let (a, b) = (load_at(step), load_at(step + 1));
                let level = level_of((a + b) / 2.0);
                let (least, most) = ranges[level].unwrap_or((a, a));
                ranges[level] = Some((a.min(b).min(least), a.max(b).max(most)));
                starts.push(now);
                levels.push(Some(level));
                now += duration_ms.unwrap_or(f64::INFINITY) / steps as f64;
            }
        }
        starts.push(now);
        levels.push(None);
        (ranges.iter().flatten().count() > 1).then(|| Self {
            series: Series::cut_at(starts),
            levels,
            ranges,
        })
    }

    pub fn add(&mut self, call: &Call, verdict: Verdict) {
        self.series.add(call, verdict);
    }

    /// Nothing, if there were too few calls to tell.
    pub fn worsenings(&self) -> Option<Vec<Worsening>> {
        // Levels with too few calls are joined to the next.
        let mut groups = Vec::<(Slice, (f64, f64))>::new();
        for (level, range) in
            self.ranges.iter().enumerate().filter_map(|(level, range)| Some((level, (*range)?)))
        {
            if groups.last().is_none_or(|(slice, _)| slice.verdicts.total() >= FEWEST_CALLS) {
                groups.push((Slice::new(3), range));
            }
            let (all, (_, most)) = groups.last_mut()?;
            *most = range.1;
            let parts =
                self.series.slices().zip(&self.levels).filter(|(_, at)| **at == Some(level));
            parts.for_each(|(slice, _)| all.absorb(slice));
        }
        groups.retain(|(slice, _)| slice.verdicts.total() >= FEWEST_CALLS);
        let [(light, light_load), heavier @ ..] = &groups[..] else { return None };
        let (peak, _) = heavier.last()?;
        let find =
            |figure, value: &dyn Fn(&Slice) -> Option<f64>, is_worse: &dyn Fn(&Slice) -> bool| {
                // Worse from here up: one bad stretch with good ones above it is not the load's doing.
                let (heavy, heavy_load) =
                    heavier.iter().rev().take_while(|(heavy, _)| is_worse(heavy)).last()?;
                Some(Worsening {
                    figure,
                    light_load: *light_load,
                    heavy_load: *heavy_load,
                    light: value(light)?,
                    heavy: value(heavy),
                    at_peak: value(peak),
                })
            };
        let latency = |figure, percent| {
            find(figure, &|slice| slice.first.percentiles().at(percent), &|heavy| {
                is_slower(light, heavy, percent)
            })
        };
        let pass_rate = find("pass_rate", &|slice| slice.verdicts.rate().value, &|heavy| {
            passes_less(light, heavy)
        });
        let latencies = [latency("first_p95", 95), latency("first_p50", 50)].into_iter().flatten();
        let first_to_slow = latencies.min_by(|a, b| a.heavy_load.0.total_cmp(&b.heavy_load.0));
        Some(pass_rate.into_iter().chain(first_to_slow).collect())
    }
}

/// The 95% intervals must not meet, which chance brings about in under 1 comparison in 300.
fn passes_less(light: &Slice, heavy: &Slice) -> bool {
    let (light, heavy) = (light.verdicts.rate(), heavy.verdicts.rate());
    let fell = light
        .value
        .zip(heavy.value)
        .is_some_and(|(light, heavy)| light - heavy >= PASS_RATE_MARGIN);
    fell && heavy.high < light.low
}

fn is_slower(light: &Slice, heavy: &Slice, percent: u8) -> bool {
    let bounds =
        |slice: &Slice| slice.first.ranking().bounds(percent, slice.verdicts.total(), Z_95);
    let (Some([_, light, light_high]), Some([heavy_low, heavy, _])) =
        (bounds(light), bounds(heavy))
    else {
        return false;
    };
    heavy_low > light_high && heavy > light * LATENCY_MARGIN.0 && heavy > light + LATENCY_MARGIN.1
}
