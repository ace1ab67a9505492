//! A scenario's calls grouped by path: the tools called, and the ending.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use fnv::FnvBuildHasher;
use serde::Serialize;

use super::Rate;
use super::summary::{Example, Verdicts};
use crate::record::{Call, Event, Verdict};

/// Calls on any further path are counted together, so that memory stays flat.
const MOST_PATHS: usize = 100;
const MOST_STEPS: usize = 40;
const LONGEST_STEP: usize = 80;
/// How much more of the failing calls than of the passing must take a step, for it to set them apart.
const TELLING_GAP: f64 = 0.5;

#[derive(Clone, Default)]
pub struct Paths(BTreeMap<u64, Path>);

#[derive(Clone, Serialize)]
pub struct Path {
    /// The last is the ending. Empty for all the paths that came after the first hundred.
    pub steps: Vec<String>,
    pub calls: u64,
    pub share: f64,
    pub verdicts: Verdicts,
    pub pass_rate: Rate,
    /// One that failed, if any did.
    pub example: String,
    #[serde(skip)]
    pub shown: Example,
}

/// Where failing calls first leave the passing ones.
#[derive(Clone, Serialize)]
pub struct Parting {
    /// The steps before it.
    pub after: Vec<String>,
    /// The failing calls' next step, and how many of the failing and of the passing take it.
    pub step: String,
    pub failing: u64,
    pub passing: u64,
    /// What most passing calls do there, if any get there.
    pub instead: Option<String>,
}

impl Paths {
    pub fn add(&mut self, call: &Call, verdict: Verdict, line: u64) {
        let tools = || call.events.iter().filter_map(Event::as_tool).take(MOST_STEPS);
        let hasher = FnvBuildHasher::default();
        let key = tools().fold(call.end as u64 + 1, |key, tool| {
            hasher.hash_one((key, &tool.name, tool.succeeded()))
        });
        let key = if self.0.len() < MOST_PATHS || self.0.contains_key(&key) { key } else { 0 };
        let path = self.0.entry(key).or_insert_with(|| {
            let names = tools().map(|tool| {
                let name = &tool.name[..tool.name.floor_char_boundary(LONGEST_STEP)];
                if tool.succeeded() { name.into() } else { format!("{name} (failed)") }
            });
            let steps = names
                .chain([<&str>::from(call.end).replace('_', " ")])
                .filter(|_| key != 0)
                .collect();
            let (calls, share, verdicts, pass_rate, example) = Default::default();
            Path {
                steps,
                calls,
                share,
                verdicts,
                pass_rate,
                example,
                shown: Example::of(call, "", line),
            }
        });
        match (verdict == Verdict::Fail, path.verdicts.fail > 0) {
            (true, false) => path.shown = Example::of(call, "", line),
            (false, true) => {}
            _ => path.shown.keep_earlier(call, "", line),
        }
        path.verdicts += verdict;
    }

    /// Commonest first.
    pub fn figures(&self) -> Vec<Path> {
        let total: u64 = self.0.values().map(|path| path.verdicts.total()).sum();
        let filled = self.0.values().map(|path| {
            let (calls, pass_rate) = (path.verdicts.total(), path.verdicts.rate());
            Path {
                calls,
                share: calls as f64 / total as f64,
                pass_rate,
                example: path.shown.call.clone(),
                ..path.clone()
            }
        });
        let mut paths: Vec<_> = filled.collect();
        paths.sort_by(|a, b| b.calls.cmp(&a.calls).then_with(|| a.steps.cmp(&b.steps)));
        paths
    }
}

/// Nothing, if failing and passing calls take the same steps and differ only in their words.
pub fn parting(paths: &[Path]) -> Option<Parting> {
    let through = |start: &[String]| {
        let taking = paths.iter().filter(|path| path.steps.starts_with(start));
        taking.fold((0, 0), |(fail, pass), path| {
            (fail + path.verdicts.fail, pass + path.verdicts.pass)
        })
    };
    let (fails, passes) = through(&[]);
    let gap = |start: &[String]| {
        let (fail, pass) = through(start);
        fail as f64 / fails as f64 - pass as f64 / passes as f64
    };
    let failing = paths.iter().filter(|path| path.verdicts.fail > 0 && passes > 0);
    let starts: Vec<_> = failing
        .flat_map(|path| (1..=path.steps.len()).map(|length| &path.steps[..length]))
        .map(|start| (start, gap(start)))
        .collect();
    let widest = starts.iter().map(|(_, gap)| *gap).fold(TELLING_GAP, f64::max);
    let telling = starts.iter().filter(|(_, gap)| *gap >= TELLING_GAP.max(widest - 0.1));
    let (start, _) = telling.min_by_key(|(start, _)| start.len())?;
    let (step, after) = start.split_last()?;
    let others =
        paths.iter().filter(|path| path.steps.starts_with(after) && !path.steps.starts_with(start));
    let others = others
        .filter_map(|path| path.steps.get(..=after.len()))
        .filter(|other| through(other).1 > 0);
    let instead =
        others.max_by_key(|other| through(other).1).and_then(|other| other.last().cloned());
    let (failing, passing) = through(start);
    Some(Parting { after: after.into(), step: step.clone(), failing, passing, instead })
}
