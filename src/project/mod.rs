//! A project's files, assembled into a [`Project`] or into the list of all its mistakes.

mod assemble;
mod folder;
mod gate;
mod monitor;
mod root;
mod scenario;

use std::path::Path;
use std::sync::Arc;

use assemble::Parts;
use jiff::civil::Date;
use monitor::MonitorSettings;
use serde_json::Value;

use crate::agent::Agent;
use crate::caller::CallerModel;
use crate::grade::Grading;
use crate::record::Manifest;
use crate::schedule::{LoadSettings, Scenario};
use crate::settings::{Files, Loader, Problems, Purpose, Secrets};
use crate::tools::Toolbox;
use crate::tools::gateway::GatewaySettings;
use crate::voice::Speech;

pub const ROOT_FILE: &str = "ringers.toml";

/// Changes laid over `ringers.toml`, in this order.
#[derive(Clone, Default)]
pub struct Overlays {
    pub profile: Option<String>,
    /// Each `key=value`.
    pub assignments: Vec<String>,
    /// The machines that share every quota and rate cap, if the run is in shards.
    pub machines: Option<u32>,
    pub purpose: Purpose,
    /// The profile of the run being graded. It stands if the project has it, and no other is given.
    pub inherited_profile: Option<String>,
}

pub struct Project {
    pub agent: Arc<Agent>,
    /// The agent has tools, and its calls to them ought to come to us.
    pub expects_tool_calls: bool,
    pub caller: Option<Arc<CallerModel>>,
    pub toolbox: Arc<Toolbox>,
    /// In order of id.
    pub scenarios: Vec<Arc<Scenario>>,
    pub grading: Grading,
    pub personas: usize,
    pub load: LoadSettings,
    pub gateway: GatewaySettings,
    /// If the calls are spoken.
    pub speech: Option<Arc<Speech>>,
    pub today: Option<Date>,
    /// Every file as JSON, after the overlays and less secrets.
    pub resolved: Value,
    pub secrets: Secrets,
}

/// With any warnings, or else every mistake.
pub type Loaded<T> = Result<(T, Problems), Problems>;

impl Project {
    /// In the order that the slots of its plan count them.
    pub fn scenarios_of<'a, 'm>(
        &'a self,
        manifest: &'m Manifest,
    ) -> impl Iterator<Item = &'a Arc<Scenario>> + use<'a, 'm> {
        self.scenarios.iter().filter(|scenario| manifest.scenarios.contains_key(&scenario.id))
    }

    /// Touches no network.
    pub fn load(files: Files, dotenv: &Path, overlays: &Overlays) -> Loaded<Self> {
        let (parts, warnings) = load(files, dotenv, overlays)?;
        Ok((parts.into_project().expect("what is missing has been reported"), warnings))
    }
}

/// A project as far as it bears on calls that are over. It need have no agent or scenario.
pub struct Outline {
    pub grading: Grading,
    pub monitor: MonitorSettings,
    /// As [`Project::resolved`], with its secrets still in it.
    pub resolved: Value,
}

impl Outline {
    pub fn load(files: Files, dotenv: &Path, overlays: &Overlays) -> Loaded<Self> {
        load(files, dotenv, overlays).map(|(parts, warnings)| (parts.into_outline(), warnings))
    }
}

fn load(files: Files, dotenv: &Path, overlays: &Overlays) -> Loaded<Parts> {
    let mut loader = Loader::new(files, dotenv);
    (loader.machines, loader.purpose) = (overlays.machines.unwrap_or(1), overlays.purpose);
    loader.keys_may_lack.update(|already| already || !overlays.purpose.places_calls());
    let mut parts = assemble::parts(&loader, overlays);
    let (problems, secrets) = loader.finish();
    parts.grading.secrets = secrets;
    if problems.errors() == 0 { Ok((parts, problems)) } else { Err(problems) }
}

/// Where two resolved projects first differ, as in `settings.agent.model`.
pub fn first_difference(a: &Value, b: &Value) -> Option<String> {
    let (Value::Object(left), Value::Object(right)) = (a, b) else {
        return (a != b).then(String::new);
    };
    left.keys().chain(right.keys()).filter(|key| a[key] != b[key]).find_map(|key| {
        let within = first_difference(&a[key], &b[key])?;
        Some(if within.is_empty() {
            key.clone()
        } else {
            format!("{key}.{within}").replace("digests.", "")
        })
    })
}
