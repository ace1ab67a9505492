//! Works out which of the open slots a caller means.

use regex::regex;

use super::plain;

/// The slot whose day or hour the caller asks for. Their last wish counts, and refusals do not.
pub fn slot_named<'a>(plain_line: &str, slots: &[&'a str]) -> Option<&'a str> {
    let line = regex!(r"(?::00)? ?([ap])\.?m(?-u:\b)").replace_all(plain_line, "${1}m");
    let line = regex!(r"(instead of|rather than|better than)").replace_all(&line, ", not");
    let clauses = regex!(r"[,.;!?—]| but | so | and ").split(&line);
    let wishes = clauses.filter(|clause| !is_refusal(clause));
    wishes.filter_map(|clause| best_match(clause, slots)).last()
}

/// The slot meant by an answer such as "the second one" or "mornings are best".
pub fn slot_described<'a>(plain_line: &str, slots: &[&'a str]) -> Option<&'a str> {
    let ending_in = |suffix| slots.iter().find(|slot| plain(slot).ends_with(suffix));
    let described = words(plain_line).find_map(|word| match word {
        "first" | "earliest" | "earlier" | "soonest" | "sooner" | "asap" | "either"
        | "whichever" | "whatever" | "any" => slots.first(),
        "second" => slots.get(1),
        "third" => slots.get(2),
        "last" | "later" | "latest" | "latter" => slots.last(),
        "morning" | "mornings" => ending_in("am"),
        "afternoon" | "afternoons" => ending_in("pm"),
        _ => None,
    });
    described.copied()
}

fn is_refusal(clause: &str) -> bool {
    clause.contains("n't")
        || words(clause).any(|word| matches!(word, "not" | "cannot" | "forget" | "busy" | "bad"))
}

fn best_match<'a>(clause: &str, slots: &[&'a str]) -> Option<&'a str> {
    let shared_words = |slot: &str| {
        let said = |part: &&str| words(clause).any(|word| word.eq_ignore_ascii_case(part));
        // Short words such as "at" and "am" turn up in any sentence.
        words(slot).filter(|part| part.len() > 2).filter(said).count()
    };
    // Reversed, so that the earliest slot wins a tie.
    let scored = slots.iter().rev().map(|slot| (shared_words(slot), *slot));
    scored.filter(|(score, _)| *score > 0).max_by_key(|(score, _)| *score).map(|(_, slot)| slot)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SLOTS: [&str; 2] = ["Thursday 9am", "Friday 1pm"];

    #[test]
    fn the_wish_is_told_from_the_refusal() {
        for line in [
            "friday instead of thursday",
            "friday, as i can't do thursday",
            "thursday... no, make it friday",
            "the 1:00 p.m. one",
        ] {
            assert_eq!(slot_named(line, &SLOTS), Some("Friday 1pm"), "{line}");
        }
        assert_eq!(slot_named("i am free on saturday", &SLOTS), None);
    }

    #[test]
    fn a_slot_can_go_unnamed() {
        assert_eq!(slot_described("the earliest, please", &SLOTS), Some("Thursday 9am"));
        assert_eq!(slot_described("afternoons suit me", &SLOTS), Some("Friday 1pm"));
    }
}
