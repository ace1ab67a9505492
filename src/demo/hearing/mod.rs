//! Makes sense of one line of free-form speech.

mod cues;
mod details;
mod slots;

pub use cues::{Cue, Cues};
pub use details::{name, numbers, street};
pub use slots::{slot_described, slot_named};

/// Lower case with plain apostrophes, which is how cues and slots are matched.
pub fn plain(line: &str) -> String {
    line.to_lowercase().replace('’', "'")
}
