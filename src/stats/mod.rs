//! Records to figures, one call at a time and in flat memory.

mod gate;
mod latency;
mod rate;
mod summary;
mod tally;

pub use gate::read_gate;
pub use latency::Percentiles;
pub use rate::Rate;
pub use summary::{CheckCounts, Failure, ScenarioSummary, Spending, Summary};
pub use tally::Tally;
