//! A run cut into slices of time. A call counts where it arrived, and a turn where it began.

use super::slice::{Slice, SliceFigures};
use crate::record::{Call, Event, Verdict};

/// Windows of equal width stop at this many; then they are joined in pairs.
const MOST_WINDOWS: usize = 64;
const NARROWEST_MS: f64 = 1000.0;

#[derive(Clone)]
pub struct Series {
    /// Each with its start. The last has no end.
    slices: Vec<(f64, Slice)>,
    /// The width of each, if they are windows that grow with the run.
    width_ms: Option<f64>,
}

impl Series {
    pub fn windows() -> Self {
        Self { slices: vec![(0.0, Slice::new(2))], width_ms: Some(NARROWEST_MS) }
    }

    /// `starts` begins with 0.
    pub fn cut_at(starts: impl IntoIterator<Item = f64>) -> Self {
        Self {
            slices: starts.into_iter().map(|start| (start, Slice::new(3))).collect(),
            width_ms: None,
        }
    }

    pub fn slices(&self) -> impl Iterator<Item = &Slice> {
        self.slices.iter().map(|(_, slice)| slice)
    }

    fn reach(&mut self, ms: f64) {
        while let Some(width) = self.width_ms.filter(|width| ms >= width * self.slices.len() as f64)
        {
            if self.slices.len() == MOST_WINDOWS {
                *self = self.joined(2);
            } else {
                self.slices.push((width * self.slices.len() as f64, Slice::new(2)));
            }
        }
    }

    fn joined(&self, count: usize) -> Self {
        let join = |group: &[(f64, Slice)]| {
            let (start, mut all) = group[0].clone();
            group[1..].iter().for_each(|(_, slice)| all.absorb(slice));
            (start, all)
        };
        Self {
            slices: self.slices.chunks(count).map(join).collect(),
            width_ms: self.width_ms.map(|width| width * count as f64),
        }
    }

    pub fn in_at_most(&self, rows: usize) -> Self {
        self.joined(self.slices.len().div_ceil(rows))
    }

    fn place(&self, ms: f64) -> usize {
        self.slices.partition_point(|(start, _)| *start <= ms).saturating_sub(1)
    }

    fn at(&mut self, ms: f64) -> &mut Slice {
        self.reach(ms);
        let at = self.place(ms);
        &mut self.slices[at].1
    }

    pub fn add_dropped(&mut self, planned_ms: f64) {
        self.at(planned_ms).dropped += 1;
    }

    pub fn add(&mut self, call: &Call, verdict: Verdict) {
        let Some(start) = call.started_ms else { return };
        let end = start + call.duration_ms.unwrap_or(0.0);
        self.reach(end);
        self.at(call.planned_ms.unwrap_or(start)).add_arrival(call, verdict);
        let mut turn_began = start;
        for event in &call.events {
            match event {
                Event::Caller(line) => turn_began = start + line.at_ms.unwrap_or(0.0),
                Event::Agent(turn) => {
                    self.at(turn_began).first.add(turn.wait_ms(), turn.unanswered)
                }
                Event::Tool(_) => {}
            }
        }
        for at in self.place(start)..=self.place(end) {
            let until = self.slices.get(at + 1).map_or(end, |(next, _)| next.min(end));
            let (from, slice) = &mut self.slices[at];
            slice.live_ms += until - from.max(start);
        }
    }

    /// For the slices that began before the run ended at `end_ms`.
    pub fn figures(&self, end_ms: f64) -> Vec<SliceFigures> {
        let mut begun: Vec<_> =
            self.slices.iter().filter(|(start, _)| *start <= end_ms).cloned().collect();
        // Rates over a sliver of a window would be noise.
        let is_sliver = |(start, _): &mut (f64, Slice)| {
            *start > 0.0 && self.width_ms.is_some_and(|width| end_ms - *start < width / 10.0)
        };
        if let Some(((_, sliver), (_, before))) = begun.pop_if(is_sliver).zip(begun.last_mut()) {
            before.absorb(&sliver);
        }
        let ends = begun.iter().skip(1).map(|(start, _)| *start).chain([end_ms]);
        begun.iter().zip(ends).map(|((start, slice), end)| slice.figures(*start, end)).collect()
    }
}
