//! The checks that need no model, one file each.

mod action;
mod article;
mod barge_in;
mod claims_backed;
mod confirmation;
mod crosstalk;
mod custom;
mod dead_air;
mod entities;
mod latency;
mod leaks;
mod pattern;
mod repetition;
mod says;
mod talk_over;
mod talk_ratio;
mod tool;
mod variable;
mod writes;

pub use custom::{CustomCheck, add_check};

use super::check::Context;
use super::evidence::Evidence;
use super::finding::{Applied, Finding};
use crate::record::Call;
use crate::settings::Table;

type Reader = fn(&mut Table, &Context) -> Option<Box<dyn Rule>>;

/// The kind that every call gets unless the project has its own.
pub const CROSSTALK: &str = "crosstalk";
pub const ENTITIES: &str = "entities";
const KINDS: [(&str, Reader); 17] = [
    ("tool", tool::read),
    ("writes", writes::read),
    ("variable", variable::read),
    ("article", article::read),
    ("action", action::read),
    ("says", says::read),
    ("claims_backed", claims_backed::read),
    ("leaks", leaks::read),
    ("confirmation", confirmation::read),
    (ENTITIES, entities::read),
    ("repetition", repetition::read),
    ("talk_ratio", talk_ratio::read),
    ("latency", latency::read),
    ("dead_air", dead_air::read),
    ("barge_in", barge_in::read),
    ("talk_over", talk_over::read),
    (CROSSTALK, crosstalk::read),
];

pub trait Rule: Send + Sync {
    fn apply(&self, evidence: &Evidence) -> Applied;

    /// Whether it could go wrong on this call if a tool call were missing from the record.
    fn rests_on_tools(&self, _: &Call) -> bool {
        false
    }

    /// The same, for some of the agent's words.
    fn rests_on_words(&self) -> bool {
        false
    }
}

pub fn kinds() -> Vec<(&'static str, Reader)> {
    [&KINDS[..], &custom::added()].concat()
}

pub fn default_crosstalk() -> Box<dyn Rule> {
    Box::<crosstalk::Crosstalk>::default()
}

/// One of our own patterns, for English in either case.
fn english(pattern: &str) -> regex::Regex {
    regex::Regex::new(&format!("(?i-u){pattern}")).expect("valid pattern")
}
