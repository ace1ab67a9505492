//! The calls of a run, in order. `run.json` alone fixes them, so machines need no coordinator.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::arrivals;
use super::scenario::persona_deck;
use crate::record::{Manifest, Pattern, Shard, Size};
use crate::seed::Seed;

/// One call in a plan.
#[derive(Clone, Copy)]
pub struct Slot {
    /// Its place among the manifest's scenarios.
    pub scenario: usize,
    pub trial: u64,
    pub repeat: Option<u32>,
    /// Absent for a call that starts whenever a line is free.
    pub due_ms: Option<f64>,
}

type Series<T> = Box<dyn Iterator<Item = T> + Send>;

/// Endless if the load has no fixed plan.
pub fn plan(manifest: &Manifest) -> impl Iterator<Item = Slot> + Send + use<> {
    let weights: Vec<_> = manifest.scenarios.values().map(|scenario| scenario.weight).collect();
    let calls: Series<_> = match &manifest.load.size {
        Size::Repeat(trials) => {
            Box::new(mix(vec![1.0; weights.len()]).take(*trials as usize * weights.len()))
        }
        Size::Calls(calls) => Box::new(mix(weights).take(*calls as usize)),
        Size::DurationMs(_) => Box::new(mix(weights)),
        Size::Listed { calls, repeat } => {
            let place = |id| manifest.scenarios.keys().position(|known| known == id);
            let placed: Vec<_> = calls
                .iter()
                .filter_map(|id| Some((place(&id.scenario)?, id.trial, id.repeat)))
                .collect();
            let (rounds, is_repeated) = (0..repeat.unwrap_or(1), repeat.is_some());
            Box::new(rounds.flat_map(move |round| {
                placed.clone().into_iter().map(move |(scenario, trial, own)| {
                    (scenario, trial, is_repeated.then_some(round).or(own))
                })
            }))
        }
    };
    let times: Series<_> = match manifest.load.pattern.clone() {
        Pattern::Closed { .. } => Box::new(std::iter::repeat(None)),
        Pattern::Open { stages, arrivals, .. } => Box::new(
            arrivals::times(stages, arrivals, Seed::new(manifest.seed).branch("/arrivals"))
                .map(Some),
        ),
    };
    let Shard { index, count } = manifest.shard.unwrap_or(Shard::WHOLE);
    let slots = calls.zip(times).map(|((scenario, trial, repeat), due_ms)| Slot {
        scenario,
        trial,
        repeat,
        due_ms,
    });
    // Each round of calls is dealt from a shard of its own, or a scenario could fall to one machine.
    let (deal, count) = (Seed::new(manifest.seed).branch("/shards"), u64::from(count));
    let is_ours = move |nth: u64| {
        let first = if nth < count { 0 } else { deal.nth(nth / count).below(count) };
        (first + nth) % count == u64::from(index)
    };
    (0..).zip(slots).filter_map(move |(nth, slot)| is_ours(nth).then_some(slot))
}

/// Fills in how many calls each scenario and persona has in the plan.
pub fn count_planned(manifest: &mut Manifest) {
    let slots = manifest.load.is_fixed().then(|| plan(manifest));
    let mut counts: Vec<_> = (manifest.scenarios.iter())
        .map(|(id, plan)| (0, persona_deck(manifest.seed, id), vec![0; plan.personas.len()]))
        .collect();
    for slot in slots.into_iter().flatten() {
        let (calls, deck, personas) = &mut counts[slot.scenario];
        *calls += 1;
        if let count @ 1.. = personas.len() {
            personas[deck.deal(slot.trial, count as u64) as usize] += 1;
        }
    }
    for (plan, (calls, _, personas)) in manifest.scenarios.values_mut().zip(counts) {
        plan.planned = calls;
        plan.personas.values_mut().zip(personas).for_each(|(planned, count)| *planned = count);
    }
}

/// Scenarios and their trials, interleaved so that any stretch of the run has the same mix.
fn mix(weights: Vec<f64>) -> impl Iterator<Item = (usize, u64, Option<u32>)> {
    let count = weights.len();
    // Positive floats sort as their bits do.
    let entry = move |scenario: usize, trial: u64| {
        Reverse((((trial as f64 + 0.5) / weights[scenario]).to_bits(), scenario, trial))
    };
    let mut queue: BinaryHeap<_> = (0..count).map(|scenario| entry(scenario, 0)).collect();
    std::iter::from_fn(move || {
        let mut next = queue.peek_mut()?;
        let Reverse((_, scenario, trial)) = *next;
        *next = entry(scenario, trial + 1);
        Some((scenario, trial, None))
    })
}
