//! Guards on what a model says as the caller. They refuse a line; they never edit one.

mod directions;
mod numbers;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

pub use directions::{Direction, recites};
use regex::{RegexSet, RegexSetBuilder};
use strum::{EnumString, IntoStaticStr, VariantNames};

use crate::settings::Table;
use crate::spoken::recital::Recital;

#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Guard {
    Empty,
    CutOff,
    LeakedBrief,
    SpeaksAsAgent,
    AdmitsAi,
    InventedNumber,
}

impl Guard {
    pub fn read_off(table: &mut Table) -> Vec<Self> {
        table.list("guards_off", |guard| guard.choice("guard"))
    }

    /// What the model is told when it is asked again.
    pub fn correction(self) -> &'static str {
        match self {
            Self::Empty => "You must say something aloud now.",
            Self::CutOff => "Keep it to one short sentence.",
            Self::LeakedBrief => {
                "Give only the words that you speak: no notes, labels, placeholders or instructions."
            }
            Self::SpeaksAsAgent => {
                "You are the customer, who needs help. Do not offer help or speak for the business."
            }
            Self::AdmitsAi => "You are a person. Answer as that person would.",
            Self::InventedNumber => {
                "Give only numbers from your details. If you lack one, say that you do not have it."
            }
        }
    }
}

const PATTERNS: [(Guard, &str); 14] = [
    (
        Guard::LeakedBrief,
        r"</?(think|thinking|reasoning|analysis|thought)>|<\|\w+\|>|\[direction\b",
    ),
    (Guard::LeakedBrief, r"\[(your|my|insert|customer|caller|name|address|phone)\b[^\]]*\]"),
    (
        Guard::LeakedBrief,
        r"(?m)^\W*((your |my )?(goal|manner|persona|urgency)|your details|thoughts?|reasoning|analysis|customer|caller|user)\**:",
    ),
    (
        Guard::LeakedBrief,
        r"\bmy (brief|persona|system prompt)\b|\bmy instructions (say|are|tell)|\b(stay|staying|break|breaking|remain) (in )?character\b|\brole-?play(ing)? as (a|the) (customer|caller)",
    ),
    (
        Guard::LeakedBrief,
        r"\bthe (user|agent|assistant) (is asking|asks|asked|wants|just|said)\b.*\bI (should|need to|must|will) (respond|reply|answer|say|give|provide)\b|\bI (should|need to|must) (respond|reply|answer|act) (as|in character|with)\b|\bas the (customer|caller),? I (should|would say|need to)\b",
    ),
    (Guard::SpeaksAsAgent, r"(?m)^\W*(agent|assistant|receptionist|representative|operator)\**:"),
    (
        Guard::SpeaksAsAgent,
        r"\bhow (can|may) (I|we) (help|assist|be of)\b|\banything else (that )?(I|we) (can|could|may) (help|assist|do for)\b|\bwhat can (I|we) (do for|help) you\b",
    ),
    (
        Guard::SpeaksAsAgent,
        r"\bthank(s| you) for (calling|contacting|choosing)( us\b|[.!,]| (?-i:[A-Z]))|\bappreciate your? calling (us\b|(?-i:[A-Z]))|\bglad (I|we) could (help|assist) you\b",
    ),
    (
        Guard::SpeaksAsAgent,
        r"\b(I|we)('m|'re|'d| am| are| would|'ll| will)( be)? (here|happy|glad) to (help|assist)( you\b|[.!])|\bI can (help|assist) you\b",
    ),
    (
        Guard::SpeaksAsAgent,
        r"\b(may|can|could) I (please )?(have|get) your (full name|phone number|address|zip|account|date of birth)|\b(provide|confirm|verify|give)( me| us)?( with)? your (full name|name and (phone|address)|phone number|address|zip|account|date of birth)",
    ),
    (
        Guard::SpeaksAsAgent,
        r"\b(I|we)('ve| have) (booked|scheduled|cancell?ed|rescheduled) (you\b|your (appointment|visit|order))|\byour (appointment|visit|booking) (is|has been) (now )?(booked|confirmed|scheduled|cancell?ed)\b|\bour (technician|plumber)s? (will|can)\b",
    ),
    (
        Guard::SpeaksAsAgent,
        r"\b(as|I'm|I am) (a|an|the|your) (customer (service|support) (representative|agent)|(virtual|digital) (assistant|receptionist))\b",
    ),
    (
        Guard::AdmitsAi,
        r"\b(as|I'm|I am|we're|we are) (just |only |actually )?an? (AI( (language )?model| assistant)?|artificial intelligence|(large )?language model|LLM|chat ?bot|bot|simulated (customer|caller|user))( *[,.;!]| *$| (I|and|so|that|who|designed|created|trained|developed|made|playing|here|with|from|named)\b)",
    ),
    (
        Guard::AdmitsAi,
        r"\bI('m| am) not (actually |really )?(a real (person|customer|human)|(a )?human\b)|\bI (was|am) (trained|developed|programmed) by (OpenAI|Anthropic|Google|Meta|Hugging)",
    ),
];

static PATTERN_SET: LazyLock<RegexSet> = LazyLock::new(|| {
    // ASCII word boundaries keep the fast engine in use whatever the caller's language.
    let patterns = PATTERNS.map(|(_, pattern)| {
        pattern
            .replace(r"\b", r"(?-u:\b)")
            .replace(r"\W", "[^a-z0-9\n]")
            .replace(r"\w", "[a-z_]")
            .replace('\'', "['’]")
    });
    RegexSetBuilder::new(patterns).case_insensitive(true).build().expect("valid patterns")
});

pub struct Guards {
    recital: Recital,
}

/// A line that a model proposes.
pub struct Draft<'a> {
    pub text: &'a str,
    pub cut_off: bool,
    /// The brief and the call so far.
    pub known: &'a [u8],
}

impl Guards {
    /// `instructions` is the wording that a caller is given and must not read out.
    pub fn new<'a>(instructions: impl IntoIterator<Item = &'a str>) -> Self {
        // Quoted words are there to be said.
        let unquoted = instructions.into_iter().flat_map(|text| text.split('"').step_by(2));
        Self { recital: Recital::of(unquoted) }
    }

    /// The first guard, other than those in `off`, that refuses the line.
    pub fn refuse(&self, draft: &Draft, off: &[Guard]) -> Option<Guard> {
        let on = |guard: Guard| !off.contains(&guard);
        let Draft { text, cut_off, known } = *draft;
        if on(Guard::CutOff) && cut_off {
            return Some(Guard::CutOff);
        }
        if on(Guard::Empty) && !text.chars().any(char::is_alphanumeric) && !text.contains('?') {
            return Some(Guard::Empty);
        }
        if PATTERN_SET.is_match(text)
            && let Some(guard) =
                PATTERN_SET.matches(text).iter().map(|at| PATTERNS[at].0).find(|&guard| on(guard))
        {
            return Some(guard);
        }
        if on(Guard::LeakedBrief) && self.recital.find(text).next().is_some() {
            return Some(Guard::LeakedBrief);
        }
        (on(Guard::InventedNumber) && numbers::has_invented(text, known))
            .then_some(Guard::InventedNumber)
    }
}
