//! One conversation: the only place that knows caller, agent and tools together.

mod conversation;
mod turn;

use std::sync::Arc;

use conversation::Conversation;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::agent::Agent;
use crate::caller::{Caller, CallerPart, Persona, Player};
use crate::record::{Call, End, Fault, FaultKind, Party, millis};
use crate::seed::Seed;
use crate::template::Scope;
use crate::tools::{Mock, Resolver, Toolbox};

/// What all the calls of a run share.
pub struct Stage {
    pub agent: Arc<Agent>,
    pub player: Player,
    pub toolbox: Arc<Toolbox>,
    /// Cuts every live call short.
    pub hang_up: CancellationToken,
}

/// A call that is ready to be placed.
pub struct PlannedCall {
    /// The record so far: who is calling, and why.
    pub call: Call,
    pub part: Arc<CallerPart>,
    pub persona: Option<Arc<Persona>>,
    pub mocks: Arc<[Mock]>,
    pub seed: Seed,
}

/// Always gives a record: whatever goes wrong is a fault in it.
pub async fn place(stage: &Stage, planned: PlannedCall) -> Call {
    let start = Instant::now();
    let mut call = match begin(stage, planned, start) {
        Ok(conversation) => conversation.hold(&stage.hang_up).await,
        Err(call) => *call,
    };
    call.duration_ms = Some(millis(start.elapsed()));
    call
}

fn begin(
    stage: &Stage,
    planned: PlannedCall,
    start: Instant,
) -> Result<Box<Conversation>, Box<Call>> {
    let PlannedCall { mut call, part, persona, mocks, seed } = planned;
    call.twists_missed = part.twist_count();
    if !call.faults.is_empty() {
        return Err(call.into());
    }
    let scope = Scope::of(&call);
    let caller = Caller::new(
        &stage.player,
        part,
        persona.as_deref(),
        &call,
        scope.clone(),
        seed.branch("caller"),
    );
    match caller.and_then(|caller| Ok((caller, stage.agent.protocol.dial(&scope)?))) {
        Ok((caller, dialled)) => {
            let resolver =
                Resolver::new(stage.toolbox.clone(), mocks, scope, seed.branch("faults"));
            Ok(Conversation::new(call, caller, dialled, resolver, stage.agent.timeout, start))
        }
        Err(fault) => {
            call.end = end_by(&fault);
            call.faults.push(fault);
            Err(call.into())
        }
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
