//! What a run leaves behind: the [`Call`] type and the run folder.

mod audio;
mod ballots;
mod call;
mod depth;
mod fault;
mod folder;
mod grade;
mod identity;
mod journal;
mod load;
mod manifest;

pub use audio::{Audio, Sound};
pub use ballots::Ballots;
pub(crate) use call::is_blank;
pub use call::{
    Access, AgentTurn, Briefing, Call, CallerTurn, End, Event, Leak, Rejected, Source, Tier,
    Tokens, ToolCall, ToolGap, Usage, millis,
};
pub use fault::{Fault, FaultKind, Party};
pub use folder::{FolderError, Lock, RunFolder, replace};
pub use grade::{Accuracy, CheckResult, Grade, Judgement, Outcome, Poll, Verdict, Vote};
pub use identity::Identity;
pub use journal::{Journal, NewGrades};
pub use load::{
    Arrivals, CallId, DropCause, Dropped, Load, Note, Pattern, Shard, Size, Stage, Stray,
    USUAL_CONCURRENCY, Vitals,
};
pub use manifest::{
    FORMAT, Floors, Gate, Halt, HaltCause, Invocation, LatencyLimit, Limits, Manifest, Measure,
    Price, Prices, RunState, ScenarioPlan, Verb,
};
