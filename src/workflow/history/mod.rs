//! The commands in which the judge's model drafts project files from calls. It sees no personal detail that we can find.

mod dialogue;
mod suggest;
mod synthesize;
mod vary;

use std::collections::BTreeMap;

use dialogue::dialogue;
use heck::ToKebabCase;
use serde::Deserialize;
use serde_json::json;
pub use suggest::suggest;
pub use synthesize::synthesize;
pub use vary::vary;

use super::export::is_sound;
use super::{Stop, note};
use crate::exchange::redaction::Redactor;
use crate::grade::{Drafter, Grading};
use crate::record::{Call, Grade, Identity, RunFolder};
use crate::report::sitting_text;
use crate::seed::Seed;

const LONGEST_NAME: usize = 48;
const LONGEST_TEXT: usize = 4000;
const GOAL: &str = "Write the brief for an actor who will play the customer of these calls. Address the actor as \"you\". Say what they want, \
the facts of their case, and what they do that shapes the call, such as changing their mind. Leave out what the agent said or did, and how it ended.";

pub(super) fn drafter(grading: &Grading) -> Result<Drafter<'_>, Stop> {
    let help = "add a [judge] table, with its `url` and `model`, to ringers.toml";
    let judge = grading
        .judge
        .as_ref()
        .ok_or_else(|| Stop::bad_input(format!("this needs the judge's model\n  help: {help}")))?;
    Ok(Drafter::new(judge, &grading.secrets))
}

pub(super) fn tell_cost(drafter: &Drafter) {
    let (requests, tokens) = drafter.spent.get();
    note(&sitting_text(requests, 0, tokens, drafter.price()));
}

fn unusable(why: String) -> Stop {
    Stop::no_verdict(format!("{why}; nothing was written"))
}

/// As a template.
pub(super) async fn draft_goal(
    drafter: &Drafter<'_>,
    redactor: &mut Redactor,
    calls: &[&Call],
) -> Result<String, Stop> {
    #[derive(Deserialize)]
    struct Reply {
        goal: String,
    }
    let material =
        json!({"calls": Vec::from_iter(calls.iter().map(|call| dialogue(redactor, call, false)))});
    let goal = drafter
        .draft((GOAL, json!({"goal": "the brief"})), &material, |Reply { goal }| {
            prose(goal, "the goal")
        })
        .await;
    Ok(redactor.drafted(&goal.map_err(unusable)?))
}

fn prose(text: String, what: &str) -> Result<String, String> {
    let is_stray = |tag: &str| {
        !Identity::FIELDS.iter().any(|field| {
            tag.trim_start().strip_prefix("caller.").is_some_and(|rest| rest.starts_with(field))
        })
    };
    if text.split("{{").skip(1).any(|tag| tag.contains("caller") && is_stray(tag)) {
        return Err(format!(
            "{what} has an unknown tag; the fields of `caller` are {}",
            Identity::FIELDS.join(", ")
        ));
    }
    match text.trim().len() {
        ..8 => Err(format!("{what} says nothing")),
        8..=LONGEST_TEXT => Ok(text),
        _ => Err(format!("{what} is too long")),
    }
}

/// Fit to name a file or a check.
fn slug(name: &str) -> Result<String, String> {
    let slug = name.to_kebab_case();
    Some(slug)
        .filter(|slug| (1..=LONGEST_NAME).contains(&slug.len()))
        .ok_or(format!("`{name}` is not a name of a few words"))
}

/// At most `most` of the calls in which someone spoke, always the same ones, and how many such there are.
fn sample(folder: &RunFolder, most: usize) -> Result<(Vec<(Call, Grade)>, u64), Stop> {
    let (mut kept, mut count) = (BTreeMap::new(), 0);
    for graded in folder.graded_calls()? {
        let (call, grade) = graded?;
        if is_sound(grade.verdict) && call.lines().next().is_some() {
            count += 1;
            kept.insert((Seed::new(0).branch(&call.id).below(u64::MAX), count), (call, grade));
            (kept.len() > most).then(|| kept.pop_last());
        }
    }
    if kept.is_empty() {
        return Err(Stop::bad_input(format!(
            "{} has no call to learn from",
            folder.path().display()
        )));
    }
    Ok((kept.into_values().collect(), count))
}
