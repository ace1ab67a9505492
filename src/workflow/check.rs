//! `ringers check`.

use std::collections::BTreeSet;

use serde_json::json;

use super::preflight::{self, Rigour};
use super::{Context, Exit, Stop, note, voice};
use crate::agent::Routing;
use crate::caller::Player;
use crate::project::Overlays;
use crate::record::Access;
use crate::report::plural;
use crate::settings::Purpose;

pub async fn check(context: &Context, connect: bool) -> Result<Exit, Stop> {
    let overlays = Overlays { purpose: Purpose::Checking, ..context.overlays.clone() };
    let (project, mut warnings) = context.load(context.files()?, &overlays)?;
    let all: Vec<_> = project.scenarios.iter().map(|scenario| &**scenario).collect();
    let player = Player { model: project.caller.clone(), ..Player::default() };
    // `run` may be given other scenarios, or another caller.
    if let Err(stop) = preflight::check_playable(&project, &player, &all) {
        note(&stop.message.replacen("error", "warning", 1));
        warnings += 1;
    }
    if connect {
        voice::check_services(&project, &player, &[])?;
    }
    warnings += usize::from(preflight::warn_of_unanswered_reads(&project, &all));
    if connect {
        preflight::try_endpoints(
            &project,
            &project.scenarios[0],
            project.caller.as_deref(),
            project.grading.judge.as_ref(),
            Rigour::Strict,
        )
        .await?;
    }
    let is_sandboxed = project.agent.routing == Routing::Sandboxed;
    let catalog = project.toolbox.catalog();
    let (reads, writes): (Vec<_>, Vec<_>) =
        catalog.names().partition(|tool| catalog.access(tool) == Access::Read);
    let live: Vec<_> = project.toolbox.live_servers().map(|(tool, _)| tool).collect();
    let checks: BTreeSet<_> =
        project.grading.scenarios.values().flat_map(|(checks, _)| checks.names()).collect();
    let scenarios: Vec<_> = project.grading.scenarios.keys().collect();
    let result = json!({
        "scenarios": scenarios, "personas": project.personas, "checks": checks,
        "tools": {"reads": reads, "live": live, "writes": writes},
        "warnings": warnings, "connected": connect,
    });
    context.print(&result, || {
        let counts =
            [(scenarios.len(), "scenario"), (project.personas, "persona"), (checks.len(), "check")];
        let mut text = format!(
            "The project is valid: {}.",
            counts.map(|(count, noun)| plural(count as u64, noun)).join(", ")
        );
        for (label, tools) in [
            ("Reads", &reads),
            ("Live reads", &live),
            (
                if is_sandboxed {
                    "Writes, which a sandboxed agent really makes"
                } else {
                    "Writes, never passed on"
                },
                &writes,
            ),
        ] {
            text.extend((!tools.is_empty()).then(|| format!("\n{label}: {}", tools.join(", "))));
        }
        text + if connect { "\nThe endpoints answer." } else { "" }
    })?;
    Ok(Exit::Success)
}
