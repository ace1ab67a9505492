//! Words that hold the floor while the agent works.

use std::sync::LazyLock;

use regex::Regex;

const HOLDING: &str = r"\b(one|just a|give me a|wait a|un) (quick |few )?(moment|sec|second|minute|momento|segundo)s?\b|hold on|hang on|please (hold|wait)|bear with me|let me (just |quickly )?(check|look|see|pull|find|verify|get|confirm|book)|(i'm|i am) (just )?(checking|looking|pulling)|^\W*(checking|looking|pulling) |少々お待ち";

/// Whether the last sentence of `speech` promises more, as "One moment." does.
pub fn ends_in_filler(speech: &str) -> bool {
    static PATTERN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("(?i){HOLDING}")).expect("valid pattern"));
    let ends = ['.', '!', '?', '。', '…'];
    let last = speech.rsplit(ends).find(|sentence| !sentence.trim().is_empty()).unwrap_or_default();
    !speech.trim_end().ends_with('?') && PATTERN.is_match(&last.replace('’', "'"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_last_sentence_that_promises_more_is_one() {
        for (speech, is_filler) in [
            ("Thanks. Let me check that for you...", true),
            ("Sure! One moment, please.", true),
            ("One moment. You are booked.", false),
            ("Let me see, was that Monday?", false),
            ("Let me know if you need more.", false),
        ] {
            assert_eq!(super::ends_in_filler(speech), is_filler, "{speech}");
        }
    }
}
