//! Records to figures, one call at a time and with no I/O.

mod abort;
pub mod agreement;
pub mod capacity;
mod checks;
pub mod compare;
mod difference;
pub mod drift;
pub mod flips;
mod gate;
mod harness;
pub mod influence;
mod latency;
mod paths;
mod rate;
mod scenario;
mod series;
mod slice;
mod strain;
mod summary;
mod tally;
pub mod trend;
pub mod voice;

pub use abort::plain_breach;
pub use checks::CheckCounts;
pub use influence::Influence;
pub use latency::{Bin, Percentiles};
pub use paths::Path;
pub use rate::Rate;
pub use scenario::{ScenarioSummary, Stability};
pub use slice::SliceFigures;
pub use strain::Worsening;
pub use summary::{Failure, Group, LoadFigures, Spending, Summary};
pub use tally::{MOST_CELLS, Tally};
