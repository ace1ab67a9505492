//! The agent under test: one file per protocol, behind [`Protocol`] and [`Line`].

mod chat;
mod custom;
mod elevenlabs;
mod endpoint;
mod exchange;
mod http;
mod line;
mod mapping;
mod media_streams;
mod preflight;
mod realtime;
mod relay;
mod retell;
mod socket;
mod twilio;
mod websocket;

use std::time::Duration;

pub use custom::{CustomProtocol, add_protocol};
use futures_util::future::BoxFuture;
pub use line::{Dialled, Heard, Line, LineEvent, Opening, Signal, SpokenLine};
use strum::{EnumString, VariantNames};

use crate::model::read_price;
use crate::record::{Event, Fault, Price};
use crate::settings::{Setting, Table};
use crate::template::{Names, Scope, Template};
use crate::tools::Definitions;

type Reader = fn(&mut Table, &Setup) -> Option<Box<dyn Protocol>>;

const PROTOCOLS: [(&str, Reader); 10] = [
    ("openai", chat::read),
    ("responses", chat::read),
    ("anthropic", chat::read),
    ("http", http::read),
    ("websocket", websocket::read),
    ("conversation-relay", relay::read),
    ("media-streams", media_streams::read),
    ("retell", retell::read),
    ("elevenlabs", elevenlabs::read),
    ("realtime", realtime::read),
];
const TIMEOUT: Duration = Duration::from_secs(30);
const CALLS_IN_A_ROUND: u32 = 20;
const TOOLS_HELP: &str = "add tools = \"inline\" if the endpoint hands its tool calls back, \"gateway\" if its tool URLs will point at \
    Ringers, or \"sandboxed\" if it runs them itself and can harm nothing. A write that does not come to Ringers cannot be blocked";

pub struct Agent {
    pub protocol: Box<dyn Protocol>,
    /// How long the agent has for each turn, less our own time on its tools.
    pub timeout: Duration,
    /// In one turn. Only some protocols show where a round of them ends.
    pub most_tool_calls: u32,
    pub price: Option<Price>,
    /// Its instructions, whether or not it is we who send them.
    pub prompt: Option<String>,
    pub routing: Routing,
    /// The user has seen its writes come to us, so a claim of one proves nothing.
    pub is_routing_verified: bool,
    /// It tells us of every tool that it runs.
    pub reports_tools: bool,
}

/// What every protocol is read with.
pub struct Setup<'a> {
    names: &'a Names,
    tools: &'a Definitions,
    prompt: Option<Template>,
}

pub trait Protocol: Send + Sync {
    /// `history` is empty unless it [takes one](Self::takes_history).
    fn dial(&self, scope: &Scope, history: &[Event]) -> Result<Dialled, Fault>;

    fn takes_history(&self) -> bool {
        false
    }

    /// Whether its lines carry sound, and not text.
    fn is_spoken(&self) -> bool {
        false
    }

    /// Whether the agent can ask us to run a tool over this protocol.
    fn hands_back_tools(&self) -> bool {
        false
    }

    /// The settings to look at when the agent will not let us in.
    fn credentials(&self) -> &'static str {
        "agent.api_key_env and agent.headers"
    }

    /// One cheap try, before any call.
    fn preflight<'a>(
        &'a self,
        scope: &'a Scope,
        patience: Duration,
        learnt: &'a mut Learnt,
    ) -> BoxFuture<'a, Result<(), Unready>> {
        Box::pin(preflight::greet(self, scope, patience, learnt))
    }
}

/// What a preflight showed, whether or not the endpoint passed it.
#[derive(Default)]
pub struct Learnt {
    /// For the user.
    pub notes: Vec<String>,
    /// The tools that the agent said it ran itself.
    pub tools_run: Vec<String>,
}

/// Why an endpoint failed its preflight.
pub struct Unready {
    pub message: String,
    /// The settings look right and the server is only unwell, which is a result in itself.
    pub is_passing: bool,
}

/// How the agent's tool calls come to us. There is no default: what looks like a model may run tools itself.
#[derive(Clone, Copy, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Routing {
    Inline,
    Gateway,
    Sandboxed,
}

impl Agent {
    /// How many calls the limit on open files has room for. A call on the gateway takes a socket there too.
    pub fn most_calls(&self) -> usize {
        (crate::http::socket_allowance() / if self.routing == Routing::Gateway { 2 } else { 1 })
            .max(1)
    }

    pub fn read(table: &mut Table, names: &Names, tools: &Definitions) -> Option<Self> {
        let protocols = [&PROTOCOLS[..], &custom::added()].concat();
        let known = protocols.iter().map(|(name, _)| *name);
        let named = table.read("protocol", |protocol| protocol.name_among("protocol", known));
        // The first stands in for a missing or misspelt one, so that the other keys are still checked.
        let (name, read) = protocols
            .iter()
            .find(|(name, _)| Some(*name) == named.as_deref())
            .unwrap_or(&PROTOCOLS[0]);
        let setup = Setup {
            names,
            tools,
            prompt: Template::read_inline_or_file(table, ["prompt", "prompt_file"], names),
        };
        let [is_routing_verified, reports_tools] = ["routing_verified", "reports_tools"]
            .map(|key| table.read(key, Setting::flag).unwrap_or(false));
        let (timeout, price) = (
            table.read("timeout", Setting::duration).unwrap_or(TIMEOUT),
            table.read("price", read_price),
        );
        let most_tool_calls = CALLS_IN_A_ROUND * chat::read_tool_rounds(table);
        let way = table.need("tools", TOOLS_HELP);
        let (protocol, way) = (read(table, &setup), way?);
        let (routing, protocol) = (way.choice("way for tools to reach us,")?, protocol?);
        if routing == Routing::Inline && !protocol.hands_back_tools() {
            return way.reject(
                format!("an agent on `{name}` runs its tools itself, so they cannot be inline"),
                "set tools = \"gateway\" and point its tool URLs at Ringers, or \"sandboxed\" if it can harm nothing",
            );
        }
        let prompt = setup.prompt.map(|prompt| prompt.source().into());
        Some(Self {
            protocol,
            timeout,
            most_tool_calls,
            price,
            prompt,
            routing,
            is_routing_verified,
            reports_tools,
        })
    }
}
