//! `ringers synthesize --vary`: the same scenario in other words, or with another story.

use std::collections::BTreeSet;

use regex::regex;
use serde::Deserialize;
use serde_json::json;
use toml_edit::{Array, DocumentMut, Value, value};

use super::{drafter, prose, slug, tell_cost, unusable};
use crate::exchange::toml_text::comment;
use crate::settings::{Purpose, read_text, suggest};
use crate::workflow::selection::id_in;
use crate::workflow::writing::Drafts;
use crate::workflow::{Context, Exit, Stop};

const TASK: &str = "The material is a test scenario: the customer's `goal`, the exact lines of their `script`, or both, and the checks on the agent. \
Write `count` variations that differ from it and from each other. Make half of them a \"rephrasing\", the same request in other words, and half a \
\"reframing\", the same need inside another story, as when the item to be returned was a gift. The checks must still hold for each. Keep every {{ … }} tag \
and add none. Give `goal` only if the scenario has one, and otherwise \"\". Give as many script lines as it has, each doing the job of the one that it replaces.";

#[derive(Deserialize)]
struct Reply {
    variations: Vec<Variation>,
}

#[derive(Deserialize)]
struct Variation {
    name: String,
    kind: String,
    #[serde(default)]
    goal: String,
    #[serde(default)]
    script: Vec<String>,
}

pub async fn vary(context: &Context, name: &str, count: usize) -> Result<Exit, Stop> {
    let (id, outline) = (id_in(name), context.outline(Purpose::Grading, Drafts::new())?);
    let (Some(scenario), drafter) =
        (outline.resolved["scenarios"].get(id), drafter(&outline.grading)?)
    else {
        let help = suggest(id, outline.grading.scenarios.keys().map(|id| &**id));
        return Err(Stop::bad_input(format!("there is no scenario `{id}`\n  help: {help}")));
    };
    let mut original: DocumentMut = read_text(&context.dir.join(format!("scenarios/{id}.toml")))?
        .text
        .parse()
        .map_err(Stop::bad_input)?;
    let words: Vec<_> = spoken_parts(&mut original)
        .iter()
        .map(|part| part.as_str().map_or_else(|| part.to_string(), String::from))
        .collect();
    let has_goal = original.contains_key("goal");
    if words.is_empty() {
        return Err(Stop::bad_input(format!("{id} has no goal or script to vary")));
    }
    let (goal, script) = words.split_at(has_goal.into());
    let material = json!({"count": count, "goal": goal.first(), "script": script, "facts": scenario["facts"], "checks": scenario["checks"]});
    let accept = |Reply { variations }| {
        let mut seen = BTreeSet::from([words.clone()]);
        let each =
            variations.into_iter().take(count).map(|Variation { name, kind, goal, script }| {
                let own: Vec<_> = has_goal
                    .then(|| prose(goal, "a goal"))
                    .transpose()?
                    .into_iter()
                    .chain(script)
                    .collect();
                match () {
                    _ if !["rephrasing", "reframing"].contains(&&*kind) => {
                        Err(format!("the kind `{kind}` is neither rephrasing nor reframing"))
                    }
                    _ if own.len() != words.len()
                        || own.iter().any(|line| line.trim().is_empty()) =>
                    {
                        Err(format!("`{name}` does not have as many script lines as the scenario"))
                    }
                    _ if tags_in(&own) != tags_in(&words) => Err(format!(
                        "`{name}` must have these tags and no other: {:?}",
                        tags_in(&words)
                    )),
                    _ if !seen.insert(own.clone()) => {
                        Err(format!("`{name}` repeats the scenario or another variation"))
                    }
                    _ => Ok((slug(&name)?, kind, own)),
                }
            });
        let all: Vec<_> = each.collect::<Result<_, String>>()?;
        if all.len() == count { Ok(all) } else { Err(format!("there must be {count} variations")) }
    };
    let form = json!({"variations": [{"name": "two or three words", "kind": "rephrasing or reframing", "goal": "the new goal", "script": ["a new line"]}]});
    let variations = drafter.draft((TASK, form), &material, accept).await.map_err(unusable)?;
    tell_cost(&drafter);

    let mut drafts = Drafts::new();
    for (name, kind, own) in variations {
        let mut file = original.clone();
        spoken_parts(&mut file).into_iter().zip(own).for_each(|(part, words)| {
            let decor = std::mem::replace(part, words.into()).decor().clone();
            *part.decor_mut() = decor;
        });
        let tags = outline.grading.scenarios[id]
            .1
            .iter()
            .map(String::as_str)
            .filter(|tag| *tag != "variation");
        file["tags"] = value(Array::from_iter(tags.chain(["variation"])));
        let heading = comment(&format!(
            "A {kind} of {id}, drafted by a model. See that its checks still fit."
        ));
        let own_id = context.free_id("scenarios", &format!("{id}-{name}"), &drafts);
        drafts.insert(format!("scenarios/{own_id}.toml"), heading + &file.to_string());
    }
    let files = context.add(drafts)?;
    context.print(&json!({"files": files}), || {
        files.iter().map(|path| format!("Wrote {}\n", path.display())).collect::<String>()
            + "Read them, then: ringers run --tag variation"
    })?;
    Ok(Exit::Success)
}

/// The goal, and then the words of each script line that has any.
fn spoken_parts(file: &mut DocumentMut) -> Vec<&mut Value> {
    fn words(line: &mut Value) -> Vec<&mut Value> {
        match line {
            Value::Array(lines) => lines.iter_mut().flat_map(words).collect(),
            Value::InlineTable(line) => line.get_mut("say").into_iter().collect(),
            text => vec![text],
        }
    }
    file.get_mut("script").into_iter().for_each(toml_edit::Item::make_value);
    let mut parts: Vec<_> =
        file.iter_mut().filter(|(key, _)| ["goal", "script"].contains(&key.get())).collect();
    parts.sort_by_key(|(key, _)| key.get() == "script");
    parts.into_iter().filter_map(|(_, item)| item.as_value_mut()).flat_map(words).collect()
}

/// Without their spaces. An opening that is never closed counts as one.
fn tags_in(texts: &[String]) -> BTreeSet<String> {
    texts
        .iter()
        .flat_map(|text| regex!(r"(?s)\{\{.*?\}\}|\{%.*?%\}|\{[{%#]").find_iter(text))
        .map(|tag| tag.as_str().replace(' ', ""))
        .collect()
}
