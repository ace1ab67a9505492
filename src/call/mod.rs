//! One conversation: the only place that knows caller, agent and tools together.

mod budget;
mod conversation;
mod crosstalk;
mod studio;
mod turn;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use budget::Budget;
use conversation::Conversation;
pub use conversation::tripwire::alarm_at_report;
pub use crosstalk::Watch;
pub use studio::Studio;
use tokio_util::sync::CancellationToken;

use crate::agent::{Agent, Routing};
use crate::caller::{CallerPart, Persona, Player};
use crate::record::{Call, End, Fault, FaultKind, Party};
use crate::seed::Seed;
use crate::tools::gateway::Directory;
use crate::tools::{Mock, Toolbox};

/// What all the calls of a run share.
pub struct Venue {
    pub agent: Arc<Agent>,
    pub player: Player,
    pub toolbox: Arc<Toolbox>,
    pub pauses: Pauses,
    pub watch: Watch,
    pub budget: Option<Budget>,
    /// Cuts every live call short.
    pub hang_up: CancellationToken,
    pub gateway: Option<Arc<Directory>>,
    /// How long a call stays open after its last turn.
    pub linger: Duration,
    /// Why the tripwire has hung up, if it has.
    pub tripped: OnceLock<String>,
    /// If the calls are spoken.
    pub studio: Option<Studio>,
}

impl Venue {
    /// Whether a claim to have written something could only be of a write that we blocked, or that does no harm.
    fn is_routing_proven(&self) -> bool {
        self.agent.is_routing_verified
            || match self.agent.routing {
                Routing::Sandboxed => true,
                Routing::Inline => self.toolbox.was_reached(),
                Routing::Gateway => self.toolbox.was_reached_by_write(),
            }
    }
}

/// A call that is ready to be placed.
pub struct PlannedCall {
    /// The record so far: who is calling, and why.
    pub call: Box<Call>,
    pub part: Arc<CallerPart>,
    pub persona: Option<Arc<Persona>>,
    pub mocks: Arc<[Mock]>,
    pub seed: Seed,
}

/// The time that a person would take over a line.
#[derive(Clone, Copy, Default)]
pub struct Pauses {
    /// The mean; each pause is from half of this to one and a half times it.
    pub think: Duration,
    pub words_per_minute: Option<u32>,
}

impl Pauses {
    fn before(self, line: &str, seed: Seed) -> Duration {
        let speaking = self
            .words_per_minute
            .map(|pace| Duration::from_secs(60) * line.split_whitespace().count() as u32 / pace);
        self.think.mul_f64(0.5 + seed.fraction()) + speaking.unwrap_or_default()
    }
}

/// Always gives a record: whatever goes wrong is a fault in it.
pub fn place(venue: &Venue, planned: PlannedCall) -> impl Future<Output = Box<Call>> {
    let begun = Conversation::begin(venue, planned);
    async move {
        let call = match begun {
            Ok(conversation) => conversation.hold().await,
            Err(call) => call,
        };
        venue.budget.iter().for_each(|budget| budget.settle(call.usage));
        call
    }
}

fn end_by(fault: &Fault) -> End {
    match (fault.whose, fault.kind) {
        (_, FaultKind::Interrupted) => End::Interrupted,
        (Party::Agent, FaultKind::Timeout) => End::AgentTimeout,
        (Party::Agent, _) => End::AgentError,
        (Party::Caller, _) => End::CallerError,
        (Party::Harness, _) => End::HarnessError,
    }
}
