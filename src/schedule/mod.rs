//! Which calls a run places, and when.

mod arrivals;
pub mod history;
mod plan;
mod scenario;
mod settings;
mod shard;
mod switchboard;

pub use plan::{Slot, count_planned, plan};
pub use scenario::Scenario;
pub use settings::{LoadSettings, MOST_CALLS, MOST_LINES, Shape, Target};
pub use shard::{parse_shard, parse_start};
pub use switchboard::{Clock, Gauges, News, Switchboard};
