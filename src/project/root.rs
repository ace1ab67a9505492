//! `ringers.toml`, with its profile and `--set` laid over it.

use jiff::civil::Date;

use super::monitor::MonitorSettings;
use super::{Overlays, ROOT_FILE, gate};
use crate::agent::{Agent, Routing};
use crate::caller::CallerModel;
use crate::grade::Judge;
use crate::record::Gate;
use crate::schedule::LoadSettings;
use crate::settings::{Loader, Node, Problem, Purpose, Setting, suggest, units};
use crate::template::Names;
use crate::tools::Definitions;
use crate::tools::gateway::GatewaySettings;
use crate::voice::Speech;

const PROBE_HELP: &str = "add [gateway] with a line that causes a read and no write, as in probe = \"Look me up: {{ caller.phone }}\"";

#[derive(Default)]
pub struct Root {
    pub agent: Option<Agent>,
    /// Absent if they could not be read.
    pub definitions: Option<Definitions>,
    pub caller: Option<CallerModel>,
    pub has_judge: bool,
    pub judge: Option<Judge>,
    pub gate: Gate,
    pub load: LoadSettings,
    pub gateway: GatewaySettings,
    pub monitor: MonitorSettings,
    /// If the calls are spoken.
    pub speech: Option<Speech>,
    pub today: Option<Date>,
}

/// The settings, and the merged file that they came from.
pub fn read(loader: &Loader, overlays: &Overlays, names: &Names) -> Option<(Root, Node)> {
    let mut node = loader.toml(ROOT_FILE)?;
    let profiles = node.remove("profiles");
    let profiles = profiles
        .as_ref()
        .map_or_default(|profiles| loader.read(profiles).named("profiles").entries());
    let mut chosen = None;
    for profile in &profiles {
        if !profile.is_table() {
            profile.table();
            continue;
        }
        let mut overlaid = node.clone();
        overlaid.overlay(profile.node.clone());
        if overlays.profile.as_deref().or(overlays.inherited_profile.as_deref())
            == Some(profile.key)
        {
            chosen = Some(overlaid);
        } else {
            loader.check_keys_only(|| drop(Root::read(loader.read(&overlaid), names)));
        }
    }
    if let (Some(name), None) = (&overlays.profile, &chosen) {
        let help = suggest(name, profiles.iter().map(|profile| profile.key));
        loader.report(Problem::new(format!("{ROOT_FILE} has no profile `{name}`")).help(help));
    }
    let mut node = chosen.unwrap_or(node);
    for change in
        overlays.assignments.iter().filter_map(|text| loader.accept(Node::from_assignment(text)))
    {
        node.overlay(change);
    }
    Some((Root::read(loader.read(&node), names)?, node))
}

impl Root {
    fn read(setting: Setting, names: &Names) -> Option<Self> {
        let (mut table, loader) = (setting.table()?, setting.loader);
        let mut root = Self {
            caller: table.read("caller", |caller| CallerModel::read(caller, names)),
            has_judge: table.has("judge"),
            judge: table.read("judge", |judge| {
                loader
                    .needing_keys(loader.purpose != Purpose::Writing, || Judge::read(judge, names))
            }),
            monitor: table
                .read("monitor", |monitor| {
                    loader.needing_keys(loader.purpose == Purpose::Monitoring, || {
                        MonitorSettings::read(monitor)
                    })
                })
                .unwrap_or_default(),
            gate: table.read("gate", gate::read).unwrap_or_default(),
            load: table.read("load", LoadSettings::read).unwrap_or_default(),
            gateway: table
                .read("gateway", |gateway| GatewaySettings::read(gateway, names))
                .unwrap_or_default(),
            today: table.read("today", |today| today.parse(units::date)),
            ..Self::default()
        };
        let speech = table.read("speech", Speech::read);
        if let Some(nested) = table.get("profiles") {
            nested.reject::<()>("profiles cannot be changed from here", "set the key itself");
        }
        if !loader.purpose.places_calls() && !table.has("agent") {
            return Some(root);
        }
        let agent = table.need("agent", "add an [agent] table with the `url` of the agent to call");
        if let Some(mut agent) = agent.and_then(Setting::table) {
            root.definitions = agent
                .get("tools_file")
                .map_or_else(|| Some(Definitions::default()), Definitions::read);
            root.agent = Agent::read(
                &mut agent,
                names,
                root.definitions.as_ref().unwrap_or(&Definitions::default()),
            );
            let is_spoken = root.agent.as_ref().is_some_and(|agent| agent.protocol.is_spoken());
            root.speech = is_spoken.then(|| speech.unwrap_or_default());
            let needs_probe =
                root.agent.as_ref().is_some_and(|agent| agent.routing == Routing::Gateway)
                    && root.gateway.probe.is_empty();
            if let Some(tools) = agent.get("tools").filter(|_| needs_probe) {
                tools.reject::<()>(
                    "the gateway needs a `probe`, to prove that tool calls come to it",
                    PROBE_HELP,
                );
            }
        }
        Some(root)
    }
}
