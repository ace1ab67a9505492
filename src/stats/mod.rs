//! Records to figures, one call at a time and in flat memory.

pub mod capacity;
mod gate;
mod harness;
mod latency;
mod rate;
mod series;
mod slice;
mod strain;
mod summary;
mod tally;

pub use gate::read_gate;
pub use latency::Percentiles;
pub use rate::Rate;
pub use slice::SliceFigures;
pub use strain::Worsening;
pub use summary::{CheckCounts, Failure, ScenarioSummary, Spending, Summary};
pub use tally::Tally;
