//! `ringers promote`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use super::history::{draft_goal, drafter, tell_cost};
use super::show::find_call;
use super::writing::Drafts;
use super::{Context, Exit, Stop};
use crate::exchange::scenario::Promotion;
use crate::exchange::toml_text::declarations;
use crate::project::Outline;
use crate::record::{Event, Grade, Outcome, RunFolder, Tier};
use crate::settings::Purpose;

const CONDITIONS: [&str; 5] = ["after", "after_line", "before_tool", "after_tool", "applies_when"];
const LONGEST_ID: usize = 100;
const NEW_TOOLS: &str =
    "Tools that a promoted call used. Each is a write until it is given access = \"read\".";

#[derive(Serialize)]
pub struct Promoted {
    file: PathBuf,
    scenario: String,
    /// By field. One that was dropped has no value.
    replaced: BTreeMap<&'static str, BTreeSet<String>>,
    /// Where tools that the project did not know were declared.
    declarations: Option<PathBuf>,
    /// Checks that the call failed, and that the scenario will not have.
    lost_checks: Vec<String>,
}

pub async fn promote(context: &Context, run: &Path, id: &str, as_goal: bool) -> Result<Exit, Stop> {
    let folder = context.open(run)?;
    let promoted = if as_goal {
        let ((call, grade), outline) =
            (find_call(&folder, id)?, context.outline(Purpose::Grading, Drafts::new())?);
        let (mut promotion, drafter) = (Promotion::new(&call), drafter(&outline.grading)?);
        let goal = draft_goal(&drafter, &mut promotion.redactor, &[&call]).await?;
        tell_cost(&drafter);
        write(context, (&folder, &outline), (promotion, &grade), Some(&goal))?
    } else {
        promote_script(context, &folder, id)?
    };
    context.print(&promoted, || promoted.text())?;
    Ok(Exit::Success)
}

pub fn promote_script(context: &Context, folder: &RunFolder, id: &str) -> Result<Promoted, Stop> {
    let ((call, grade), outline) =
        (find_call(folder, id)?, context.outline(Purpose::Writing, Drafts::new())?);
    write(context, (folder, &outline), (Promotion::new(&call), &grade), None)
}

fn write(
    context: &Context,
    (folder, outline): (&RunFolder, &Outline),
    (mut promotion, grade): (Promotion, &Grade),
    goal: Option<&str>,
) -> Result<Promoted, Stop> {
    let (call, manifest) = (promotion.call, folder.manifest()?);
    let files = [&outline.resolved, &manifest.project]
        .map(|project| &project["scenarios"][&*call.scenario]["checks"]);
    let own = || files.iter().find_map(|checks| checks.as_array()).into_iter().flatten();
    let has_failed = |name: &str| {
        grade.checks.iter().any(|check| *check.name == *name && check.result == Outcome::Fail)
    };
    let mut kept: Vec<_> =
        own().filter(|check| check["name"].as_str().is_some_and(has_failed)).collect();
    // A check with a condition may not apply to a mended agent, whose calls would go ungraded.
    if kept.iter().all(|check| CONDITIONS.iter().any(|key| !check[key].is_null())) {
        kept = own().collect();
    }
    let known = &outline.grading.access;
    // A tool that the agent ran exists. Any other unknown one, it made up.
    let seen = call
        .events
        .iter()
        .filter_map(Event::as_tool)
        .filter(|tool| tool.tier == Tier::Observed && !known.contains_key(&tool.name));
    let new_tools: BTreeMap<_, _> =
        seen.map(|tool| (tool.name.clone(), json!({"access": "write"}))).collect();
    let text = promotion
        .write(goal, &kept, |tool| known.contains_key(tool) || new_tools.contains_key(tool));

    let id = promotion.redactor.scrub(&call.id).replace(['{', '}', ' '], "");
    let scenario = format!(
        "regression-{}",
        id[..id.floor_char_boundary(LONGEST_ID)]
            .replace(|c: char| !c.is_alphanumeric() && c != '_', "-")
    );
    let file = format!("scenarios/{scenario}.toml");
    let tools = (!new_tools.is_empty()).then(|| format!("mocks/{scenario}.toml"));
    let drafts = [(file.clone(), text)]
        .into_iter()
        .chain(tools.clone().map(|name| (name, declarations(NEW_TOOLS, new_tools))));
    context.add(drafts.collect())?;
    let is_kept = |name: &str| {
        kept.iter().any(|check| check["name"] == name)
            || outline.grading.shared.names().any(|shared| shared == name)
    };
    let lost =
        grade.checks.iter().filter(|check| check.result == Outcome::Fail && !is_kept(&check.name));
    Ok(Promoted {
        lost_checks: lost.map(|check| check.name.to_string()).collect(),
        file: context.dir.join(file),
        scenario,
        replaced: promotion.redactor.replaced,
        declarations: tools.map(|name| context.dir.join(name)),
    })
}

impl Promoted {
    pub fn text(&self) -> String {
        let replaced = self.replaced.iter().map(|(field, values)| {
            let values = if values.is_empty() {
                "dropped".into()
            } else {
                Vec::from_iter(values.iter().map(String::as_str)).join("; ")
            };
            format!("\n  {}: {values}", field.replace('_', " "))
        });
        let replaced = if self.replaced.is_empty() {
            " nothing.".into()
        } else {
            replaced.collect::<String>()
        };
        let tools = self.declarations.as_ref().map(|path| {
            format!("\nIts new tools are declared in {}, all as writes.", path.display())
        });
        let lost = (!self.lost_checks.is_empty()).then(|| format!("\nThe call failed {}, which the scenario cannot have. Add a check, or it will pass the same mistake.", self.lost_checks.join(", ")));
        format!(
            "Wrote {}. Replaced:{replaced}{}{}\nRead it for any other personal detail, then: ringers run {} --repeat 20",
            self.file.display(),
            tools.unwrap_or_default(),
            lost.unwrap_or_default(),
            self.scenario
        )
    }
}
