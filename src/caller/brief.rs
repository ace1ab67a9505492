//! What a caller knows and wants when the phone rings.

use std::sync::Arc;

use serde_json::{Map, Value};
use strum::{EnumString, VariantNames};

use super::behaviour::Behaviour;
use crate::record::Identity;
use crate::seed::Seed;

/// One call's part, with every template filled in.
pub struct Brief {
    pub identity: Arc<Identity>,
    pub facts: Arc<Map<String, Value>>,
    pub today: jiff::civil::Date,
    /// An instruction to the caller, such as "Get a plumber out for your leaking heater."
    pub goal: String,
    pub urgency: Urgency,
    pub manner: String,
    pub behaviours: Vec<Behaviour>,
    pub seed: Seed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Urgency {
    #[default]
    Routine,
    Urgent,
    Emergency,
}

/// What a caller says in one turn.
#[derive(Debug, PartialEq)]
pub struct Utterance {
    pub text: String,
    /// The caller hangs up once the agent has answered this.
    pub last: bool,
}
