//! One cheap try of each endpoint, so that a wrong setting is one message and not a thousand faults.

use futures_util::future::join_all;

use super::probe::{open_and_prove, stand_in};
use super::{Stop, note};
use crate::agent::{Agent, Learnt, Routing, Unready};
use crate::call::alarm_at_report;
use crate::caller::{CallerModel, Player};
use crate::grade::Judge;
use crate::project::Project;
use crate::schedule::Scenario;
use crate::template::Scope;
use crate::tools::gateway::Serving;

#[derive(PartialEq)]
pub enum Rigour {
    Strict,
    /// An agent that is merely failing is called anyway, since its errors are results.
    SettingsOnly,
}

/// `scenario` lends an identity to the templates. Gives the gateway, if the agent uses one.
pub async fn try_endpoints(
    project: &Project,
    scenario: &Scenario,
    caller: Option<&CallerModel>,
    judge: Option<&Judge>,
    rigour: Rigour,
) -> Result<Option<Serving>, Stop> {
    let scope = Scope::of(&stand_in(project, scenario, "preflight").call);
    let try_caller = async { caller?.preflight(&scope).await.err() };
    let try_judge = async { judge?.preflight(&scope).await.err() };
    let try_speech = async {
        super::voice::preflight(project.speech.as_ref()?, &scope.caller().voice).await.err()
    };
    let mut learnt = Learnt::default();
    let try_agent = async {
        // Even "Hello." may set off a tool, so an agent on the gateway gets its probe instead.
        let Agent { protocol, routing, timeout, .. } = &*project.agent;
        if *routing == Routing::Gateway {
            Ok(())
        } else {
            protocol.preflight(&scope, *timeout, &mut learnt).await
        }
    };
    // A live read is someone's real system, so it gets a connection and no request.
    let try_live = join_all(project.toolbox.live_servers().map(|(tool, server)| async move {
        let error = server.connect().await.err()?;
        Some(format!(
            "calls that use the live read {tool} will be errors: {}: {error}",
            server.name()
        ))
    }));
    let (agent, caller_error, judge_error, speech_error, live_errors) =
        tokio::join!(try_agent, try_caller, try_judge, try_speech, try_live);

    let (mut warnings, mut errors) =
        (Vec::from_iter(live_errors.into_iter().flatten()), Vec::new());
    let alarm = |tool: &String| alarm_at_report(&project.agent, &project.toolbox, tool);
    errors.extend(
        (learnt.tools_run.iter().find_map(alarm))
            .map(|sign| format!("no call was placed: in the preflight, {sign}")),
    );
    match agent {
        Ok(()) => warnings.extend(learnt.notes),
        Err(Unready { message, is_passing: true }) if rigour == Rigour::SettingsOnly => {
            warnings.push(message)
        }
        Err(Unready { message, .. }) => errors.push(message),
    }
    errors.extend(caller_error.into_iter().chain(judge_error).chain(speech_error));
    warnings.iter().for_each(|warning| note(&project.secrets.mask(&format!("warning: {warning}"))));
    if errors.is_empty() {
        open_and_prove(project, scenario).await
    } else {
        Err(Stop::no_verdict(project.secrets.mask(&errors.join("\nerror: "))))
    }
}

/// Gives whether there are any.
pub fn warn_of_unanswered_reads(project: &Project, scenarios: &[&Scenario]) -> bool {
    let mocks = scenarios.iter().flat_map(|scenario| scenario.mocks.iter());
    let reads = project.toolbox.unanswered_reads(mocks);
    let matters = !reads.is_empty() && project.agent.routing != Routing::Sandboxed;
    if matters {
        note(&format!(
            "warning: no mock answers these reads, so a call that uses one will be an `error`: {}\n  help: in mocks/, add [[mocks]] with its `tool` and what it `returns`",
            reads.join(", ")
        ));
    }
    matters
}

/// Refuses scenarios that this agent, or these services, cannot be called with.
pub fn check_playable(
    project: &Project,
    player: &Player,
    scenarios: &[&Scenario],
) -> Result<(), Stop> {
    let with_history = scenarios.iter().find(|scenario| !scenario.history.is_empty());
    if let Some(scenario) = with_history.filter(|_| !project.agent.protocol.takes_history()) {
        return Err(Stop::bad_input(format!(
            "{} has a `history`, and this protocol cannot start from one\n  help: put its lines in a `script`, or name the other scenarios",
            scenario.id
        )));
    }
    super::voice::check_services(project, player, scenarios)
}
