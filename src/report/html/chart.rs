//! The geometry of the page's charts, in a box 100 by 100 that the template stretches.

use serde::Serialize;

use crate::report::text::{duration, grouped, number, percent};
use crate::stats::{Bin, LoadFigures, Percentiles, SliceFigures};

#[derive(Serialize)]
pub struct Chart {
    title: &'static str,
    /// Labels, from the top down and from the left.
    y: Vec<String>,
    x: Vec<Mark>,
    /// Dashed uprights.
    marks: Vec<Mark>,
    series: Vec<Series>,
}

#[derive(Serialize)]
struct Mark {
    at: f64,
    label: String,
}

#[derive(Serialize)]
struct Series {
    label: &'static str,
    /// Its CSS classes.
    look: &'static str,
    path: String,
}

/// A round number that is no less than `value`, and halves to a round number.
fn ceiling(value: f64) -> f64 {
    let unit = 10f64.powf(value.max(1e-3).log10().floor());
    [1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 10.0]
        .into_iter()
        .map(|step| step * unit)
        .find(|top| *top >= value)
        .unwrap_or(value)
}

fn point(x: f64, y: f64) -> String {
    format!("{:.2},{:.2}", x * 100.0, 100.0 - y * 100.0)
}

fn y_labels(top: f64, label: fn(f64) -> String) -> Vec<String> {
    vec![label(top), label(top / 2.0), "0".into()]
}

pub fn distribution(bins: &[Bin], turns: &Percentiles) -> Option<Chart> {
    let (low, high) = (bins.first()?.from_ms, bins.last()?.to_ms);
    let across = |ms: f64| ((ms / low).ln() / (high / low).ln()).clamp(0.0, 1.0);
    let top = ceiling((bins.iter().map(|bin| bin.count).max()? as f64).max(2.0));
    let bar = |bin: &Bin| {
        let (left, right, height) =
            (across(bin.from_ms), across(bin.to_ms) - 0.002, (bin.count as f64 / top).max(0.012));
        format!(
            "M{}L{}L{}L{}Z",
            point(left, 0.0),
            point(left, height),
            point(right, height),
            point(right, 0.0)
        )
    };
    let ticks = (0..=4)
        .map(|step| f64::from(step) / 4.0)
        .map(|at| Mark { at: at * 100.0, label: duration(low * (high / low).powf(at)) });
    let marks = [("p50", turns.p50), ("p95", turns.p95)]
        .into_iter()
        .filter_map(|(name, ms)| Some(Mark { at: across(ms?) * 100.0, label: name.into() }));
    Some(Chart {
        title: "Turns by time to first words",
        y: y_labels(top, number),
        x: ticks.collect(),
        marks: marks.collect(),
        series: vec![Series {
            label: "",
            look: "fill first",
            path: bins.iter().filter(|bin| bin.count > 0).map(bar).collect(),
        }],
    })
}

type Reading = (&'static str, &'static str, fn(&SliceFigures) -> Option<f64>);

pub fn over_time(load: &LoadFigures) -> Vec<Chart> {
    fn per_second(count: u64, slice: &SliceFigures) -> Option<f64> {
        // A sliver at the end of a run would give a wild rate.
        Some(slice.to_ms - slice.from_ms)
            .filter(|ms| *ms >= 500.0)
            .map(|ms| count as f64 * 1e3 / ms)
    }
    let arrivals: [Reading; 2] = [
        ("arrivals", "first", |slice| per_second(slice.arrivals, slice)),
        ("dropped", "bad", |slice| per_second(slice.dropped, slice)),
    ];
    let latency: [Reading; 3] = [
        ("p50", "first", |slice| slice.first_ms.p50),
        ("p95", "second", |slice| slice.first_ms.p95),
        ("p99", "third", |slice| slice.first_ms.p99),
    ];
    let passes: [Reading; 3] = [
        ("", "first", |slice| slice.pass_rate.value),
        ("95% interval", "faint", |slice| slice.pass_rate.low),
        ("", "faint", |slice| slice.pass_rate.high),
    ];
    let has_drops = load.timeline.iter().any(|slice| slice.dropped > 0);
    vec![
        timeline("Arrivals a second", &arrivals[..1 + usize::from(has_drops)], number, load),
        timeline("Calls live", &[("", "first", |slice| Some(slice.live))], number, load),
        timeline("Time to first words", &latency, duration, load),
        timeline("Pass rate, by when calls arrived", &passes, percent, load),
    ]
}

fn timeline(
    title: &'static str,
    readings: &[Reading],
    label: fn(f64) -> String,
    load: &LoadFigures,
) -> Chart {
    let slices = &load.timeline;
    let end_ms = slices.last().map_or(1.0, |slice| slice.to_ms.max(1.0));
    let top = ceiling(
        readings.iter().flat_map(|(.., read)| slices.iter().filter_map(read)).fold(0.0, f64::max),
    );
    let series = readings.iter().map(|&(label, look, read)| {
        let mut is_down = false;
        let steps = slices.iter().filter_map(|slice| {
            let value = read(slice);
            let was_down = std::mem::replace(&mut is_down, value.is_some());
            let at = point((slice.from_ms + slice.to_ms) / 2.0 / end_ms, value? / top);
            Some(if was_down { format!("L{at}") } else { format!("M{at}h0") })
        });
        Series { label, look, path: steps.collect() }
    });
    let step_s = ceiling(end_ms / 5e3).max(1.0);
    let ticks =
        (0..).map(|nth| f64::from(nth) * step_s).take_while(|seconds| seconds * 1e3 <= end_ms);
    let stages = load
        .stages
        .iter()
        .skip(1)
        .map(|stage| Mark { at: stage.figures.from_ms / end_ms * 100.0, label: String::new() });
    Chart {
        title,
        y: y_labels(top, label),
        x: ticks
            .map(|seconds| Mark {
                at: seconds * 1e5 / end_ms,
                label: format!("{} s", grouped(seconds as u64)),
            })
            .collect(),
        marks: stages.collect(),
        series: series.collect(),
    }
}
