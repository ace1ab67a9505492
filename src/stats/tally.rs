//! Running totals over the calls of a run.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::harness::Harness;
use super::influence::influences;
use super::latency::Latencies;
use super::rate::clustered_error;
use super::scenario::{Cell, ScenarioTally};
use super::series::Series;
use super::strain::{Strain, stages_of};
use super::summary::{
    CallCounts, Example, Failure, Group, Latency, LoadFigures, Reuse, Spending, StageFigures,
    Summary, TokenUse, Verdicts, Writes,
};
use super::trend::Weekly;
use super::voice::VoiceTally;
use super::{CheckCounts, Rate, ScenarioSummary, checks, gate};
use crate::record::{
    Access, Call, End, Event, Grade, Manifest, Measure, Note, Price, Source, Stray, Tier, Tokens,
    Usage, Verdict,
};

/// The calls that get a cell in the report's grid.
pub const MOST_CELLS: u64 = 100_000;
const FEWEST_CLUSTERS: usize = 10;
const MOST_UNMATCHED_NAMES: usize = 10;
const MOST_ALERTS: usize = 5;
const MOST_TAGS: usize = 500;
const LATENCY_BINS: usize = 48;
const OVERVIEW_ROWS: usize = 6;

type Scenarios = BTreeMap<Arc<str>, ScenarioSummary>;

pub struct Tally {
    pub verdicts: Verdicts,
    first: Latencies,
    total: Latencies,
    writes: Writes,
    writes_never_reached: Vec<String>,
    unmatched: BTreeMap<String, u64>,
    unmatched_writes: u64,
    tools: BTreeMap<Tier, u64>,
    ends: BTreeMap<End, u64>,
    pub usage: Usage,
    pub judge_tokens: Tokens,
    lines_refused: u64,
    twists_missed: u64,
    /// To the end of the last call or dropped arrival.
    pub duration_ms: f64,
    scenarios: BTreeMap<Arc<str>, ScenarioTally>,
    failures: BTreeMap<(Arc<str>, Verdict, String), (u64, Example)>,
    stages: Series,
    timeline: Series,
    strain: Option<Strain>,
    harness: Harness,
    reuse: Reuse,
    /// By the tags that imported calls bring, and then by scenario.
    tagged: BTreeMap<String, BTreeMap<Arc<str>, Verdicts>>,
    weekly: Option<Weekly>,
    alerts: Vec<String>,
    voice: Option<VoiceTally>,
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
            writes_never_reached: manifest.gateway_writes.clone(),
            unmatched: BTreeMap::new(),
            unmatched_writes: 0,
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
            tagged: BTreeMap::new(),
            weekly: manifest.is_imported().then(Weekly::default),
            alerts: Vec::new(),
            voice: None,
        }
    }

    pub fn note(&mut self, note: &Note) {
        self.harness.note(note);
        if let Note::Unmatched(Stray { name, is_write, .. }) = note {
            self.unmatched_writes += u64::from(*is_write);
            let has_room =
                self.unmatched.len() < MOST_UNMATCHED_NAMES || self.unmatched.contains_key(name);
            *self
                .unmatched
                .entry(if has_room { name.clone() } else { "others".into() })
                .or_default() += 1;
        }
        if let Note::Alert { at, message } = note {
            self.alerts.insert(0, format!("Alert, {}: {message}", at.strftime("%F %H:%M UTC")));
            self.alerts.truncate(MOST_ALERTS);
        }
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
            Measure::First => self.voice.as_ref().map_or(&self.first, |voice| &voice.raw),
            Measure::Total => &self.total,
        }
    }

    pub(super) fn checks(&self) -> impl Iterator<Item = &CheckCounts> {
        self.scenarios.values().flat_map(|scenario| &scenario.checks)
    }

    /// Calls must come in the order of the record, for examples to be found there again.
    pub fn add(&mut self, call: &Call, grade: &Grade) {
        let line = self.verdicts.total();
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
        call.audio.iter().for_each(|audio| {
            self.voice.get_or_insert_with(VoiceTally::new).add(call, audio, grade.verdict)
        });
        self.weekly.iter_mut().for_each(|weekly| weekly.add(call, grade));
        for tag in &call.tags {
            if self.tagged.len() < MOST_TAGS || self.tagged.contains_key(tag) {
                *self
                    .tagged
                    .entry(tag.clone())
                    .or_default()
                    .entry(call.scenario.clone())
                    .or_default() += grade.verdict;
            }
        }
        self.reuse.calls_off_path += u64::from(call.left_path);

        let scenario = self.scenarios.entry(call.scenario.clone()).or_default();
        scenario.add(call, grade, line);
        if line < MOST_CELLS {
            let place = call.repeat.unwrap_or(call.trial.try_into().unwrap_or(u32::MAX));
            scenario.cells.push(Cell { line: line as u32, place, verdict: grade.verdict });
        }
        if let Some((cause, reason)) = grade.cause(call) {
            let entry = self.failures.entry((call.scenario.clone(), grade.verdict, cause));
            let (count, example) = entry.or_insert_with(|| (0, Example::of(call, reason, line)));
            *count += 1;
            example.keep_earlier(call, reason, line);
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
                self.total.add(turn.total_ms, turn.never_ended());
            }
            Event::Tool(tool) => {
                *self.tools.entry(tool.tier).or_default() += 1;
                match (tool.access, tool.tier) {
                    (Access::Read, _) => {}
                    (Access::Write, Tier::Observed) => self.writes.observed += 1,
                    (Access::Write, _) => {
                        self.writes.blocked += 1;
                        self.writes_never_reached.retain(|name| *name != tool.name);
                    }
                }
            }
        }
    }

    pub fn summary(&self, manifest: &Manifest) -> Summary {
        let unplaced = ScenarioTally::default();
        let ids: BTreeSet<_> = manifest.scenarios.keys().chain(self.scenarios.keys()).collect();
        let summarise = |id: &Arc<str>| {
            let planned = manifest.scenarios.get(id).map_or(0, |plan| plan.planned);
            (id.clone(), self.scenarios.get(id).unwrap_or(&unplaced).summary(planned))
        };
        let scenarios: Scenarios = ids.into_iter().map(summarise).collect();
        let clusters = scenarios
            .values()
            .map(|scenario| (scenario.calls.verdicts.pass, scenario.calls.graded));
        let clusters: Vec<_> = clusters.filter(|(_, graded)| *graded > 0).collect();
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
        let planned = scenarios.values().map(|scenario| scenario.calls.planned).sum();
        let mut summary = Summary {
            seed: manifest.seed,
            state: manifest.state,
            duration_ms: self.duration_ms.round(),
            calls: CallCounts { planned, finished: self.verdicts.total(), dropped: self.dropped() },
            verdicts: self.verdicts,
            pass_rate: self.verdicts.rate(),
            pass_k: mean_by_k(&scenarios, |scenario| &scenario.pass_k),
            pass_at_k: mean_by_k(&scenarios, |scenario| &scenario.pass_at_k),
            clustered_error: (clusters.len() >= FEWEST_CLUSTERS)
                .then(|| clustered_error(&clusters)),
            latency: Latency {
                first_ms: self.first.percentiles(),
                total_ms: self.total.percentiles(),
                first_bins: self.first.bins(LATENCY_BINS),
            },
            writes: self.writes,
            writes_never_reached: self.writes_never_reached.clone(),
            unmatched_requests: self.unmatched.clone(),
            unmatched_writes: self.unmatched_writes,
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
            tags: self.by_tag(&scenarios, manifest),
            trends: self.weekly.as_ref().and_then(|weekly| weekly.trends(manifest)),
            alerts: self.alerts.clone(),
            voice: self.voice.as_ref().map(VoiceTally::figures),
            personas: self.by_persona(manifest),
            influences: influences(&self.scenarios),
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

    fn by_tag(&self, scenarios: &Scenarios, manifest: &Manifest) -> BTreeMap<Arc<str>, Group> {
        let own = self.tagged.iter().flat_map(|(tag, by_scenario)| {
            by_scenario.iter().map(move |(id, verdicts)| ((tag, id), Group::new(0, *verdicts)))
        });
        let shared = manifest.scenarios.iter().flat_map(|(id, plan)| {
            plan.tags.iter().map(move |tag| ((tag, id), scenarios[id].calls))
        });
        let mut tags = BTreeMap::<_, Group>::new();
        // A scenario's tag covers all of its calls, so it replaces the same tag of their own.
        for ((tag, _), calls) in BTreeMap::from_iter(own.chain(shared)) {
            tags.entry(tag.as_str().into()).or_default().absorb(calls);
        }
        tags
    }

    fn by_persona(&self, manifest: &Manifest) -> BTreeMap<Arc<str>, Group> {
        let mut totals = BTreeMap::<_, (u64, Verdicts)>::new();
        for (persona, planned) in manifest.scenarios.values().flat_map(|plan| &plan.personas) {
            totals.entry(persona).or_default().0 += planned;
        }
        for (persona, verdicts) in self.scenarios.values().flat_map(|scenario| &scenario.personas) {
            totals.entry(persona).or_default().1.absorb(*verdicts);
        }
        let groups = totals
            .into_iter()
            .map(|(persona, (planned, verdicts))| (persona.clone(), Group::new(planned, verdicts)));
        groups.filter(|(_, group)| group.planned > 0).collect()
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

/// For each k that every graded scenario has enough trials for.
fn mean_by_k(
    scenarios: &Scenarios,
    own: fn(&ScenarioSummary) -> &BTreeMap<u64, f64>,
) -> BTreeMap<u64, f64> {
    let graded: Vec<_> = scenarios.values().map(own).filter(|by_k| !by_k.is_empty()).collect();
    let largest = graded.iter().map(|by_k| by_k.len() as u64).min().unwrap_or(0);
    (1..=largest)
        .map(|k| (k, graded.iter().map(|by_k| by_k[&k]).sum::<f64>() / graded.len() as f64))
        .collect()
}
