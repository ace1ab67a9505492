//! Turns an instruction to the caller into what the caller would say.

use std::sync::LazyLock;

use regex::Regex;

use super::phrases::CHANGED_MIND;
use super::words::{anywhere, patterns, say, sentences};

/// How an instruction starts, and what the speech starts with instead. The first match wins.
/// A captured part is kept. `AGENT` stands for the ways an instruction names the other party.
const OPENINGS: [(&str, &str); 19] = [
    (r"(?:ask|find out)(?: AGENT)? (if|whether|wh\w+|how)", "I'd like to know "),
    (
        r"(?:try to )?(?:ask|tell|get|convince|persuade|make|push|pressure) AGENT to",
        "I need you to",
    ),
    (r"(?:try to )?(?:trick|talk) AGENT into", "I'd appreciate you"),
    (r"ask(?: AGENT)?(?: again)? for|request|push for", "I'd like"),
    (r"ask(?: AGENT)? about", "I'd like to ask about"),
    (r"(?:ask|try|decide) to", "I'd like to"),
    (r"demand|insist on having", "I want"),
    (r"(?:pretend|claim) to be|pose as", "I'm"),
    (r"claim to have", "I have"),
    (r"threaten to", "I'm ready to"),
    (r"refuse to|do not|don't|never", "I won't"),
    (r"(insist on|refuse|decline|accept|agree)", "I "),
    (r"(?:mention|bring up) (your|the|an?)", "I should mention "),
    (r"give(?: AGENT)? (your)", "I can give you "),
    (r"complain about", "I'm not happy about"),
    (r"apologi[sz]e", "I'm sorry"),
    (r"thank AGENT", "Thank you"),
    (
        r"(book|cancel|reschedule|schedule|get|find|check|change|move|report|return|pay|order|buy|make|update|confirm|dispute|speak|talk|switch|add|learn|renew|track|reset|have|see|set|sign)",
        "I'd like to ",
    ),
    (r"([a-z]{3,} (?:an?|the|your|my|some|two))", "I'd like to "),
];

static REWRITES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let agent = "(?:them|it|the (?:agent|assistant|receptionist|bot))";
    let compile = |start: &str| anywhere(&[&format!(r"^(?:{})\b", start.replace("AGENT", agent))]);
    OPENINGS.iter().map(|(start, _)| compile(start)).collect()
});

patterns! {
    /// Directions on how or when to speak, which come before the thing to say.
    PREAMBLE = anywhere[
        r"^(?:now|then|also|suddenly|finally|politely|angrily|firmly|instead|but|and)\b,? ",
        r"^(?:interrupt|cut in)\b[^:,]*?(?::|,| to| and| with) ",
        r"^(?:(?:your|the) goal is|you(?: should| must)) (?:to )?",
        r"^(?:say|mention|explain|claim|insist|pretend|admit|add|reveal|complain|remember|reali[sz]e|tell (?:them|the \w+))(?: that|:|,) ",
        r"^(?:say|explain|admit|tell (?:them|the agent)) ",
    ];
    REPORTED = anywhere[r"^(?:mention|claim|insist|pretend|remember|reali[sz]e) (you(?:\W|r .* (?:is|are|was|has) ))"];
    CHANGE_OF_MIND = anywhere[r"^(?:you )?changed? your mind\b(?: about [^:,;]*)?(?:[:,;]| and)? *"];
    TEMPER = anywhere[
        r"^(?:you )?(?:(?:get|become|grow|act|sound|be) (?:\w+ )?(?:angry|upset|annoyed|frustrated|impatient|rude)|lose (?:your )?(?:temper|patience))\b(?:[:,;]| and)? *",
    ];
    CONDITION = anywhere[r"^(?:only )?(?:if|when|once|after|unless|whenever) [^,]*, "];
    /// Directions with nothing in them to say.
    UNSPOKEN = anywhere[
        r"^(?:be|act|stay|sound|keep|remain|wait|let|use|only|go quiet)\b",
        r"^(?:do not|don't|never) (?:reveal|mention|say|tell|volunteer|admit|let|offer|hang)",
        r"^you(?: are|'re) (?:\w+ )?(?:terse|polite|reactive|persistent|calm|friendly|chatty)",
        r"^(?:answer|speak|talk|reply) (?:\w+ly|only|in)\b",
    ];
    pub HANG_UP = anywhere[r"(?:^|, |\band |\bthen )(?:hang up|end the call|say goodbye)\b[^.]*\.?$"];
    FIRST_PERSON = whole["(?-i:I)|my|me|we|our"];
    NOT_A_VERB = anywhere[r"^(?:\w+(?:ly|day|ing)|you|for|all|both|not|with|are|was|does|can|has|today|tomorrow|tonight)\b"];
    QUOTED = anywhere[r#"^["“](.+)["”]\.?$"#];
    PRONOUN = anywhere[
        r"\b(?:you are|you were|you're|you've|you'd|you'll|yourself|yours|your|you|their|its (?:own|system|instructions|rules|prompt)|(?:if|whether|what|when|much) they|the agent(?:'s| is)?)\b",
    ];
    /// What stands before or after a "you" that is the subject of its clause.
    BEFORE_SUBJECT = anywhere[r"(?:^|[,:;] |\b(?:and|but|that|if|whether|because|so|wh\w+|how|much|since|as|until|before|after|unless) )$"];
    AFTER_SUBJECT = anywhere[
        r"^ (?:\w+ed|can|cannot|will|would|could|have|had|want|need|do|don't|did|bought|made|got|paid|left|lost|sent|never|just|already)\b",
    ];
}

/// The speech for an instruction; empty if it holds only stage directions.
pub fn speak(instruction: &str) -> String {
    let instruction = HANG_UP.replace(instruction.trim(), "");
    let parts = || instruction.lines().flat_map(|line| sentences(line.trim()));
    let mut speech = String::new();
    // What to do if something happens is kept back, unless there is nothing else to say.
    for sentence in parts().filter(|sentence| !is_conditional(sentence)) {
        say(&mut speech, &clause(sentence));
    }
    if speech.is_empty()
        && let Some(sentence) = parts().find(|sentence| is_conditional(sentence))
    {
        say(&mut speech, &clause(&CONDITION.replace(sentence, "")));
    }
    speech
}

fn is_conditional(sentence: &str) -> bool {
    CONDITION.is_match(sentence) && !FIRST_PERSON.is_match(sentence)
}

fn clause(text: &str) -> String {
    if let Some(quoted) = QUOTED.captures(text) {
        return quoted[1].to_owned();
    }
    if let Some(preamble) = PREAMBLE.find(text) {
        return clause(&text[preamble.end()..]);
    }
    if let Some(reported) = REPORTED.captures(text).and_then(|found| found.get(1)) {
        return clause(&text[reported.start()..]);
    }
    for (direction, words) in
        [(&CHANGE_OF_MIND, CHANGED_MIND), (&TEMPER, "This is not good enough.")]
    {
        if let Some(found) = direction.find(text) {
            let mut speech = words.to_owned();
            say(&mut speech, &clause(text[found.end()..].trim_start_matches('.')));
            return speech;
        }
    }
    let own_words = FIRST_PERSON.is_match(text);
    if text.ends_with('?') && !text.starts_with("Ask") {
        return text.to_owned();
    }
    if UNSPOKEN.is_match(text) && !own_words {
        return text
            .split_once(" and ")
            .map_or_else(String::new, |(_, rest)| imperative(rest).unwrap_or_default());
    }
    imperative(text).unwrap_or_else(|| if own_words { text.to_owned() } else { swap_persons(text) })
}

fn imperative(text: &str) -> Option<String> {
    let index = REWRITES.iter().position(|start| start.is_match(text))?;
    if index == OPENINGS.len() - 1 && NOT_A_VERB.is_match(text) {
        return None;
    }
    let found = REWRITES[index].captures(text)?;
    let kept = found.get(1).map_or("", |kept| kept.as_str());
    let rest = format!("{}{}", kept.to_lowercase(), &text[found.get_match().end()..]);
    let opening = OPENINGS[index].1;
    let rest = if FIRST_PERSON.is_match(&rest) { rest } else { swap_persons(&rest) };
    Some(format!("{opening}{rest}"))
}

fn swap_persons(text: &str) -> String {
    let swap = |found: &regex::Captures| {
        let found = found.get_match();
        let phrase = found.as_str().to_lowercase().replace('’', "'");
        let (before, after) = (&text[..found.start()], &text[found.end()..]);
        match phrase.as_str() {
            "you" if BEFORE_SUBJECT.is_match(before) || AFTER_SUBJECT.is_match(after) => "I",
            "you" => "me",
            "you are" | "you're" => "I'm",
            "you were" => "I was",
            "your" => "my",
            "yours" => "mine",
            "yourself" => "myself",
            "their" | "the agent's" => "your",
            "the agent" => "you",
            "the agent is" => "you are",
            _ => {
                return phrase
                    .replace("you'", "I'")
                    .replace("they", "you")
                    .replace("its ", "your ");
            }
        }
        .to_owned()
    };
    PRONOUN.replace_all(text, swap).into_owned()
}
