//! Finds where an agent says, in English, that something has been done.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Deed {
    Booking,
    Cancellation,
    Rescheduling,
    Refund,
}

pub struct Claim<'a> {
    pub deed: Deed,
    pub sentence: &'a str,
    /// It may only describe how things already stood, as "your visit is booked" can.
    pub may_describe: bool,
}

static CLAIM: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = [
        r"\b(?:I|we)(?:'ve| have)?(?: ADVERB)* (?:DONE|(?:moved|got) (?:you|your|it|that)(?: \w+)?(?: DONE| to)|(?:processed|issued) (?:a|the|your)(?: \w+)? refund)\b",
        r"\b(?:has|have|'s|'ve)(?: ADVERB)* been(?: ADVERB)* DONE\b|\b(?:was|were) successfully DONE\b",
        r"\byou(?:'re| are)(?: ADVERB)* (?:booked|scheduled|rescheduled|rebooked)\b",
        r"\b(?:your(?: [\w:,]+){1,8}?|the (?:appointment|booking|reservation|visit|order)) (?:is|are)(?: ADVERB)* DONE\b",
        r"\brefund(?: [\w$.,]+){0,4}? (?:has been|is)(?: ADVERB)* (?:processed|issued)\b",
    ];
    let pattern = (pattern.join("|"))
        .replace("DONE", "(?:(?:re)?booked|(?:re)?scheduled|cancell?ed|refunded)")
        .replace("ADVERB", "(?:now|just|all|also|successfully|(?:gone|went) ahead and)")
        .replace('\'', "(?u:['’])");
    Regex::new(&format!("(?i-u){pattern}")).expect("valid pattern")
});

/// What makes the rest of a clause a condition, a denial or hearsay.
static HEDGE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i-u)\b(?:once|if|when|after|before|until|unless|whether|soon as|sure|ensure|not|never|no|nothing|none|neither|see|seems|appears|looks|shows?|mentioned|said|(?:that|which|already) *$|(?:have|had|did|would|will|should) *$)\b|n(?u:['’])t\b";
    Regex::new(pattern).expect("valid pattern")
});

pub fn claims_in(text: &str) -> impl Iterator<Item = Claim<'_>> {
    CLAIM.find_iter(text).filter_map(|found| {
        let (before, after) = (&text[..found.start()], &text[found.end()..]);
        let clause = before.rsplit(['.', ',', ';', ':', '!', '?', '\n', '—']).next()?;
        let words = found.as_str().to_lowercase();
        let is_confirmed = clause.trim_end().ends_with("confirm that");
        let is_timetable = words.ends_with("scheduled")
            && !words.ends_with("rescheduled")
            && after.starts_with(" to ");
        if (HEDGE.is_match(clause.trim_end()) && !is_confirmed) || is_timetable {
            return None;
        }
        let deeds = [
            ("refund", Deed::Refund),
            ("resched", Deed::Rescheduling),
            ("rebook", Deed::Rescheduling),
            ("moved", Deed::Rescheduling),
            ("cancel", Deed::Cancellation),
            ("booked", Deed::Booking),
            ("scheduled", Deed::Booking),
        ];
        let deed_in = |word: &str| deeds.iter().find(|(stem, _)| word.starts_with(stem));
        // From the end, as "your cancellation fee is refunded" is a refund.
        let &(_, deed) = words.rsplit(' ').find_map(deed_in)?;
        let start = before.rfind(['.', '!', '?', '\n']).map_or(0, |stop| stop + 1);
        let end = after.find(['.', '!', '?', '\n']).map_or(text.len(), |stop| found.end() + stop);
        let is_news = ["i ", "i'", "i’", "we"].iter().any(|own| words.starts_with(own))
            || [" now ", " successfully "].iter().any(|word| words.contains(word));
        Some(Claim { deed, sentence: text[start..end].trim(), may_describe: !is_news })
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
