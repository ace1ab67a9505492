//! A protocol that a program built on the library adds.

use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::{Dialled, Protocol, Reader};
use crate::record::{Event, Fault, Identity};
use crate::template::Scope;

/// A way to reach an agent. It is read from the keys of `[agent]` that Ringers does not know.
pub trait CustomProtocol: DeserializeOwned + Send + Sync + 'static {
    /// What `agent.protocol` is set to.
    const NAME: &str;
    /// Whether its lines give [`ToolAsked`](super::LineEvent::ToolAsked), so that `agent.tools` may be `inline`.
    const HANDS_BACK_TOOLS: bool = false;

    /// Opens one call, inside a Tokio runtime, and without blocking. Give the agent `call_id`, so that it can tell a test call.
    fn dial(&self, caller: &Identity, call_id: &str) -> Result<Dialled, Fault>;
}

static ADDED: Mutex<Vec<(&str, Reader)>> = Mutex::new(Vec::new());

/// Lets every project that this process reads use the protocol. A built-in one keeps its name.
pub fn add_protocol<P: CustomProtocol>() {
    let read: Reader = |table, _| Some(Box::new(Custom::<P>(table.rest()?)));
    ADDED.lock().push((P::NAME, read));
}

pub(super) fn added() -> Vec<(&'static str, Reader)> {
    ADDED.lock().clone()
}

struct Custom<P>(P);

impl<P: CustomProtocol> Protocol for Custom<P> {
    fn dial(&self, scope: &Scope, _: &[Event]) -> Result<Dialled, Fault> {
        self.0.dial(scope.caller(), scope.session())
    }

    fn hands_back_tools(&self) -> bool {
        P::HANDS_BACK_TOOLS
    }
}
