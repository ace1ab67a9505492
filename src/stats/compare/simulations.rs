//! Seeded comparisons of agents whose true rates are known.

use super::*;
use crate::record::{AgentTurn, Call, CheckResult, Event, Grade, Outcome as Result, Verdict};
use crate::seed::Seed;

const MARGINS: Margins = Margins { rate: 0.05, latency_share: 0.1, latency_ms: 50.0 };

/// A suite of 20 scenarios and 10 trials.
#[derive(Clone, Copy)]
struct Agent {
    checks: u64,
    /// By scenario, the chance that a call passes all its checks.
    pass_rate: fn(u64) -> f64,
    slowness: f64,
}

const USUAL: Agent =
    Agent { checks: 10, pass_rate: |scenario| 0.5 + scenario as f64 / 40.0, slowness: 1.0 };

fn run(agent: Agent, seed: Seed, subjects: &mut Subjects) -> Side {
    let blank = r#"{"id": "", "scenario": "", "trial": 0, "synthetic": true, "session": "", "today": "2027-01-01",
        "caller": {}, "facts": {}, "end": "max_turns", "events": []}"#;
    let (mut call, mut side) = (serde_json::from_str::<Call>(blank).unwrap(), Side::default());
    let names: Vec<Arc<str>> = (0..30).map(|name| name.to_string().into()).collect();
    for line in 0..200 {
        let (scenario, draw) = (line / 10, |nth| seed.nth(line).nth(nth).fraction());
        let each = (agent.pass_rate)(scenario).powf(1.0 / agent.checks as f64);
        let result = |nth| {
            CheckResult::new(
                names[nth as usize].clone(),
                if draw(nth) < each { Result::Pass } else { Result::Fail },
                String::new(),
            )
        };
        let checks: Vec<_> = (0..agent.checks).map(result).collect();
        let verdict = if checks.iter().all(|check| check.result == Result::Pass) {
            Verdict::Pass
        } else {
            Verdict::Fail
        };
        // A slow call is slow in every turn, and the tail is long.
        let ms =
            |turn| Some(agent.slowness * 400.0 * (1.0 - draw(99).ln()) * (0.9 + draw(turn) / 5.0));
        call.events = (50..53)
            .map(|turn| {
                Event::Agent(AgentTurn {
                    first_ms: ms(turn),
                    total_ms: ms(turn),
                    ..Default::default()
                })
            })
            .collect();
        (call.scenario, call.trial) = (names[scenario as usize].clone(), line % 10);
        side.add(&call, &Grade { call: String::new(), verdict, checks }, line, subjects);
    }
    side
}

fn comparisons(agents: [Agent; 2], paired: bool, count: u64) -> Vec<Comparison> {
    let one = |nth| {
        let mut subjects = Subjects::default();
        let sides =
            [0, 1].map(|side| run(agents[side], Seed::new(nth).nth(side as u64), &mut subjects));
        compare(&sides, &subjects, paired, 200, MARGINS)
    };
    (0..count).map(one).collect()
}

fn share(all: &[Comparison], holds: impl Fn(&Comparison) -> bool) -> f64 {
    all.iter().filter(|one| holds(one)).count() as f64 / all.len() as f64
}

fn is_flagged(comparison: &Comparison) -> bool {
    comparison.outcome == Outcome::Regression
}

#[test]
fn identical_agents_are_flagged_at_most_one_time_in_twenty() {
    for paired in [true, false] {
        let all = comparisons([USUAL; 2], paired, 200);
        let flagged = share(&all, is_flagged);
        let changes: Vec<_> = all.iter().flat_map(|one| &one.changes).collect();
        let covered = changes
            .iter()
            .filter(|change| change.low <= Some(0.0) && change.high.is_none_or(|high| high >= 0.0));
        let covered = covered.count() as f64 / changes.len() as f64;
        let unsettled = share(&all, |one| one.outcome == Outcome::UnsettledFall);
        println!("paired {paired}: {flagged} flagged, {unsettled} unsettled, {covered} covered");
        assert!(flagged <= 0.05 && covered >= 0.94, "{flagged} flagged, {covered} covered");
    }
}

#[test]
fn a_fall_from_ninety_to_seventy_five_is_caught_nine_times_in_ten() {
    let agents = [
        Agent { checks: 1, pass_rate: |_| 0.9, ..USUAL },
        Agent { checks: 1, pass_rate: |_| 0.75, ..USUAL },
    ];
    for paired in [true, false] {
        let caught = share(&comparisons(agents, paired, 200), is_flagged);
        println!("paired {paired}: {caught} caught");
        assert!(caught >= 0.9, "{caught}");
    }
}

#[test]
fn one_scenario_that_breaks_among_noisy_ones_is_always_caught() {
    let before =
        Agent { checks: 30, pass_rate: |scenario| if scenario == 0 { 1.0 } else { 0.3 }, ..USUAL };
    let after = Agent { pass_rate: |scenario| if scenario == 0 { 0.0 } else { 0.3 }, ..before };
    let names_it = |one: &Comparison| {
        one.changes.iter().any(|change| {
            (change.kind, &*change.name, change.finding) == (Kind::Scenario, "0", Finding::Worse)
        })
    };
    for paired in [true, false] {
        assert_eq!(share(&comparisons([before, after], paired, 20), names_it), 1.0);
    }
}

#[test]
fn a_slower_agent_is_worse_and_a_quicker_one_better() {
    let slow = Agent { slowness: 1.5, ..USUAL };
    for (agents, expected) in [([USUAL, slow], Finding::Worse), ([slow, USUAL], Finding::Better)] {
        let found = |one: &Comparison| {
            one.changes
                .iter()
                .any(|change| change.name == "first words p50" && change.finding == expected)
        };
        assert!(share(&comparisons(agents, true, 20), found) >= 0.9);
    }
}
