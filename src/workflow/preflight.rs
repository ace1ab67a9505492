//! One cheap try of each endpoint, so that a wrong setting is one message and not a thousand faults.

use futures_util::future::join_all;

use super::{Stop, note};
use crate::agent::Unready;
use crate::caller::CallerModel;
use crate::grade::Judge;
use crate::project::Project;
use crate::schedule::Scenario;
use crate::template::Scope;

#[derive(PartialEq)]
pub enum Rigour {
    Strict,
    /// An agent that is merely failing is called anyway, since its errors are results.
    SettingsOnly,
}

/// `scenario` lends an identity to the templates.
pub async fn try_endpoints(
    project: &Project,
    scenario: &Scenario,
    caller: Option<&CallerModel>,
    judge: Option<&Judge>,
    rigour: Rigour,
) -> Result<(), Stop> {
    let mut call = scenario
        .plan(0, (0, None), project.today.unwrap_or_else(|| jiff::ZonedDateTime::now().date()))
        .call;
    call.session =
        format!("{}-preflight", call.session.split('-').next().unwrap_or_default()).into();
    let scope = Scope::of(&call);
    let try_caller = async { caller?.preflight(&scope).await.err() };
    let try_judge = async { judge?.preflight(&scope).await.err() };
    // A live read is someone's real system, so it gets a connection and no request.
    let try_live = join_all(project.toolbox.live_servers().map(|(tool, server)| async move {
        let error = server.connect().await.err()?;
        Some(format!(
            "calls that use the live read {tool} will be errors: {}: {error}",
            server.name()
        ))
    }));
    let (agent, caller_error, judge_error, live_errors) =
        tokio::join!(project.agent.protocol.preflight(&scope), try_caller, try_judge, try_live);

    let (mut warnings, mut errors) =
        (Vec::from_iter(live_errors.into_iter().flatten()), Vec::new());
    match agent {
        Ok(notes) => warnings.extend(notes),
        Err(Unready { message, is_passing: true }) if rigour == Rigour::SettingsOnly => {
            warnings.push(message)
        }
        Err(Unready { message, .. }) => errors.push(message),
    }
    errors.extend(caller_error.into_iter().chain(judge_error));
    warnings.iter().for_each(|warning| note(&project.secrets.mask(&format!("warning: {warning}"))));
    if errors.is_empty() {
        Ok(())
    } else {
        Err(Stop::no_verdict(project.secrets.mask(&errors.join("\nerror: "))))
    }
}
