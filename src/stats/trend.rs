//! Pass rates week by week, for calls that were made over a long time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::Rate;
use crate::record::{Call, Grade, Manifest, Outcome, Verdict};

const MOST_WEEKS: usize = 12;
const MOST_ROWS: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    All,
    Check,
    Scenario,
    Tag,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Week {
    pub calls: u64,
    pub graded: u64,
    pub pass: u64,
    pub pass_rate: Rate,
}

/// Each row's counts, by the Monday of their week in UTC.
#[derive(Default)]
pub struct Weekly(BTreeMap<(Subject, Arc<str>), BTreeMap<Date, Week>>);

#[derive(Serialize)]
pub struct Trends {
    /// Up to that of the latest call.
    pub weeks: Vec<Date>,
    pub rows: Vec<Trend>,
}

#[derive(Serialize)]
pub struct Trend {
    pub subject: Subject,
    pub name: Arc<str>,
    pub weeks: Vec<Week>,
}

impl Week {
    fn absorb(&mut self, other: &Self) {
        (self.calls, self.graded, self.pass) =
            (self.calls + other.calls, self.graded + other.graded, self.pass + other.pass);
    }
}

impl Weekly {
    pub fn add(&mut self, call: &Call, grade: &Grade) {
        let Some(day) = call.began.map(|began| TimeZone::UTC.to_datetime(began).date()) else {
            return;
        };
        let monday = day.saturating_sub(day.weekday().to_monday_zero_offset().days());
        let mut count = |key, (passed, failed): (bool, bool)| {
            if self.0.len() < MOST_ROWS || self.0.contains_key(&key) {
                let one = Week {
                    calls: 1,
                    graded: (passed || failed).into(),
                    pass: passed.into(),
                    ..Week::default()
                };
                self.0.entry(key).or_default().entry(monday).or_default().absorb(&one);
            }
        };
        let verdict = (grade.verdict == Verdict::Pass, grade.verdict == Verdict::Fail);
        count((Subject::All, "all".into()), verdict);
        for check in grade.checks.iter().filter(|check| check.result != Outcome::NotApplicable) {
            count(
                (Subject::Check, check.name.clone()),
                (check.result == Outcome::Pass, check.result == Outcome::Fail),
            );
        }
        count((Subject::Scenario, call.scenario.clone()), verdict);
        call.tags.iter().for_each(|tag| count((Subject::Tag, tag.as_str().into()), verdict));
    }

    /// Nothing, if no call has a date.
    pub fn trends(&self, manifest: &Manifest) -> Option<Trends> {
        let mut rows = self.0.clone();
        for (id, plan) in &manifest.scenarios {
            let own = self.0.get(&(Subject::Scenario, id.clone())).into_iter().flatten();
            for ((monday, week), tag) in own.flat_map(|week| {
                BTreeSet::from_iter(&plan.tags).into_iter().map(move |tag| (week, tag))
            }) {
                let key = (Subject::Tag, tag.as_str().into());
                // Calls that bring their scenario's tags with them are counted already.
                if !self.0.contains_key(&key) {
                    rows.entry(key).or_default().entry(*monday).or_default().absorb(week);
                }
            }
        }
        let all = self.0.values().next()?;
        let (first, last) = (all.first_key_value()?.0, all.last_key_value()?.0);
        let mut weeks: Vec<_> =
            last.series(-1.week()).take(MOST_WEEKS).take_while(|monday| monday >= first).collect();
        weeks.reverse();
        let rows = rows.into_iter().map(|((subject, name), by_week)| {
            let each = weeks.iter().map(|monday| by_week.get(monday).copied().unwrap_or_default());
            Trend {
                subject,
                name,
                weeks: each
                    .map(|week| Week { pass_rate: Rate::of(week.pass, week.graded), ..week })
                    .collect(),
            }
        });
        Some(Trends { rows: rows.collect(), weeks })
    }
}
