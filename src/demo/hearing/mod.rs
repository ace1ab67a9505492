//! Makes sense of one line of free-form speech.

mod cues;
mod details;
mod slots;

pub use cues::{Cue, Cues};
pub use details::{name, numbers, street};
pub use slots::{slot_described, slot_named};

/// Compiles a pattern once, on first use.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("the pattern is valid"));
        &*PATTERN
    }};
}
use pattern;

/// Lower case with plain apostrophes, which is how cues and slots are matched.
pub fn plain(line: &str) -> String {
    line.to_lowercase().replace('’', "'")
}
