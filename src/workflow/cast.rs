//! `--caller`: who plays the customers.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Context, Stop, note};
use crate::caller::{Person, Player, Recordings};
use crate::project::Project;
use crate::record::CallId;
use crate::schedule::Scenario;
use crate::spoken::count_words;

const LONGEST_PLAIN_GOAL: usize = 80;

#[derive(Clone)]
pub enum CallerChoice {
    Llm,
    Builtin,
    Replay(PathBuf),
    Person(Arc<Person>),
}

impl CallerChoice {
    pub fn parse(text: &str) -> Result<Self, String> {
        match (text, text.strip_prefix("replay:")) {
            ("llm", _) => Ok(Self::Llm),
            ("builtin", _) => Ok(Self::Builtin),
            (_, Some(run)) if !run.is_empty() => Ok(Self::Replay(run.into())),
            _ => Err("write llm, builtin, or replay: and a run folder".into()),
        }
    }
}

pub struct Cast {
    pub player: Player,
    /// Who they are, in words.
    pub description: String,
    /// The `--caller` that casts them again.
    pub option: Option<String>,
}

pub fn cast(
    context: &Context,
    project: &Project,
    choice: Option<&CallerChoice>,
    scenarios: &[&Scenario],
    listed: &[CallId],
) -> Result<Cast, Stop> {
    let improvised: Vec<_> = scenarios
        .iter()
        .filter(|scenario| scenario.part.goal.is_some())
        .map(|scenario| &*scenario.id)
        .collect();
    let mut player = Player { model: project.caller.clone(), ..Player::default() };
    let (mut option, mut lead) = (None, String::new());
    match choice {
        Some(CallerChoice::Llm) if player.model.is_none() => {
            return Err(Stop::bad_input(
                "--caller llm needs a model\n  help: add a [caller] table with its `url` and `model` to ringers.toml",
            ));
        }
        Some(CallerChoice::Person(person)) => {
            let player = Player { person: Some(person.clone()), ..Player::default() };
            return Ok(Cast { player, description: "a person".into(), option });
        }
        None | Some(CallerChoice::Llm) => {}
        Some(CallerChoice::Builtin) => (player.model, option) = (None, Some("builtin".into())),
        Some(CallerChoice::Replay(run)) => {
            let (folder, mut recordings) = (context.open(run)?, Recordings::default());
            for call in folder.calls()? {
                let call = call?;
                recordings.add(
                    &call,
                    listed
                        .iter()
                        .any(|id| (&id.scenario, id.trial) == (&call.scenario, call.trial)),
                );
            }
            let path = folder.path().display();
            let lacking: Vec<_> =
                improvised.iter().copied().filter(|id| !recordings.covers(id)).collect();
            match lacking.len() {
                0 => {}
                all if all == improvised.len() => {
                    return Err(Stop::bad_input(format!(
                        "{path} has no caller's lines to replay for these scenarios"
                    )));
                }
                _ => note(&format!(
                    "warning: {path} has no lines to replay for {}",
                    lacking.join(", ")
                )),
            }
            (option, lead) = (Some(format!("replay:{path}")), format!("a replay of {path}, then "));
            player.recordings = Some(recordings.into());
        }
    }
    if improvised.is_empty() {
        return Ok(Cast { player: Player::default(), description: "their scripts".into(), option });
    }
    let is_briefed = |scenario: &&&Scenario| {
        scenario
            .part
            .goal
            .as_ref()
            .is_some_and(|goal| count_words(goal.source()) > LONGEST_PLAIN_GOAL)
    };
    if let (None, None, Some(scenario)) = (&player.model, choice, scenarios.iter().find(is_briefed))
    {
        note(&format!(
            "warning: the built-in caller says a goal aloud and follows no conditions in it, so the long goal of scenario `{}` needs a model in [caller]",
            scenario.id
        ));
    }
    let improviser = player.model.as_ref().map_or("the built-in caller".into(), |caller| {
        format!(
            "the model {}",
            caller.model.name.clone().unwrap_or_else(|| format!("at {}", caller.model.url()))
        )
    });
    Ok(Cast { player, description: project.secrets.mask(&(lead + &improviser)).into(), option })
}
