//! Something that went wrong in a call, and whose fault it was.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    pub whose: Party,
    pub kind: FaultKind,
    pub message: String,
    /// How many of the call's events came before it.
    pub after_events: usize,
}

impl Fault {
    pub fn new(whose: Party, kind: FaultKind, message: impl Into<String>) -> Self {
        Self { whose, kind, message: message.into(), after_events: 0 }
    }

    pub fn spoils_every_call(&self) -> bool {
        (self.whose, self.kind) == (Party::Caller, FaultKind::Account)
    }

    /// Whose and what kind, as in `agent timeout`.
    pub fn label(&self) -> String {
        let (whose, kind): (&str, &str) = (self.whose.into(), self.kind.into());
        format!(
            "{whose} {}",
            if self.kind == FaultKind::Refused { "error".into() } else { kind.replace('_', " ") }
        )
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Party {
    Agent,
    Caller,
    Harness,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FaultKind {
    /// No connection could be made.
    Unreachable,
    /// The server answered with an error.
    Refused,
    /// The key is bad or the account is empty.
    Account,
    Timeout,
    /// The connection closed before the reply was whole.
    Dropped,
    Garbled,
    TooLarge,
    /// The agent kept calling tools and never answered.
    ToolLoop,
    /// The caller's model kept failing a guard.
    BrokeRole,
    /// A read had no mock.
    Unmocked,
    LiveRead,
    Template,
    /// We ran out of file descriptors or ports.
    Resources,
    /// We sent on a connection that the server had already closed.
    StaleConnection,
    /// Our speech services failed, or kept the agent waiting.
    Speech,
    Interrupted,
}
