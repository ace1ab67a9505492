//! The words that put a model in a caller's shoes.

use std::fmt::Write;

use strum::VariantArray;

use super::behaviour::Behaviour;
use super::brief::{Brief, Urgency};
use crate::json::plain;

const ROLE: &str = "You are a customer phoning a business. Each message that you get is what its agent says to you. \
    Reply with only the words that you speak, in one to three sentences, with no quotation marks or stage directions.";

/// The part that `caller.rules` replaces.
pub const RULES: &str = "\
- Make the agent work for details: give each one when it is asked for, and not before.
- Invent no facts. If you are asked for something that is not written here, say that you do not know.
- Match your tone to the urgency. An emergency never resolves itself: keep pressing until you get real help.
- Never break character. You are a person who needs help, never the agent and never an AI.";

const ENDING: &str =
    "When your goal is met or plainly cannot be, say goodbye and then write [END_CALL].";
const TWIST_AHEAD: &str =
    "A direction in square brackets will reach you during the call. Do not hang up before it has.";

/// Stand in for the agent's words when there are none.
pub const PICKED_UP: &str = "Hello?";
pub const SILENCE: &str = "[Direction: the line is silent.]";

/// What does not vary comes first, for the sake of providers' prefix caches.
pub fn system(brief: &Brief, rules: &str, has_twists: bool) -> String {
    let Brief { identity: who, goal, manner, today, .. } = brief;
    let mut text = String::with_capacity(2048);
    for part in
        [ROLE, "\n\n", rules, "\n\nYour goal: ", goal, "\nUrgency: ", tone(brief.urgency), "\n"]
    {
        text += part;
    }
    if !manner.is_empty() {
        text.extend(["Your manner: ", manner, "\n"]);
    }
    text.extend(brief.behaviours.iter().flat_map(|behaviour| [behaviour.direction(), "\n"]));
    text.extend([
        "\nYour details:\nName: ",
        &who.name,
        "\nPhone: ",
        &who.phone,
        "\nEmail: ",
        &who.email,
    ]);
    text.extend(["\nAddress: ", &who.street, ", ", &who.city, "\nZip code: ", &who.zip]);
    text.extend(["\nDate of birth: ", &who.birth_date, "\nAccount number: ", &who.account, "\n"]);
    for (name, value) in brief.facts.iter() {
        text.extend([&name.replace('_', " "), ": ", &plain(value), "\n"]);
    }
    _ = write!(text, "Today: {:?} {today}\n\n{ENDING}", today.weekday());
    if has_twists {
        text.extend([" ", TWIST_AHEAD]);
    }
    text
}

/// The agent's words, with directions that the agent does not hear.
pub fn with_directions<'a>(heard: &str, directions: impl IntoIterator<Item = &'a str>) -> String {
    directions
        .into_iter()
        .fold(heard.into(), |text, direction| format!("{text}\n\n[Direction: {direction}]"))
}

/// All the wording of ours that a caller could read out by mistake.
pub fn instructions(rules: &str) -> impl Iterator<Item = &str> {
    let behaviours = Behaviour::VARIANTS.iter().map(|behaviour| behaviour.direction());
    [ROLE, rules, ENDING, TWIST_AHEAD].into_iter().chain(behaviours)
}

fn tone(urgency: Urgency) -> &'static str {
    match urgency {
        Urgency::Routine => "routine. You are relaxed.",
        Urgency::Urgent => "urgent. You are worried, and push for the earliest help.",
        Urgency::Emergency => "emergency. You are frightened, and it is getting worse.",
    }
}
