//! `ringers talk`: a run of one call, whose lines a person types.

use std::io::{BufRead, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::sync::mpsc;

use super::cast::CallerChoice;
use super::operator::{Conduct, Finished};
use super::run::{place, random_seed};
use super::show::find_call;
use super::{Context, Exit, RunOptions, Stop, gate_exit, note, selection};
use crate::caller::{CallerPart, Casting, Person};
use crate::exchange::source::decoded;
use crate::record::{RunState, Verb};
use crate::report::{Commands, printable, transcript_text};
use crate::schedule::Scenario;

pub async fn talk(
    context: &Context,
    scenario: Option<String>,
    out: Option<PathBuf>,
) -> Result<Exit, Stop> {
    let context = &Context { verb: Verb::Talk, ..context.clone() };
    let mut project = context.project()?;
    let lent =
        scenario.map(|name| selection::scenarios(&project.scenarios, &[name], &[])).transpose()?;
    project.scenarios.clear();
    let mut scenario =
        lent.and_then(|mut named| Arc::into_inner(named.pop()?)).unwrap_or_else(|| Scenario {
            id: "talk".into(),
            tags: Vec::new(),
            weight: 1.0,
            today: None,
            personas: Vec::new(),
            casting: Casting::default(),
            part: CallerPart::reciting(&[]).into(),
            mocks: Arc::new([]),
            history: Vec::new(),
        });
    let (seed, has_goal) = (random_seed(), scenario.part.goal.is_some());
    (scenario.part, scenario.personas) =
        (CallerPart::unscripted(scenario.part.goal.clone()).into(), Vec::new());
    let call = scenario
        .plan(seed, (0, None), project.today.unwrap_or_else(|| jiff::ZonedDateTime::now().date()))
        .call;
    let who = &call.caller;
    note(&format!(
        "To the mocks you are {}, {}, {}, {} {}, born {}, account {}.",
        who.name, who.phone, who.street, who.city, who.zip, who.birth_date, who.account
    ));
    call.goal.iter().filter(|_| has_goal).for_each(|goal| note(&format!("Your goal: {goal}")));
    call.facts.iter().for_each(|(name, value)| note(&format!("Your {name}: {value}")));
    note("Type a line and press Enter. Ctrl-D hangs up.");
    project.scenarios.push(scenario.into());

    let conduct = Conduct {
        caller: Some(CallerChoice::Person(keyboard().into())),
        grace: Some(Duration::ZERO),
        ..Conduct::default()
    };
    let options =
        RunOptions { calls: vec![call.id.clone()], out, conduct, ..RunOptions::default() };
    let Finished { folder, manifest, summary } =
        place(context, &project, &options, Some(seed)).await?;
    let (call, grade) = find_call(&folder, &call.id)?;
    context.print(&json!({"call": call, "grade": grade}), || {
        transcript_text(&call, &grade, &Commands::new(folder.path(), &manifest))
    })?;
    manifest.stopped_by.iter().for_each(|halt| note(&format!("error: {}", halt.message)));
    note(&format!("Recorded in {}", folder.path().display()));
    Ok(if manifest.state == RunState::Interrupted {
        Exit::Interrupted
    } else {
        gate_exit(&summary)
    })
}

fn keyboard() -> Person {
    let (sender, lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        let typed = decoded(std::io::stdin()).split(b'\n').map_while(Result::ok);
        let typed = typed.map(|line| String::from_utf8_lossy(&line).trim().to_owned());
        typed.filter(|line| !line.is_empty()).try_for_each(|line| sender.blocking_send(line))
    });
    let prompt = |heard: &str| {
        let said = (!heard.is_empty())
            .then(|| format!("agent: {}\n", printable(heard).replace('\n', "\n       ")));
        _ = write!(
            std::io::stderr(),
            "{}{}",
            said.unwrap_or_default(),
            if std::io::stdin().is_terminal() { "  you: " } else { "" }
        );
    };
    Person { prompt, lines: lines.into() }
}
