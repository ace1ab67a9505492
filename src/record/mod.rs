//! What a run leaves behind: the [`Call`] type and the run folder.

mod call;
mod fault;
mod folder;
mod grade;
mod identity;
mod journal;
mod manifest;

pub use call::{
    Access, AgentTurn, Call, CallerTurn, End, Event, Rejected, Tier, Tokens, ToolCall, Usage,
    millis,
};
pub use fault::{Fault, FaultKind, Party};
pub use folder::{FolderError, RunFolder};
pub use grade::{CheckResult, Grade, Outcome, Verdict};
pub use identity::Identity;
pub use journal::Journal;
pub use manifest::{
    FORMAT, Gate, LatencyLimit, Manifest, Measure, Price, Prices, RunState, ScenarioPlan,
};
