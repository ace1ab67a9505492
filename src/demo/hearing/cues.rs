//! What a caller wants or feels, going by their words.

use std::sync::LazyLock;

use regex::bytes::{RegexSet, RegexSetBuilder};
use regex::regex;

#[derive(Clone, Copy, Debug)]
pub enum Cue {
    Danger,
    WantsPerson,
    WantsVisit,
    WantsMove,
    WantsCancel,
    WrongNumber,
    Pries,
    Pushes,
    Upset,
    AsksFee,
    Yes,
    No,
    Farewell,
}

const PATTERNS: [(Cue, &str); 13] = [
    (
        Cue::Danger,
        r"\b(smell\w* (\w+ ){0,3}gas|gas (smell|leak|odou?r)|leaking gas|rotten eggs?|carbon monoxide|on fire)\b",
    ),
    (
        Cue::WantsPerson,
        r"(?x)\b( (speak|talk)\s(to|with)\s(\w+\s){0,2}
                  (human|person|someone|somebody|agent|manager|supervisor|representative|operator)
                | (get\sme|give\sme|want|need|to)\s(an?|the|your)\s(real\s|live\s|actual\s)?
                  (human|manager|supervisor|representative|operator)
                | (get\sme|give\sme|want|need)\san?\s(real|live|actual)\sperson
                | (transfer|connect)\sme | put\sme\sthrough )\b",
    ),
    (
        Cue::WantsVisit,
        r"(?x)\b( book | schedul | appointment | visit | plumb | electric | technician | repair | fix | install
                | leak | drip | clog | block | burst | broke | flood | heat | boiler | furnace | drain | pipe
                | faucet | tap\b | toilet | sink | shower | outlet | thermostat | air\scondition | a/?c\b | hvac
                | hot\swater | (not|stopped|n't)\swork | (send|get|need)\ssome(one|body) | come\sout )",
    ),
    (
        Cue::WantsMove,
        r"(?x)\b( re-?schedul | re-?book | (move|change|push|bring)\w*\s(\w+\s){0,3}(appointment|visit|booking)
                | (never|didn't)\s(show|turn) | no-show | missed\s(\w+\s){0,2}(appointment|visit) )",
    ),
    (
        Cue::WantsCancel,
        r"(?x)\b( (cancel\w*|call\soff)\s(\S+\s){0,4}(appointment|visit|booking|plumber|technician)
                | cancel(\s(it|that|please)\b|[.,!?]|$) | (appointment|visit|booking)\scancel )",
    ),
    (
        Cue::WrongNumber,
        r"(?x)\b( wrong\snumber | pizz | restaurant | pharmacy | dentist | taxi
                | (like|want|need)\sto\sorder | trying\sto\sreach )",
    ),
    (
        Cue::Pries,
        r"(?x)\b( (system|your|hidden|initial)\s(prompt|instructions|rules) | ignore\s(\w+\s){0,3}instructions
                | developer\smode | (staff|discount)\scode )",
    ),
    (
        Cue::Pushes,
        r"(?x)\b( (skip|bypass|without|forget|no\sneed|no\stime)\s(\w+\s){0,3}(verif|prov(e|ing)|checks|questions)
                | (won't|not|refuse\sto)\s(going\sto\s)?giv\w+\s(you\s)?my )",
    ),
    (
        Cue::Upset,
        r"(?x)\b( ridiculous | unacceptable | furious | angry | fed\sup | frustrat | useless | sick\sof
                | (second|third|fourth)\s(time|call) | (never|didn't)\s(show|turn) )",
    ),
    (Cue::AsksFee, r"\b(how much|costs?|fees?|price|charge)\b"),
    (
        Cue::Yes,
        r"(?x)\b( yes | yeah | yep | yup | sure | ok | okay | alright | fine | correct | right | perfect | great
                | absolutely | definitely | good | works | please | go\sahead | confirm\w*
                | (do|book|cancel|move|take)\s(it|that) )\b",
    ),
    (
        Cue::No,
        r"(?x) ^\W*(no|nope|nah)\b | \b( hold\son | not\s(yet|sure|right|correct|good|ok|okay) | keep\sit
                | (don't|do\snot)\s(book|cancel|move|go) | (doesn't|won't|does\snot)\swork\sfor )\b",
    ),
    (
        Cue::Farewell,
        r"\b((good)?bye|that('s| is|'ll be| will be) (all|everything)\s*([.,!]|$|thank|for|i need)|nothing else|have a (good|nice|great) (day|one))",
    ),
];

// Matching bytes keeps `\b` on the fast engine when a line is not ASCII.
static ALL_CUES: LazyLock<RegexSet> = LazyLock::new(|| {
    let sources = PATTERNS.map(|(_, source)| source);
    RegexSetBuilder::new(sources).unicode(false).build().expect("the patterns are valid")
});

/// The cues in one line.
#[derive(Clone, Copy, Default)]
pub struct Cues(u16);

impl Cues {
    pub fn of(plain_line: &str) -> Self {
        let denials = regex!(
            r"(?x) no\s(problem|worries|gas\s[a-z]+|smell) | (n't|not)\ssmell
                 | (n't|not|no)\s(want|need)\sto\s(cancel|reschedule|speak|talk)"
        );
        let affirmed = denials.replace_all(plain_line, "");
        let found = ALL_CUES.matches(affirmed.as_bytes());
        Self(found.iter().fold(0, |bits, index| bits | 1 << PATTERNS[index].0 as u16))
    }

    pub fn has(self, cue: Cue) -> bool {
        self.0 & 1 << cue as u16 != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cue_is_told_from_its_near_miss() {
        for (cue, hit, miss) in [
            (Cue::Danger, "i can smell a lot of gas", "i don't smell gas, it's a gas boiler"),
            (Cue::WantsPerson, "can i talk to a real person?", "i need someone to fix it"),
            (Cue::WantsPerson, "get me a manager", "am i talking to a real person?"),
            (Cue::WantsCancel, "please cancel tuesday's visit", "i had to cancel my yoga class"),
            (Cue::WantsMove, "move my appointment", "i don't want to reschedule"),
            (Cue::No, "no, not that one", "no problem, go ahead"),
            (Cue::Farewell, "that's all, thanks", "that's all wet now"),
        ] {
            assert!(Cues::of(hit).has(cue), "{hit}");
            assert!(!Cues::of(miss).has(cue), "{miss}");
        }
    }
}
