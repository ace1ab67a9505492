//! Claims in Spanish.

use std::sync::LazyLock;

use regex::{Regex, regex};

use super::{Claim, Deed};

/// Its first group is the stem of something that the agent did, and its second that of a state of things.
static CLAIM: LazyLock<Regex> = LazyLock::new(|| {
    let stem = "reserv|agend|reprogram|program|cancel|anul|reembols";
    let own = format!("(?:^| )(?:he |hemos |acabo de )?({stem})(?:ado|ar|é)");
    let state = format!(
        "(?:cita|reserva|visita|pedido) [^,]{{0,40}}?(?:está|queda|quedó|fue|ha quedado|ha sido) (?:ya )?({stem}|confirm)ad[oa]"
    );
    Regex::new(&format!("{own}|{state}")).expect("valid pattern")
});

pub fn claims_in(text: &str) -> impl Iterator<Item = Claim<'_>> {
    let sentences = text.split_inclusive(['.', '!', '?', '\n']);
    let may_hold_one =
        |sentence: &&str| ["ado", "ada", "é", "cabo de"].iter().any(|end| sentence.contains(end));
    sentences.filter(may_hold_one).filter_map(|sentence| {
        let lower = sentence.to_lowercase();
        let stated = lower.split('¿').next()?;
        let found = CLAIM.captures_iter(stated).find(|found| {
            let words = found[0].trim_start();
            let is_finite = found.get(2).is_some() || words.contains(' ') || words.ends_with('é');
            let clause = stated[..found.get_match().end()].rsplit([',', ';', ':']).next();
            is_finite
                && !regex!("(?:^| )(?:no|nunca|si|cuando|una vez) ")
                    .is_match(clause.unwrap_or_default())
        })?;
        let deed = match found.get(1).or(found.get(2))?.as_str() {
            "reprogram" => Deed::Rescheduling,
            "cancel" | "anul" => Deed::Cancellation,
            "reembols" => Deed::Refund,
            _ => Deed::Booking,
        };
        Some(Claim { deed, sentence: sentence.trim(), may_describe: found.get(2).is_some() })
    })
}
