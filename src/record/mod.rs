//! What a run leaves behind: the [`Call`] type and the run folder.

mod call;
mod fault;
mod folder;
mod grade;
mod identity;
mod journal;
mod load;
mod manifest;

pub use call::{
    Access, AgentTurn, Call, CallerTurn, End, Event, Leak, Rejected, Source, Tier, Tokens,
    ToolCall, Usage, millis,
};
pub use fault::{Fault, FaultKind, Party};
pub use folder::{FolderError, RunFolder, replace};
pub use grade::{CheckResult, Grade, Outcome, Verdict};
pub use identity::Identity;
pub use journal::Journal;
pub use load::{
    Arrivals, DropCause, Dropped, Load, Note, Pattern, Shard, Size, Stage, USUAL_CONCURRENCY,
    Vitals,
};
pub use manifest::{
    FORMAT, Gate, Halt, HaltCause, Invocation, LatencyLimit, Limits, Manifest, Measure, Price,
    Prices, RunState, ScenarioPlan,
};
