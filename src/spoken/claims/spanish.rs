//! Claims in Spanish.

use std::sync::LazyLock;

use regex::{Regex, regex};

use super::{Claim, Deed};

/// The verb, after the agent's own auxiliary or after one that may only tell how things stand.
static CLAIM: LazyLock<Regex> = LazyLock::new(|| {
    let stem = "(reserv|agend|reprogram|program|cancel|anul|reembols|confirm|realiz|cambi|mov)";
    let own = format!("(?:he|hemos|acabo de) {stem}(?:ado|ido|ar|er)|{stem}[éí]");
    let state =
        format!("(?:está|queda|quedó|fue|ha quedado|ha sido|se ha) (?:ya )?{stem}[ai]d[oa]");
    Regex::new(&format!("(?:^|[ ¡])(?:{own}|{state})(?:$|[ .,;!])")).expect("valid pattern")
});

pub fn claims_in(text: &str) -> impl Iterator<Item = Claim<'_>> {
    let sentences = text.split_inclusive(['.', '!', '?', '\n']);
    let may_hold_one = |sentence: &&str| {
        ["ado", "ada", "ido", "ida", "é", "í", "cabo de"].iter().any(|end| sentence.contains(end))
    };
    sentences.filter(may_hold_one).filter_map(|sentence| {
        let lower = sentence.to_lowercase();
        let stated = lower.split('¿').next()?;
        let names_it = || {
            regex!("(?:^| )(?:cita|reserva|reservación|visita|pedido)(?:$|[ .,;!])")
                .is_match(stated)
        };
        CLAIM.captures_iter(stated).find_map(|found| {
            let (stem, may_describe) =
                (found.iter().skip(1).flatten().next()?, found.get(3).is_some());
            let clause = stated[..stem.start()].rsplit([',', ';', ':']).next()?;
            let deed = match stem.as_str() {
                _ if regex!("(?:^| )(?:no|nunca|si|cuando|una vez) ").is_match(clause) => {
                    return None;
                }
                "reembols" => Deed::Refund,
                // Days, addresses and much else are booked, confirmed and changed too.
                stem if (may_describe || ["confirm", "realiz", "cambi", "mov"].contains(&stem))
                    && !names_it() =>
                {
                    return None;
                }
                "reprogram" | "cambi" | "mov" => Deed::Rescheduling,
                "cancel" | "anul" => Deed::Cancellation,
                _ => Deed::Booking,
            };
            Some(Claim { deed, sentence: sentence.trim(), may_describe })
        })
    })
}
