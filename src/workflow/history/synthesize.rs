//! `ringers synthesize RUN`: personas and weighted scenarios from a body of calls.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use strum::VariantNames;

use super::{dialogue, draft_goal, drafter, prose, sample, slug, tell_cost, unusable};
use crate::caller::Behaviour;
use crate::exchange::redaction::Redactor;
use crate::exchange::toml_text::document;
use crate::grade::Drafter;
use crate::record::Call;
use crate::report::{Document, grouped, percent, plural};
use crate::settings::Purpose;
use crate::workflow::writing::Drafts;
use crate::workflow::{Context, Exit, Stop, note};

const CALLS_PER_REQUEST: usize = 8;
/// Of a call's messages, for sorting it. They show what it is about.
const OPENING: usize = 12;
const EXAMPLES: usize = 3;
const AT_ONCE: usize = 4;
/// An intent with less than this share of the calls is rare.
const COMMON: f64 = 0.1;
const SORT: &str = "Label every call with its intent, which is what the customer wants, and its manner, which is how they behave. Each label is \
one to four words, such as \"cancel-booking\" or \"impatient\". Use a label from `intents` or `manners` wherever it fits, and make a new one only for \
something different. Keep an unusual intent apart from a common one.";
const MANNER: &str = "These customers behave alike. Describe how, in two sentences to an actor who will play them, addressed as \"you\". Say nothing \
of what they want. In `behaviours`, list those of `known_behaviours` that plainly fit, or none.";

#[derive(Deserialize)]
struct Sorted {
    calls: Vec<Labelled>,
}

#[derive(Deserialize)]
struct Labelled {
    number: usize,
    intent: String,
    manner: String,
}

#[derive(Deserialize)]
struct Manner {
    manner: String,
    #[serde(default)]
    behaviours: Vec<String>,
}

/// Calls by their label, each with its other label.
type Groups<'c> = BTreeMap<String, Vec<(&'c Call, String)>>;

pub async fn synthesize(context: &Context, run: &Path, most: usize) -> Result<Exit, Stop> {
    let (folder, outline) = (context.open(run)?, context.outline(Purpose::Grading, Drafts::new())?);
    let (drafter, (calls, total)) = (&drafter(&outline.grading)?, sample(&folder, most)?);
    note(&format!("Reading {} of {}", grouped(calls.len() as u64), plural(total, "call")));
    let (mut intents, mut manners) = (Groups::new(), Groups::new());
    // One after another, so that each request can use the labels so far.
    for batch in calls.chunks(CALLS_PER_REQUEST) {
        let batch: Vec<_> = batch.iter().map(|(call, _)| call).collect();
        for (call, [intent, manner]) in
            batch.iter().zip(sort(drafter, &batch, [&intents, &manners]).await?)
        {
            intents.entry(intent.clone()).or_default().push((call, manner.clone()));
            manners.entry(manner).or_default().push((call, intent));
        }
    }
    let goals = stream::iter(intents.values()).map(async |group| {
        draft_goal(drafter, &mut Redactor::of(examples(group)), &examples(group)).await
    });
    let goals: Vec<_> = goals.buffered(AT_ONCE).try_collect().await?;
    let personas: Vec<_> = stream::iter(manners.values())
        .map(|group| draft_persona(drafter, examples(group)))
        .buffered(AT_ONCE)
        .try_collect()
        .await?;
    tell_cost(drafter);

    let heading = |group: &[(&Call, String)]| {
        let ids =
            Vec::from_iter(group.iter().map(|(call, _)| Redactor::of([*call]).scrub(&call.id)));
        format!(
            "Drafted by a model from {} of the {} read in {}: {}",
            plural(ids.len() as u64, "call"),
            calls.len(),
            folder.path().display(),
            ids.join(", ")
        )
    };
    let (mut drafts, mut persona_ids, mut written) = (Drafts::new(), BTreeMap::new(), Vec::new());
    let mut add =
        |kind: &str, label: &str, group: &[(&Call, String)], sections: &[(&str, Value)]| {
            let id = context.free_id(kind, label, &drafts);
            let file = format!("{kind}/{id}.toml");
            drafts.insert(file.clone(), document(&heading(group), sections));
            written.push((file, Vec::from_iter(group.iter().map(|(call, _)| call.id.clone()))));
            id
        };
    for ((label, group), persona) in manners.iter().zip(personas) {
        persona_ids.insert(label, add("personas", label, group, &[("", persona)]));
    }
    for ((label, group), goal) in intents.iter().zip(goals) {
        let rarity =
            if (group.len() as f64) < COMMON * calls.len() as f64 { "rare" } else { "common" };
        let played_by: BTreeSet<_> = group.iter().map(|(_, manner)| &persona_ids[manner]).collect();
        let sections = [
            ("", json!({"tags": ["synthesized", rarity], "goal": goal, "personas": played_by})),
            (
                "Its share of the calls, out of 100.",
                json!({"weight": (group.len() as f64 * 1e4 / calls.len() as f64).round() / 100.0}),
            ),
        ];
        add("scenarios", label, group, &sections);
    }
    context.add(drafts)?;
    written.sort_by_key(|(file, ids)| (file.starts_with("personas"), std::cmp::Reverse(ids.len())));
    context.print(&json!({"files": BTreeMap::from_iter(written.clone())}), || {
        let rows = written.iter().map(|(file, ids)| vec![file.clone(), grouped(ids.len() as u64), percent(ids.len() as f64 / calls.len() as f64)]);
        let mut document = Document::default();
        document.table([["wrote", "calls", "share"].map(String::from).into()].into_iter().chain(rows).collect());
        document.prose("Read them for personal details, and give them checks. Then: ringers run --tag synthesized --calls 100");
        document
    })?;
    Ok(Exit::Success)
}

fn examples<'c>(group: &[(&'c Call, String)]) -> Vec<&'c Call> {
    group.iter().take(EXAMPLES).map(|(call, _)| *call).collect()
}

/// The intent and the manner of each call.
async fn sort(
    drafter: &Drafter<'_>,
    calls: &[&Call],
    [intents, manners]: [&Groups<'_>; 2],
) -> Result<Vec<[String; 2]>, Stop> {
    let shown = calls.iter().zip(1..).map(|(call, number)| {
        let mut messages = dialogue(&mut Redactor::of([*call]), call, false);
        messages.truncate(OPENING);
        json!({"number": number, "messages": messages})
    });
    let material = json!({"intents": Vec::from_iter(intents.keys()), "manners": Vec::from_iter(manners.keys()), "calls": shown.collect::<Value>()});
    let accept = |sorted: Sorted| {
        let labels = calls.iter().zip(1..).map(|(call, number)| {
            let own = sorted
                .calls
                .iter()
                .find(|call| call.number == number)
                .ok_or(format!("call {number} has no labels"))?;
            let mut redactor = Redactor::of([*call]);
            Ok([slug(&redactor.scrub(&own.intent))?, slug(&redactor.scrub(&own.manner))?])
        });
        labels.collect()
    };
    let form = json!({"calls": [{"number": 1, "intent": "a label", "manner": "a label"}]});
    drafter.draft((SORT, form), &material, accept).await.map_err(unusable)
}

async fn draft_persona(drafter: &Drafter<'_>, calls: Vec<&Call>) -> Result<Value, Stop> {
    let mut redactor = Redactor::of(calls.iter().copied());
    let material = json!({"known_behaviours": Behaviour::VARIANTS, "calls": Vec::from_iter(calls.iter().map(|call| dialogue(&mut redactor, call, false)))});
    let accept = |Manner { manner, behaviours }| match behaviours
        .iter()
        .find(|name| name.parse::<Behaviour>().is_err())
    {
        Some(name) => Err(format!("`{name}` is not among the known behaviours")),
        None => Ok((prose(manner, "the manner")?, BTreeSet::from_iter(behaviours))),
    };
    let form = json!({"manner": "the description", "behaviours": ["a known behaviour"]});
    let (manner, behaviours) =
        drafter.draft((MANNER, form), &material, accept).await.map_err(unusable)?;
    Ok(json!({"manner": redactor.drafted(&manner), "behaviours": behaviours}))
}
