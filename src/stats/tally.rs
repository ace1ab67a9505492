//! Running totals over the calls of a run. The order in which calls are added changes nothing.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::harness::Harness;
use super::latency::Latencies;
use super::rate::pass_k;
use super::series::Series;
use super::strain::{Strain, stages_of};
use super::summary::{
    CallCounts, Example, Failure, Latency, LoadFigures, Reuse, ScenarioSummary, Spending,
    StageFigures, Summary, TokenUse, Verdicts, Writes,
};
use super::{CheckCounts, Rate, checks, gate};
use crate::record::{
    Access, Call, CheckResult, End, Event, Grade, Manifest, Measure, Note, Price, Source, Tier,
    Tokens, Usage, Verdict,
};

const LARGEST_K: u64 = 10;
const OVERVIEW_ROWS: usize = 6;

pub struct Tally {
    pub verdicts: Verdicts,
    first: Latencies,
    total: Latencies,
    writes: Writes,
    tools: BTreeMap<Tier, u64>,
    ends: BTreeMap<End, u64>,
    pub usage: Usage,
    pub judge_tokens: Tokens,
    lines_refused: u64,
    twists_missed: u64,
    /// To the end of the last call or dropped arrival.
    pub duration_ms: f64,
    scenarios: BTreeMap<Arc<str>, ScenarioSummary>,
    failures: BTreeMap<(Arc<str>, Verdict, String), (u64, Example)>,
    stages: Series,
    timeline: Series,
    strain: Option<Strain>,
    harness: Harness,
    reuse: Reuse,
}

impl Tally {
    pub fn new(manifest: &Manifest) -> Self {
        let stages = stages_of(&manifest.load);
        let ends = stages.iter().scan(0.0, |end, stage| {
            *end += stage.duration_ms?;
            Some(*end)
        });
        Self {
            verdicts: Verdicts::default(),
            first: Latencies::new(4),
            total: Latencies::new(4),
            writes: Writes::default(),
            tools: BTreeMap::new(),
            ends: BTreeMap::new(),
            usage: Usage::default(),
            judge_tokens: Tokens::default(),
            lines_refused: 0,
            twists_missed: 0,
            duration_ms: 0.0,
            scenarios: BTreeMap::new(),
            failures: BTreeMap::new(),
            // After the last stage comes the wait for its calls to end.
            stages: Series::cut_at([0.0].into_iter().chain(ends)),
            timeline: Series::windows(),
            strain: Strain::new(&stages),
            harness: Harness::new(),
            reuse: Reuse::default(),
        }
    }

    pub fn note(&mut self, note: &Note) {
        self.harness.note(note);
        if let Note::Dropped(dropped) = note {
            self.stages.add_dropped(dropped.planned_ms);
            self.timeline.add_dropped(dropped.planned_ms);
            self.duration_ms = self.duration_ms.max(dropped.planned_ms);
        }
    }

    pub fn dropped(&self) -> u64 {
        self.harness.dropped()
    }

    pub(super) fn latencies(&self, measure: Measure) -> &Latencies {
        match measure {
            Measure::First => &self.first,
            Measure::Total => &self.total,
        }
    }

    pub(super) fn checks(&self) -> impl Iterator<Item = &CheckCounts> {
        self.scenarios.values().flat_map(|scenario| &scenario.checks)
    }

    pub fn add(&mut self, call: &Call, grade: &Grade) {
        self.verdicts += grade.verdict;
        *self.ends.entry(call.end).or_default() += 1;
        self.usage += call.usage;
        self.lines_refused += call.rejected.len() as u64;
        self.twists_missed += u64::from(call.twists_missed > 0 && call.faults.is_empty());
        self.duration_ms =
            self.duration_ms.max(call.started_ms.unwrap_or(0.0) + call.duration_ms.unwrap_or(0.0));
        call.events.iter().for_each(|event| self.add_event(event));
        self.stages.add(call, grade.verdict);
        self.timeline.add(call, grade.verdict);
        self.strain.iter_mut().for_each(|strain| strain.add(call, grade.verdict));
        self.harness.add(call);
        self.reuse.calls_off_path += u64::from(call.left_path);

        let scenario = self.scenarios.entry(call.scenario.clone()).or_default();
        scenario.verdicts += grade.verdict;
        grade.checks.iter().for_each(|result| add_check(&mut scenario.checks, call, result));
        if let Some((cause, reason)) = grade.cause(call) {
            let entry = self.failures.entry((call.scenario.clone(), grade.verdict, cause));
            let (count, example) = entry.or_insert_with(|| (0, Example::of(call, reason)));
            *count += 1;
            example.keep_earlier(call, reason);
        }
    }

    fn add_event(&mut self, event: &Event) {
        match event {
            Event::Caller(line) => {
                self.reuse.lines += u64::from(line.by != Some(Source::Script));
                self.reuse.reused += u64::from(line.by == Some(Source::Replay));
            }
            Event::Agent(turn) => {
                self.first.add(turn.first_ms, turn.unanswered);
                self.total.add(turn.total_ms, turn.unanswered || turn.failed);
            }
            Event::Tool(tool) => {
                *self.tools.entry(tool.tier).or_default() += 1;
                match (tool.access, tool.tier) {
                    (Access::Read, _) => {}
                    (Access::Write, Tier::Observed) => self.writes.observed += 1,
                    (Access::Write, _) => self.writes.blocked += 1,
                }
            }
        }
    }

    pub fn summary(&self, manifest: &Manifest) -> Summary {
        let mut scenarios = self.scenarios.clone();
        for (id, plan) in &manifest.scenarios {
            let scenario = scenarios.entry(id.clone()).or_default();
            (scenario.planned, scenario.pass_rate) =
                (plan.planned.max(scenario.verdicts.total()), scenario.verdicts.rate());
            scenario.checks.iter_mut().for_each(CheckCounts::conclude);
        }
        let each_check = || scenarios.values().flat_map(|scenario| &scenario.checks);
        let entities = each_check().filter(|check| !check.draft).filter_map(|check| check.entities);
        let (right, details) =
            entities.fold((0, 0), |(right, total), more| (right + more.right, total + more.total));
        let mut failures: Vec<_> = (self.failures.clone().into_iter())
            .map(|((scenario, verdict, cause), (count, example))| Failure {
                scenario,
                verdict,
                cause,
                count,
                example,
            })
            .collect();
        failures.sort_by_key(|failure| (failure.verdict, Reverse(failure.count)));
        let spending = |tokens: Tokens, price: Option<Price>| Spending {
            tokens,
            cost: price.map(|price| price.of(tokens)),
        };
        let planned = scenarios.values().map(|scenario| scenario.planned).sum();
        let mut summary = Summary {
            seed: manifest.seed,
            state: manifest.state,
            duration_ms: self.duration_ms.round(),
            calls: CallCounts { planned, finished: self.verdicts.total(), dropped: self.dropped() },
            verdicts: self.verdicts,
            pass_rate: self.verdicts.rate(),
            pass_k: mean_pass_k(&scenarios),
            latency: Latency {
                first_ms: self.first.percentiles(),
                total_ms: self.total.percentiles(),
            },
            writes: self.writes,
            tools: self.tools.clone(),
            ends: self.ends.clone(),
            tokens: TokenUse {
                agent: spending(self.usage.agent, manifest.prices.agent),
                caller: spending(self.usage.caller, manifest.prices.caller),
                judge: spending(self.judge_tokens, manifest.prices.judge),
            },
            lines_refused: self.lines_refused,
            twists_missed: self.twists_missed,
            checks: checks::joined(each_check()),
            tags: by_tag(&scenarios, manifest),
            entity_accuracy: Rate::of(right, details),
            scenarios,
            failures,
            gate: gate::GateResult::default(),
            load: self.load_figures(manifest),
            harness: self.harness.figures(&manifest.load),
            replay: manifest
                .invocation
                .caller
                .as_ref()
                .filter(|who| who.starts_with("replay:"))
                .map(|_| Reuse {
                    share: Rate::of(self.reuse.reused, self.reuse.lines).value,
                    ..self.reuse
                }),
        };
        summary.gate = gate::judge(&summary, manifest);
        summary
    }

    fn load_figures(&self, manifest: &Manifest) -> LoadFigures {
        let end_ms = self.duration_ms.ceil();
        let planned = stages_of(&manifest.load).into_iter().map(|stage| (stage.from, stage.to));
        let stages = planned.chain([(0.0, 0.0)]).zip(self.stages.figures(end_ms));
        LoadFigures {
            peak_live: self.harness.peak_live(),
            mean_call_ms: self.harness.mean_call_ms(),
            worsens: self.strain.as_ref().and_then(Strain::worsenings),
            stages: stages.map(|(planned, figures)| StageFigures { planned, figures }).collect(),
            timeline: self.timeline.figures(end_ms),
            overview: self.timeline.in_at_most(OVERVIEW_ROWS).figures(end_ms),
        }
    }
}

fn add_check(all: &mut Vec<CheckCounts>, call: &Call, result: &CheckResult) {
    let at = all.iter().position(|counts| counts.name == result.name).unwrap_or_else(|| {
        all.push(CheckCounts::new(result));
        all.len() - 1
    });
    all[at].add(call, result);
}

fn by_tag(
    scenarios: &BTreeMap<Arc<str>, ScenarioSummary>,
    manifest: &Manifest,
) -> BTreeMap<String, ScenarioSummary> {
    let mut tags = BTreeMap::<String, ScenarioSummary>::new();
    for (id, plan) in &manifest.scenarios {
        for tag in BTreeSet::from_iter(&plan.tags) {
            let all = tags.entry(tag.clone()).or_default();
            all.planned += scenarios[id].planned;
            all.verdicts.absorb(scenarios[id].verdicts);
            all.pass_rate = all.verdicts.rate();
        }
    }
    tags
}

fn mean_pass_k(scenarios: &BTreeMap<Arc<str>, ScenarioSummary>) -> BTreeMap<u64, f64> {
    let graded: Vec<_> = scenarios
        .values()
        .map(|scenario| scenario.verdicts)
        .filter(|counts| counts.graded() > 0)
        .collect();
    let fewest = graded.iter().map(Verdicts::graded).min().unwrap_or(0);
    let mean = |k| {
        graded.iter().map(|counts| pass_k(counts.pass, counts.graded(), k)).sum::<f64>()
            / graded.len() as f64
    };
    (1..=fewest.min(LARGEST_K)).map(|k| (k, mean(k))).collect()
}
