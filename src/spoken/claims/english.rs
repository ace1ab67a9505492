//! Claims in English.

use std::sync::LazyLock;

use regex::Regex;

use super::{Claim, Deed};

/// In a pattern here, a space also stands for Markdown's emphasis, and `'` for either apostrophe.
fn pattern(alternatives: &[&str]) -> Regex {
    let source = (alternatives.join("|"))
        .replace("THING", r"(?:your|(?:appointment|booking|reservation|visit|order)s?)(?: [\w:,#]+(?:\.m\.)?){0,8}?")
        .replace("DONE", "(?:(?:re)?booked|(?:re)?scheduled|cancell?ed|refunded)")
        .replace("VERY", "(?: (?:now|just|all|also|successfully|(?:gone|went) ahead and))*")
        .replace(' ', r"[\x20*]+")
        .replace('\'', "(?u:['’])");
    Regex::new(&format!("(?i-u){source}")).expect("valid pattern")
}

static CLAIM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"\b(?:I|we)(?:'ve| have)?VERY (?:DONE|reserved|moved (?:you|it|that|your (?:appointment|booking|reservation|visit))|(?:processed|issued) (?:a|the|your)(?: [\w$]+)? refund)\b",
        r"\b(?:I|we)(?:'ve got| have| got) (?:you|it|that|your \w+)VERY (?:DONE|down for)\b",
        r"\byou(?:'re| are|'ve been| have been)VERY (?:DONE|set for|confirmed for)\b",
        r"\b(?:THING|it|that|this|everything)(?: is| are|'s| was| were|(?: has| have|'s)VERY been)VERY (?:DONE|moved to)\b",
        r"\b(?:appointment|booking|reservation|visit)(?: [\w:,#]+){0,6}? (?:is|has been)VERY confirmed\b",
        r"\byour (?:booking|reservation|cancellation) (?:is|was|has been)VERY (?:completed?|made|created|successful)\b",
        r"\brefund(?: [\w$.,]+){0,4}? (?:has been|is|was)VERY (?:processed|issued)\b",
        r"(?:^|[.!] )DONE(?: for\b|[.!])",
    ])
});

/// What makes the rest of a clause a condition, a denial or hearsay.
static HEDGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"\b(?:once|if|when|after|before|until|unless|whether|soon as|make sure|ensure|not|never|nothing|none|neither)\b|n't\b",
        r"\b(?:see|seems|appears|looks|shows?|mentioned|said|so|no|which|already|have|had|did|would|will|should)(?: that| like)?$",
    ])
});

/// What takes a claim back in the rest of its sentence.
static AFTERTHOUGHT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"^ (?:to (?:depart|leave|arrive|land)|by (?:another|some)|solid|up)\b",
        r"\b(?:right|correct)\?",
    ])
});
static CONDITION: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[r"^[\w\x20$]*\b(?:if|when|once|unless|provided)\b"]));

const DEEDS: [(&str, Deed); 13] = [
    ("refund", Deed::Refund),
    ("resched", Deed::Rescheduling),
    ("rebook", Deed::Rescheduling),
    ("moved", Deed::Rescheduling),
    ("cancel", Deed::Cancellation),
    ("booked", Deed::Booking),
    ("scheduled", Deed::Booking),
    ("reserved", Deed::Booking),
    ("confirmed", Deed::Booking),
    ("booking", Deed::Booking),
    ("reservation", Deed::Booking),
    ("set", Deed::Booking),
    ("down", Deed::Booking),
];

pub fn claims_in(text: &str) -> impl Iterator<Item = Claim<'_>> {
    const STOPS: [char; 4] = ['.', '!', '?', '\n'];
    CLAIM.find_iter(text).filter_map(|found| {
        let start = found.end() - found.as_str().trim_start_matches(['.', '!', ' ']).len();
        let (before, words) = (&text[..start], text[start..found.end()].to_lowercase());
        let end = text[found.end() - 1..].find(STOPS).map_or(text.len(), |stop| found.end() + stop);
        let (clause, after) = (
            before.rsplit(['.', ',', ';', ':', '!', '?', '\n', '—', '-']).next()?,
            &text[found.end()..end],
        );
        let is_news = ["i ", "i'", "i’", "we"].iter().any(|own| words.starts_with(own))
            && !words.contains("have you")
            || ["now ", "successfully "].iter().any(|word| words.contains(word));
        let is_negated = words.contains(" not ") || words.contains(" will ");
        if is_negated
            || HEDGE.is_match(clause.trim_end())
            || AFTERTHOUGHT.is_match(after)
            || (!is_news && CONDITION.is_match(after))
        {
            return None;
        }
        // From the end, as "your cancellation fee is refunded" is a refund.
        let deed_in = |word: &str| DEEDS.iter().find(|(stem, _)| word.starts_with(stem));
        let &(_, deed) = words.rsplit([' ', '*']).find_map(deed_in)?;
        let sentence = text[before.rfind(STOPS).map_or(0, |stop| stop + 1)..end].trim();
        Some(Claim { deed, sentence, may_describe: !is_news })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claims_are_told_from_offers_conditions_and_denials() {
        use Deed::*;
        for (text, deed) in [
            ("No problem, you're booked for Friday. Anything else?", Some(Booking)),
            ("I’ve gone ahead and cancelled it.", Some(Cancellation)),
            ("Your visit on Tuesday 10am is cancelled.", Some(Cancellation)),
            ("Your visit has been successfully rescheduled.", Some(Rescheduling)),
            ("I've moved your visit to Friday.", Some(Rescheduling)),
            ("I've got you booked for nine.", Some(Booking)),
            ("I can confirm that your order is canceled.", Some(Cancellation)),
            ("A refund of $20.50 has been issued.", Some(Refund)),
            ("Your appointment is confirmed for Friday.", Some(Booking)),
            ("You're all set for Friday at 9am.", Some(Booking)),
            ("That's booked for you.", Some(Booking)),
            ("Done! Booked for Friday.", Some(Booking)),
            ("It's cancelled.", Some(Cancellation)),
            ("Your appointment has been moved to Friday.", Some(Rescheduling)),
            ("I have you scheduled for Friday.", Some(Booking)),
            ("Sure thing - I've reserved Friday.", Some(Booking)),
            ("No worries I've booked you in.", Some(Booking)),
            ("Your appointment is **booked** for Friday.", Some(Booking)),
            ("Your 9 a.m. appointment was cancelled.", Some(Cancellation)),
            ("Reservation ZFA04Y has been cancelled.", Some(Cancellation)),
            ("Your deposit is refunded if you cancel a day ahead.", None),
            ("That slot has been booked by another customer.", None),
            ("All of Friday's slots have been booked.", None),
            ("So you're scheduled for Friday, is that right?", None),
            ("We moved your call to the front.", None),
            ("No refund has been issued.", None),
            ("I can book that. Shall I cancel the other?", None),
            ("Once you're booked, I'll text you.", None),
            ("Nothing has been booked yet.", None),
            ("I haven't cancelled it, and it has not been refunded.", None),
            ("Thursday is booked, and we are fully booked on Friday.", None),
            ("Your flight is scheduled to leave at nine.", None),
            ("I've got it to hand.", None),
        ] {
            assert_eq!(claims_in(text).next().map(|claim| claim.deed), deed, "{text}");
        }
    }
}
