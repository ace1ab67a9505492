//! `ringers suggest`: new checks, as drafts that have been tried on the run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{dialogue, drafter, prose, sample, slug, tell_cost, unusable};
use crate::exchange::redaction::Redactor;
use crate::exchange::toml_text::{comment, document, literal};
use crate::record::{Call, Event, Grade, Limits, Manifest, Outcome, RunFolder};
use crate::report::{Document, grouped, percent, plural};
use crate::settings::Purpose;
use crate::workflow::grading::Pass;
use crate::workflow::purse::Purse;
use crate::workflow::signals::Signals;
use crate::workflow::writing::Drafts;
use crate::workflow::{Context, Exit, Stop, note};

const CALLS_SHOWN: usize = 10;
const MOST_CHECKS: usize = 8;
const IDS_NAMED: usize = 20;
const LONGEST_PROMPT: usize = 12_000;
const TASK: &str = "Propose up to 6 checks that every call to this agent should pass, and that `existing_checks` do not cover. Look first for \
mistakes that the agent makes in these calls, and then for rules in its prompt. Each check has one `kind`: \"order\", where `tool` must come after the tool \
`after`; \"at_most_once\", where `tool` must not be called twice; \"never_says\", where `text` is a short phrase that the agent must not say; or \"requirement\", \
where `text` is one thing that the agent must do, which a reader can answer with yes or no, and `applies_when` is any condition on it. Use only names from `tools`. \
Leave the fields that a kind does not use as \"\". `confidence`, from 0 to 1, is the chance that a call which fails the check has a real fault.";

#[derive(Deserialize)]
struct Reply {
    checks: Vec<Proposal>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Proposal {
    name: String,
    why: String,
    confidence: Option<f64>,
    kind: String,
    tool: String,
    after: String,
    text: String,
    applies_when: String,
}

#[derive(Serialize)]
struct Suggestion {
    name: String,
    why: String,
    confidence: f64,
    check: Value,
    passed: u64,
    /// The ids of the calls that it fails.
    flagged: Vec<String>,
}

pub async fn suggest(context: &Context, run: &Path, most: usize) -> Result<Exit, Stop> {
    let (folder, outline) = (context.open(run)?, context.outline(Purpose::Grading, Drafts::new())?);
    let (_lock, manifest, grading) = (folder.lock()?, folder.manifest()?, &outline.grading);
    let (drafter, (calls, total)) = (drafter(grading)?, sample(&folder, most)?);
    let used = calls
        .iter()
        .flat_map(|(call, _)| &call.events)
        .filter_map(Event::as_tool)
        .map(|tool| &*tool.name);
    // A check may name only what the project knows, if it has an agent.
    let has_agent = outline.resolved["settings"].get("agent").is_some();
    let tools: BTreeSet<_> =
        used.filter(|_| !has_agent).chain(grading.access.keys().map(String::as_str)).collect();
    let existing: BTreeSet<_> = grading
        .scenarios
        .values()
        .map(|(checks, _)| checks)
        .chain([&grading.shared])
        .flat_map(|checks| checks.names())
        .collect();
    let shown = varied(&calls);
    let mut redactor = Redactor::of(shown.iter().map(|(call, _)| call));
    let prompt = manifest.briefing().prompt.map(|prompt| {
        redactor.study(&prompt);
        redactor.scrub(&prompt[..prompt.floor_char_boundary(LONGEST_PROMPT)])
    });
    let shown = shown.iter().map(|(call, grade)| json!({"verdict": grade.verdict, "messages": dialogue(&mut Redactor::of([call]), call, true)}));
    let material = json!({"prompt": prompt, "tools": tools, "existing_checks": existing, "calls": shown.collect::<Value>()});
    let form = json!({"checks": [{"name": "a few words", "why": "one sentence", "kind": "a kind", "tool": "", "after": "", "text": "", "applies_when": "", "confidence": 0.5}]});
    let redactor = std::cell::RefCell::new(redactor);
    let accept = |Reply { checks }| {
        let mut taken: BTreeSet<_> = existing.iter().map(|name| name.to_string()).collect();
        let each = checks.into_iter().take(MOST_CHECKS).map(|proposal| {
            let suggestion = proposal.validate(&tools, &mut redactor.borrow_mut())?;
            if taken.insert(suggestion.name.clone()) {
                Ok(suggestion)
            } else {
                Err(format!("a check is already named {}", suggestion.name))
            }
        });
        let (good, bad): (Vec<_>, Vec<_>) = each.partition(Result::is_ok);
        let complaints: Vec<_> = bad.into_iter().filter_map(Result::err).collect();
        if good.is_empty() && !complaints.is_empty() {
            Err(complaints.join("; "))
        } else {
            Ok((Vec::from_iter(good.into_iter().flatten()), complaints))
        }
    };
    let (mut suggestions, complaints) =
        drafter.draft((TASK, form), &material, accept).await.map_err(unusable)?;
    tell_cost(&drafter);
    complaints.iter().for_each(|why| note(&format!("warning: a proposal was dropped: {why}")));

    let file = format!("checks/{}.toml", context.free_id("checks", "suggested", &Drafts::new()));
    if try_on(
        context,
        (&folder, &manifest),
        &file,
        &mut suggestions,
        (most as f64 / total as f64).min(1.0),
    )
    .await?
    {
        return Ok(Exit::Interrupted);
    }
    for untried in suggestions.extract_if(.., |one| one.passed == 0 && one.flagged.is_empty()) {
        note(&format!("warning: {} was dropped, as it gave no verdict on any call", untried.name));
    }
    suggestions.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
    if !suggestions.is_empty() {
        let heading = comment(&format!(
            "Suggested by a model from {}. A draft decides nothing: remove `draft` from those that you want.",
            folder.path().display()
        ));
        context.add(
            [(
                file.clone(),
                heading + &suggestions.iter().map(Suggestion::text).collect::<String>(),
            )]
            .into(),
        )?;
    }
    context.print(
        &json!({"file": (!suggestions.is_empty()).then_some(&file), "checks": suggestions}),
        || told(&suggestions, &file),
    )?;
    Ok(Exit::Success)
}

/// Verdicts take turns, so that the model sees both what goes wrong and what goes right.
fn varied(calls: &[(Call, Grade)]) -> Vec<&(Call, Grade)> {
    let (mut turns, mut all) = (BTreeMap::<_, usize>::new(), Vec::from_iter(calls));
    all.sort_by_cached_key(|(_, grade)| {
        *turns.entry(grade.verdict).and_modify(|turn| *turn += 1).or_default()
    });
    all.truncate(CALLS_SHOWN);
    all
}

impl Proposal {
    fn validate(
        self,
        tools: &BTreeSet<&str>,
        redactor: &mut Redactor,
    ) -> Result<Suggestion, String> {
        let name = slug(&redactor.scrub(&self.name))?;
        let tool = |tool: &String| {
            tools
                .contains(&**tool)
                .then(|| tool.clone())
                .ok_or(format!("{name} names the unknown tool `{tool}`"))
        };
        let mut check = json!({"name": name});
        let own = match &*self.kind {
            "order" if self.tool != self.after => {
                json!({"kind": "tool", "tool": tool(&self.tool)?, "after": tool(&self.after)?})
            }
            "at_most_once" => json!({"kind": "tool", "tool": tool(&self.tool)?, "at_most": 1}),
            "never_says"
                if self.text.trim().len() > 2
                    && redactor.drafted(&self.text) == self.text.trim()
                    && !self.text.contains('{') =>
            {
                json!({"kind": "says", "never": literal(&format!("(?i){}", regex::escape(self.text.trim())))})
            }
            "requirement" => {
                let condition = Some(redactor.drafted(&self.applies_when))
                    .filter(|condition| !condition.is_empty());
                json!({"kind": "judge", "requirement": redactor.drafted(&prose(self.text, "a requirement")?), "applies_when": condition})
            }
            kind => {
                return Err(format!(
                    "{name} is not a whole check of a known kind, as `{kind}` should be"
                ));
            }
        };
        own.as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
            .for_each(|(key, value)| check[key] = value.clone());
        check["draft"] = true.into();
        let confidence = self
            .confidence
            .filter(|chance| (0.0..=1.0).contains(chance))
            .ok_or(format!("{name} has no confidence from 0 to 1"))?;
        Ok(Suggestion {
            name,
            why: redactor.scrub(&self.why),
            confidence,
            check,
            passed: 0,
            flagged: Vec::new(),
        })
    }
}

/// The judge sees this `share` of the calls, and the exact checks all. Gives whether it was interrupted.
async fn try_on(
    context: &Context,
    (folder, manifest): (&RunFolder, &Manifest),
    file: &str,
    suggestions: &mut [Suggestion],
    share: f64,
) -> Result<bool, Stop> {
    let mut checks = Vec::from_iter(suggestions.iter().map(|one| one.check.clone()));
    checks
        .iter_mut()
        .filter(|check| check["kind"] == "judge")
        .for_each(|check| check["sample"] = share.into());
    let trial = context.outline(
        Purpose::Grading,
        [(file.into(), document("", &[("", json!({"checks": checks}))]))].into(),
    )?;
    let (grading, names) =
        (&trial.grading, Vec::from_iter(suggestions.iter().map(|one| one.name.clone())));
    let (narrowed, mut signals) = (grading.shared.only(&names), Signals::catch()?);
    let judge = grading.judge.as_ref().filter(|_| narrowed.has_judged());
    let purse = Purse::new(Limits::default(), [None; 3])?;
    let count = |_, (), grade: Grade| {
        for (result, one) in grade.checks.iter().filter_map(|result| {
            Some((result.result, names.iter().position(|name| **name == *result.name)?))
        }) {
            suggestions[one].passed += u64::from(result == Outcome::Pass);
            suggestions[one].flagged.extend((result == Outcome::Fail).then(|| grade.call.clone()));
        }
        Ok(())
    };
    let pass =
        Pass { grading, folder, manifest, judge, signals: judge.map(|_| &mut signals), purse };
    Ok(pass
        .run(folder.calls()?.map(|call| call.map(|call| (call, ()))), |_| &narrowed, count)
        .await?)
}

impl Suggestion {
    fn flags(&self, most: usize) -> String {
        let more = self
            .flagged
            .len()
            .checked_sub(most)
            .filter(|more| *more > 0)
            .map(|more| format!(" and {} more", grouped(more as u64)));
        self.flagged[..self.flagged.len().min(most)].join(", ") + &more.unwrap_or_default()
    }

    fn counts(&self) -> String {
        format!(
            "{} of {}",
            grouped(self.flagged.len() as u64),
            grouped(self.passed + self.flagged.len() as u64)
        )
    }

    fn text(&self) -> String {
        let about = format!(
            "{}\nThe model's confidence is {}. It flags {} calls. {}",
            self.why,
            percent(self.confidence),
            self.counts(),
            self.flags(IDS_NAMED)
        );
        format!("\n{}[[checks]]{}", comment(&about), document("", &[("", self.check.clone())]))
    }
}

fn told(suggestions: &[Suggestion], file: &str) -> Document {
    let mut document = Document::default();
    let rows =
        suggestions.iter().map(|one| vec![one.name.clone(), percent(one.confidence), one.counts()]);
    document.table(
        [["check", "confidence", "flags"].map(String::from).into()]
            .into_iter()
            .chain(rows)
            .collect(),
    );
    document.verbatim(
        suggestions.iter().map(|one| format!("{}: {} {}", one.name, one.why, one.flags(3))),
    );
    document.prose(match suggestions.len() {
        0 => "There is no new check to suggest.".into(),
        count => format!("Wrote {} to {file}. Read the calls that each flags, and remove `draft` from those that you want.", plural(count as u64, "draft")),
    });
    document
}
