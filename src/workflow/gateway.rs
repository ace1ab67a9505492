//! `ringers gateway`.

use std::sync::Arc;

use serde_json::json;

use super::probe::{listen, stand_in};
use super::signals::Signals;
use super::{Context, Exit, Stop, note};
use crate::call::PlannedCall;
use crate::template::Scope;
use crate::tools::gateway::ToolRequest;
use crate::tools::{Resolver, Timing};

/// Answers every request as one call of the first scenario, from the default mocks.
pub async fn gateway(context: &Context) -> Result<Exit, Stop> {
    let project = context.project()?;
    let (serving, mut signals) = (listen(&project)?, Signals::catch()?);
    let (mut requests, PlannedCall { call, seed, .. }) =
        (serving.directory.catch_all(), stand_in(&project, &project.scenarios[0], "gateway"));
    let mut resolver = Resolver::new(project.toolbox.clone(), Arc::new([]), Scope::of(&call), seed);
    let url = format!("http://{}", serving.address);
    context.print(&json!({"url": url, "caller": call.caller}), || {
        format!(
            "The caller is {}, {}. The gateway is at {url}",
            call.caller.name, call.caller.phone
        )
    })?;
    let answer_all = async {
        while let Some(request) = requests.recv().await {
            let ToolRequest { name, args, reply, .. } = *request;
            let answer = resolver.resolve(&name, &args);
            let ([access, tier], secrets): ([&str; 2], _) =
                ([answer.access.into(), answer.tier.into()], project.secrets.clone());
            tokio::spawn(async move {
                let outcome = match answer.outcome {
                    Timing::Now(outcome) => outcome,
                    Timing::Later(outcome) => outcome.await,
                };
                note(
                    &secrets
                        .mask(&format!("{access} {name} {args} -> {} ({tier})", outcome.result)),
                );
                _ = reply.send(outcome);
            });
        }
    };
    tokio::select! {
        () = answer_all => Ok(Exit::Success),
        () = signals.next() => Ok(Exit::Interrupted),
    }
}
