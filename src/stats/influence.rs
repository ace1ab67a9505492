//! Whether failures follow a persona or an injected fault, more than chance would have them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::difference::{Moments, shared_alpha, stratified_test};
use super::scenario::ScenarioTally;

/// The chance of naming any influence in a run that has none.
const ALPHA: f64 = 0.05;

#[derive(Clone, Serialize)]
pub struct Influence {
    pub kind: Kind,
    /// A persona's id, or the tool that was made to fail.
    pub name: String,
    /// Null if it shows over several scenarios together.
    pub scenario: Option<Arc<str>>,
    /// Failed and graded calls, with it and without.
    pub with: (u64, u64),
    pub without: (u64, u64),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Persona,
    Fault,
}

/// Calls are compared only within a scenario, or a persona would be blamed for playing a hard one.
pub fn influences(scenarios: &BTreeMap<Arc<str>, ScenarioTally>) -> Vec<Influence> {
    let mut by_factor = BTreeMap::<_, Vec<Influence>>::new();
    for (id, tally) in scenarios {
        let personas = tally.personas.iter().map(|(name, calls)| (Kind::Persona, &**name, calls));
        for (kind, name, calls) in
            personas.chain(tally.faults.iter().map(|(tool, calls)| (Kind::Fault, &**tool, calls)))
        {
            let with = (calls.fail, calls.graded());
            let without = (tally.verdicts.fail - with.0, tally.verdicts.graded() - with.1);
            if with.1 > 0 && without.1 > 0 {
                let one = Influence {
                    kind,
                    name: name.into(),
                    scenario: Some(id.clone()),
                    with,
                    without,
                };
                by_factor.entry((kind, name)).or_default().push(one);
            }
        }
    }
    let test = |strata: &[Influence]| {
        let sample = |(failed, graded)| Moments::of_passes(graded - failed, graded);
        stratified_test(
            &strata.iter().map(|one| [sample(one.without), sample(one.with)]).collect::<Vec<_>>(),
        )
    };
    let groups =
        by_factor.values().flat_map(|all| all.chunks(1).chain((all.len() > 1).then_some(&all[..])));
    let alpha = shared_alpha(ALPHA, &groups.map(test).collect::<Vec<_>>());
    let found = by_factor.values().flat_map(|all| {
        let alone: Vec<_> =
            all.chunks(1).filter(|one| test(one).fall <= alpha).flatten().cloned().collect();
        if alone.len() == 1 || all.len() == 1 || test(all).fall > alpha {
            return alone;
        }
        let sum = |side: fn(&Influence) -> (u64, u64)| {
            all.iter().map(side).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1))
        };
        vec![Influence {
            scenario: None,
            with: sum(|one| one.with),
            without: sum(|one| one.without),
            ..all[0].clone()
        }]
    });
    found.collect()
}
