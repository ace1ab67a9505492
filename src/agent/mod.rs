//! The agent under test: one file per protocol, behind [`Protocol`] and [`Line`].

mod chat;
mod line;

use std::time::Duration;

use futures_util::future::BoxFuture;
pub use line::{Dialled, Line, LineEvent, Opening, Signal};

use crate::record::{Event, Fault, Price};
use crate::settings::Table;
use crate::template::{Names, Scope};
use crate::tools::Definitions;

type Reader = fn(&mut Table, &Names, &Definitions, Routing) -> Option<Agent>;

const PROTOCOLS: [(&str, Reader); 3] =
    [("openai", chat::read), ("responses", chat::read), ("anthropic", chat::read)];
const TOOLS_HELP: &str = "add tools = \"inline\" if the endpoint hands its tool calls back in the reply, \
    or tools = \"sandboxed\" if it runs them itself and can harm nothing. Writes that it runs itself cannot be blocked";

pub struct Agent {
    pub protocol: Box<dyn Protocol>,
    /// How long the agent has for each turn, less our own time on its tools.
    pub timeout: Duration,
    pub price: Option<Price>,
    /// The instructions that we send it, if it takes any.
    pub prompt: Option<String>,
    pub routing: Routing,
}

pub trait Protocol: Send + Sync {
    fn dial(&self, scope: &Scope, history: &[Event]) -> Result<Dialled, Fault>;

    /// One cheap try, before any call. Gives notes for the user on what it learnt.
    fn preflight<'a>(&'a self, scope: &'a Scope) -> BoxFuture<'a, Result<Vec<String>, Unready>>;
}

/// Why an endpoint failed its preflight.
pub struct Unready {
    pub message: String,
    /// The settings look right and the server is only unwell, which is a result in itself.
    pub is_passing: bool,
}

/// Whether the agent's tool calls are expected to come to us.
#[derive(Clone, Copy, PartialEq)]
pub enum Routing {
    Inline,
    Sandboxed,
}

impl Routing {
    /// There is no default: an endpoint that looks like a model may run tools itself.
    fn read(table: &mut Table) -> Option<Self> {
        let setting = table.need("tools", TOOLS_HELP)?;
        if setting.as_str() == Some("gateway") {
            return setting.reject(
                "this version has no gateway, so it cannot block this agent's writes",
                TOOLS_HELP,
            );
        }
        let routing = setting.name_among("way for tools to reach us,", ["inline", "sandboxed"])?;
        Some(if routing == "inline" { Self::Inline } else { Self::Sandboxed })
    }
}

impl Agent {
    pub fn read(table: &mut Table, names: &Names, tools: &Definitions) -> Option<Self> {
        let known = PROTOCOLS.map(|(name, _)| name);
        let named = table.read("protocol", |protocol| protocol.name_among("protocol", known));
        // The first stands in for a missing or misspelt one, so that the other keys are still checked.
        let (_, read) = PROTOCOLS
            .iter()
            .find(|(name, _)| Some(*name) == named.as_deref())
            .unwrap_or(&PROTOCOLS[0]);
        let routing = Routing::read(table);
        read(table, names, tools, routing.unwrap_or(Routing::Inline))
    }
}
