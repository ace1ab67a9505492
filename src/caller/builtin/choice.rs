//! Finds the options in a reply, and picks the one that the caller would.

use std::borrow::Cow;

use super::details::spoken;
use super::hearing::{DONE, Heard, REFUSAL};
use super::words::{keywords, mentions, patterns, words};
use crate::caller::brief::Brief;
use crate::spoken::dates::{MONTHS, WEEKDAYS};

const TIME: &str = r"(?:\d{1,2}(?::\d\d)?(?: ?(?:-|–|to|and) ?\d{1,2}(?::\d\d)?)? ?[ap](?:m\b|\.m\.?)|\d{1,2}:\d\d(?::\d\d)?|noon\b|morning|afternoon|evening)";

/// What separates a day from its time in `{"day": "Monday", "time": "9am"}`.
const JSON_KEY: &str = r#"", ?"\w+": ?""#;

fn slot_pattern() -> String {
    let (weekdays, months) = (WEEKDAYS.join("|"), MONTHS.join("|"));
    let day = format!("(?:{weekdays}|today|tomorrow|tonight)");
    let date = format!(
        r"(?:(?:{months}) \d\d?(?:st|nd|rd|th)?\b|the \d\d?(?:st|nd|rd|th)|\d{{4}}-\d\d-\d\d)"
    );
    format!(
        r"\b(?:{day}(?:,? {date})?|{date})(?:(?:,? (?:at |from |between |in the )?|T|{JSON_KEY}){TIME}(?:(?: to | and |-){TIME})?| at \w+)?|\b{TIME}(?: (?:on )?{day})?"
    )
}

patterns! {
    JSON_JOINT = anywhere[JSON_KEY];
    SLOT = anywhere[&slot_pattern()];
    pub WEEKDAY = whole[&WEEKDAYS.join("|")];
    /// A day or time that is the subject of the call, or a courtesy, and not a wish or an offer.
    INCIDENTAL = anywhere[r"\b(?:since|last|from|your|my|good|you|you with|help|do for you) $"];
    OFFER = whole[
        r"availab\w+|openings?|slots?|open|free|earliest|(?:^|i |we )(?:only |also |do )?have|'ve got",
        r"(?:can|could) (?:do|come|offer|fit|see|get|send|be)|how about|works?|suits?|prefer",
        "would you like|there(?:'s| is)",
    ];
    NO_OFFER = whole[
        "we(?:'re| are) open|our hours|(?:are|is|have) no|search|check|look|currently|cancel|issue|was",
        "have an? (?:appointment|booking) for you",
    ];
    CLAUSES = anywhere[r"[,;]? (?:but|however|though) |; |, (?:i|we) "];
    PICK = whole["which|choose|select|pick|prefer|options|one of"];
    ALTERNATIVES = anywhere[r",? or |, "];
    LEAD_IN = anywhere[
        r"^(?:.*(?:[:(]|\b(?:like|prefer|rather|want|need|calling (?:about|to)|(?:shall|should) (?:i|we)|is (?:it|this|that)(?: for)?)\b))? *(?:me to |to )?",
    ];
    REJECTED = anywhere[
        r"(?:\b(?:not|never|cannot|instead of|rather than|except|anything but)|n't)(?: (?:do|make|want|on|an?|the))* (\w+)",
        r"\b(\w+) (?:no longer|does ?n[o']t|won't) (?:work|suit)",
    ];
    MORNING = anywhere[r"\d ?a\.?m\b"];
    AFTERNOON = anywhere[r"\d ?p\.?m\b|(?:\b|T)1[2-7]:\d\d"];
    pub SECOND_THOUGHTS = whole["rather|instead|different|changed my mind|later|earlier"];
    LATEST = whole["latest|later|as late as"];
    NOT_FIRST = whole["(?:last|other) (?:one|option|slot)"];
}

/// What the caller has said that it wants, most binding first.
pub struct Wishes<'a> {
    pub brief: &'a Brief,
    /// Twists and script lines, oldest first.
    pub lines: &'a [String],
}

impl Wishes<'_> {
    fn each(&self, fact_counts: fn(&str) -> bool) -> impl Iterator<Item = Cow<'_, str>> {
        let facts = self.brief.facts.iter().filter(move |(name, _)| fact_counts(name));
        let facts = facts.map(|(_, v)| v.as_str().map_or_else(|| spoken(v).into(), Cow::from));
        let lines = self.lines.iter().rev().map(Cow::from);
        lines.chain(facts).chain([Cow::from(&self.brief.goal)])
    }

    /// The day or time that the caller is after, if it has one.
    pub fn time(&self) -> Option<String> {
        let is_wish =
            |name: &str| ["prefer", "avail", "want", "new"].iter().any(|w| name.contains(w));
        self.each(is_wish).find_map(|wish| {
            let wanted = |slot: &&str| !words(slot).any(|word| rejects(&wish, word));
            slots(&wish).filter(wanted).last().map(str::to_owned)
        })
    }

    /// Each wish narrows the field in turn, and the first option left wins.
    pub fn pick<'a>(&self, mut options: Vec<&'a str>) -> Option<&'a str> {
        for wish in self.each(|_| true) {
            let best = options.iter().map(|option| appeal(option, &wish)).max()?;
            options.retain(|option| appeal(option, &wish) == best);
            if NOT_FIRST.is_match(&wish) || LATEST.is_match(&wish) && SLOT.is_match(options[0]) {
                return options.pop();
            }
        }
        options.first().copied()
    }
}

fn appeal(option: &str, wish: &str) -> i32 {
    let implied = [("morning", &MORNING), ("afternoon", &AFTERNOON)];
    let implied = implied.iter().filter(|(_, hours)| hours.is_match(option)).map(|(word, _)| *word);
    let shared = keywords(option).chain(implied).filter(|word| mentions(wish, word));
    shared.map(|word| if rejects(wish, word) { -2 } else { 1 }).sum()
}

/// Whether `wish` has `word` as something to avoid or leave behind.
pub fn rejects(wish: &str, word: &str) -> bool {
    let incidental = |at: regex::Match| INCIDENTAL.is_match(&wish[..at.start()]);
    WEEKDAY.find_iter(wish).any(|day| day.as_str().eq_ignore_ascii_case(word) && incidental(day))
        || REJECTED.find_iter(wish).any(|rejected| mentions(rejected.as_str(), word))
}

fn slots(text: &str) -> impl Iterator<Item = &str> {
    let meant = |slot: &regex::Match| !INCIDENTAL.is_match(&text[..slot.start()]);
    SLOT.find_iter(text).filter(meant).map(|slot| slot.as_str())
}

/// The days and times on offer, in prose, a plain list or JSON.
pub fn offered_slots<'a>(heard: &Heard<'a>) -> Vec<&'a str> {
    if !SLOT.is_match(heard.text) {
        return Vec::new();
    }
    let offers = |clause: &&str| {
        (OFFER.is_match(clause) || clause.contains(" or ") && clause.ends_with('?'))
            && !REFUSAL.is_match(clause)
            && !DONE.is_match(clause)
            && !NO_OFFER.is_match(clause)
    };
    let clauses = heard.sentences.iter().flat_map(|sentence| CLAUSES.split(sentence));
    let listed = heard.entries.iter().filter_map(|entry| {
        SLOT.find(entry).filter(|slot| slot.start() <= "**".len()).map(|slot| slot.as_str())
    });
    let listed: Vec<_> = listed.collect();
    match heard.entries.len() {
        0 => clauses.filter(offers).flat_map(slots).collect(),
        1 => Vec::new(),
        _ => listed,
    }
}

/// The entries of a list, if the agent wants one picked.
pub fn listed<'a>(heard: &Heard<'a>) -> Vec<&'a str> {
    let picks = heard.asks.iter().any(|ask| PICK.is_match(ask))
        || heard.asks.is_empty() && heard.text.contains("options");
    if picks && heard.entries.len() > 1 { heard.entries.clone() } else { Vec::new() }
}

/// The options of a question that ends "A, B or C?".
pub fn inline(ask: &str) -> Vec<&str> {
    if !ask.contains(" or ") || ask.contains(" or if ") || ask.contains(" or not") {
        return Vec::new();
    }
    let parts = ALTERNATIVES.split(ask.trim_end_matches(['?', '.', ')']));
    let mut options: Vec<_> =
        parts.map(|part| &part[LEAD_IN.find(part).map_or(0, |lead| lead.end())..]).collect();
    if let [first, second, ..] = &mut options[..]
        && ask.starts_with(*first)
    {
        // With no lead-in to cut, "is the heater gas" is taken to be as long as "electric".
        let start = first.rmatch_indices(' ').nth(second.matches(' ').count());
        *first = &first[start.map_or(0, |(at, _)| at + 1)..];
    }
    options.retain(|option| !option.is_empty() && !option.starts_with("wh"));
    options
}

/// An option as the caller would name it: no markup and no small print.
pub fn name(option: &str) -> String {
    let option = JSON_JOINT.replace(option, " at ").replace('*', "");
    let option = option.replace("your ", "my ").replace("for you", "for me");
    let heading = option.split(" (").next().unwrap_or_default();
    let heading = heading.split(" - ").next().unwrap_or_default();
    let heading = match heading.split_once(": ") {
        Some((label, _)) if !label.ends_with("ID") => label,
        _ => heading,
    };
    let clock = heading.ends_with(".m.");
    heading.trim_end_matches(|c| c == ':' || c == '.' && !clock).to_owned()
}
