//! Opens the gateway for a run, once a probe has shown that the agent uses it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Stop, note};
use crate::agent::Routing;
use crate::call::{Pauses, PlannedCall, Venue, Watch, place};
use crate::caller::{CallerPart, Player};
use crate::project::Project;
use crate::record::{Access, Call, Event, Stray, Tier};
use crate::schedule::Scenario;
use crate::tools::gateway::{Serving, serve};

/// How long a call on the gateway stays open after its last turn, for tool calls that trail the words.
pub(super) const LINGER: Duration = Duration::from_millis(100);
/// The same for a call that is to prove the routing.
pub(super) const LINGER_ALONE: Duration = Duration::from_secs(1);

/// How long the gateway stays open after a run's last call.
pub(super) const AFTERMATH: Duration = Duration::from_secs(2);

pub(super) fn listen(project: &Project) -> Result<Serving, Stop> {
    serve(&project.gateway, project.toolbox.clone()).map_err(|error| {
        Stop::no_verdict(format!("the gateway cannot listen on {}: {error}\n  help: stop what is there, or change gateway.listen", project.gateway.listen))
    })
}

/// A call that is no part of a run, for which `scenario` lends an identity.
pub(super) fn stand_in(project: &Project, scenario: &Scenario, name: &str) -> PlannedCall {
    let mut planned = scenario.plan(
        0,
        (0, None),
        project.today.unwrap_or_else(|| jiff::ZonedDateTime::now().date()),
    );
    let call = &mut planned.call;
    call.session = format!("{}-{name}", call.session.split('-').next().unwrap_or_default()).into();
    (call.id, call.history) = (format!("the {name}"), Vec::new());
    planned
}

/// Gives nothing for an agent that does not use one.
pub(super) async fn open_and_prove(
    project: &Project,
    scenario: &Scenario,
) -> Result<Option<Serving>, Stop> {
    if project.agent.routing != Routing::Gateway {
        return Ok(None);
    }
    let serving = listen(project)?;
    let venue = Venue {
        agent: project.agent.clone(),
        player: Player::default(),
        toolbox: project.toolbox.clone(),
        pauses: Pauses::default(),
        watch: Watch::new(&Value::Null),
        budget: None,
        hang_up: CancellationToken::new(),
        gateway: Some(serving.directory.clone()),
        tripped: OnceLock::new(),
        linger: LINGER_ALONE,
        studio: super::voice::studio(project, None),
    };
    let part = CallerPart::reciting(&project.gateway.probe).into();
    let call = place(
        &venue,
        PlannedCall {
            part,
            persona: None,
            mocks: Arc::new([]),
            ..stand_in(project, scenario, "probe")
        },
    )
    .await;
    project.toolbox.forget_writes();
    if let Some(write) = call
        .events
        .iter()
        .filter_map(Event::as_tool)
        .find(|tool| tool.access == Access::Write && tool.tier != Tier::Observed)
    {
        note(&project.secrets.mask(&format!(
            "warning: the probe caused the write {}, which would be real on a miswired agent; change gateway.probe, or declare that tool a read",
            write.name
        )));
    }
    let has_arrived =
        call.events.iter().filter_map(Event::as_tool).any(|tool| tool.tier != Tier::Observed);
    match venue.tripped.get().cloned().or_else(|| (!has_arrived).then(|| diagnose(&call, &serving)))
    {
        Some(message) => Err(Stop::no_verdict(project.secrets.mask(&message))),
        None => Ok(Some(serving)),
    }
}

fn diagnose(probe: &Call, Serving { address, directory, .. }: &Serving) -> String {
    let said = probe
        .events
        .iter()
        .filter_map(Event::as_agent)
        .filter_map(|turn| turn.text.as_deref())
        .next_back();
    let (what, help) = match (directory.take_strays().first(), probe.faults.first()) {
        (Some(Stray { name: tool, .. }), _) => (
            format!(
                "a request for {tool} reached the gateway, but did not say which call it is for"
            ),
            "have the agent pass on the call's id, as the header X-Ringers-Call or as ?call="
                .into(),
        ),
        (None, Some(fault)) => {
            (format!("the call failed: {}", fault.message), "check the settings in [agent]".into())
        }
        (None, None) => (
            format!(
                "no tool request reached the gateway, so writes would not be blocked. The agent said {:?}",
                said.unwrap_or_default()
            ),
            format!(
                "point its tools at http://{address} (POST /tools/NAME, /mcp, /vapi, /retell, or a tool's `route`) with the header X-Ringers-Call passed on, and check that gateway.probe causes a read. If it was still talking, raise agent.quiet"
            ),
        ),
    };
    format!("the probe failed, and no call was placed: {what}\n  help: {help}")
}
