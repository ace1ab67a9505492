//! Which calls a run places, and when.

mod scenario;
mod switchboard;

pub use scenario::Scenario;
pub use switchboard::{Slot, Switchboard};
