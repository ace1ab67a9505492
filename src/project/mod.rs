//! A project's files, assembled into a [`Project`] or into the list of all its mistakes.

mod assemble;
mod folder;
mod root;
mod scenario;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use jiff::civil::Date;
use serde_json::Value;

use crate::agent::Agent;
use crate::caller::CallerModel;
use crate::grade::Checks;
use crate::record::Gate;
use crate::schedule::{LoadSettings, Scenario};
use crate::settings::{Files, Loader, Problems, Secrets};
use crate::tools::Toolbox;

pub const ROOT_FILE: &str = "ringers.toml";

/// Changes laid over `ringers.toml`, in this order.
#[derive(Clone, Default)]
pub struct Overlays {
    pub profile: Option<String>,
    /// Each `key=value`.
    pub assignments: Vec<String>,
    /// The machines that share every quota and rate cap, if the run is in shards.
    pub machines: Option<u32>,
}

pub struct Project {
    pub agent: Arc<Agent>,
    /// The agent has tools, and its calls to them ought to come to us.
    pub expects_tool_calls: bool,
    pub caller: Option<Arc<CallerModel>>,
    pub toolbox: Arc<Toolbox>,
    /// In order of id.
    pub scenarios: Vec<Arc<Scenario>>,
    /// By scenario.
    pub checks: BTreeMap<Arc<str>, Checks>,
    pub personas: usize,
    pub gate: Gate,
    pub load: LoadSettings,
    pub today: Option<Date>,
    /// Every file as JSON, after the overlays and less secrets.
    pub resolved: Value,
    pub secrets: Secrets,
}

impl Project {
    /// Gives the project with any warnings, or else every mistake. Touches no network.
    pub fn load(
        files: Files,
        dotenv: &Path,
        overlays: &Overlays,
    ) -> Result<(Self, Problems), Problems> {
        let mut loader = Loader::new(files, dotenv);
        loader.machines = overlays.machines.unwrap_or(1);
        let project = assemble::project(&loader, overlays);
        let (problems, secrets) = loader.finish();
        match project.filter(|_| problems.errors() == 0) {
            Some(mut project) => {
                secrets.mask_json(&mut project.resolved);
                Ok((Self { secrets, ..project }, problems))
            }
            None => Err(problems),
        }
    }
}

/// Where two resolved projects first differ, as in `settings.agent.model`.
pub fn first_difference(a: &Value, b: &Value) -> Option<String> {
    let (Value::Object(left), Value::Object(right)) = (a, b) else {
        return (a != b).then(String::new);
    };
    left.keys().chain(right.keys()).find_map(|key| {
        let within = first_difference(&a[key], &b[key])?;
        Some(if within.is_empty() {
            key.clone()
        } else {
            format!("{key}.{within}").replace("digests.", "")
        })
    })
}
