//! Records to figures, one call at a time and in flat memory.

mod abort;
pub mod agreement;
pub mod capacity;
mod checks;
pub mod flips;
mod gate;
mod harness;
mod latency;
mod rate;
mod series;
mod slice;
mod strain;
mod summary;
mod tally;

pub use abort::plain_breach;
pub use checks::CheckCounts;
pub use gate::read_gate;
pub use latency::Percentiles;
pub use rate::Rate;
pub use slice::SliceFigures;
pub use strain::Worsening;
pub use summary::{Failure, ScenarioSummary, Spending, Summary};
pub use tally::Tally;
