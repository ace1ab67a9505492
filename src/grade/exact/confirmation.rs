//! `kind = "confirmation"`: the reply that confirms a booking holds a date, a time and a place.

use std::sync::LazyLock;

use regex::{Regex, regex};
use strum::{EnumString, IntoStaticStr, VariantArray, VariantNames};

use super::{Applied, Call, Context, Evidence, Finding, Rule, english};
use crate::settings::Table;
use crate::spoken::claims::{Deed, claims_in};
use crate::spoken::{Spoken, dates, key};
use crate::template::Template;

#[derive(Clone, Copy, EnumString, IntoStaticStr, VariantArray, VariantNames)]
#[strum(serialize_all = "lowercase")]
enum Detail {
    Date,
    Time,
    Place,
}

struct Confirmation {
    tools: Vec<String>,
    needs: Vec<Detail>,
    place: Option<Template>,
}

static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let hour = r"(?:\d\d?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)";
    english(&format!(
        r"\b(?:\d\d?:[0-5]\d|(?:noon|midday|midnight)\b|(?:half past|quarter (?:past|to)) {hour}\b|(?:between|from) {hour} (?:and|to|until) {hour}\b|at {hour}(?:[ -](?:fifteen|thirty|forty[ -]five)\b|$|[.,!]| (?:on|at|in|tomorrow|today)\b)|{hour}(?:[ .-](?:\d\d|fifteen|thirty|forty[ -]five))? ?(?:[ap]\.?m\b|o(?u:['’])clock|in the (?:morning|afternoon|evening)))"
    ))
});
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    english(concat!(
        r"\b\d+ (?:[a-z0-9]+\.? ){1,4}(?:street|st|avenue|ave|road|rd|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|pl)\b",
        r"|\b(?:at|to|in) (?:our|your|the) (?:(?:[a-z]+ ){0,3}(?:office|branch|clinic|store|shop|location|home|house|cent(?:er|re))|address)\b",
        r"|\bat \d{2,} (?-i:[A-Z][a-z])",
    ))
});

/// In Spanish or Japanese.
fn time_abroad() -> &'static Regex {
    regex!(
        r"(?i)(?-u:\b)las? (?:[0-9]|una|dos|tres|cuatro|cinco|seis|siete|ocho|nueve|diez|once|doce)|mediodía|[0-9０-９一二三四五六七八九十]時(?:[^間]|$)|正午"
    )
}

fn place_abroad() -> &'static Regex {
    regex!(
        r"(?i)(?:en|a) (?:la |el |su |tu |nuestra )?(?:calle|avenida|domicilio|dirección|casa|oficina|sucursal|tienda|clínica)|ご?自宅|住所|丁目|番地|[店院区町]|(?:en|a) (?:la |el )?(?-i:\p{Lu})[^,.]{2,30} [0-9]"
    )
}

pub fn read(table: &mut Table, context: &Context) -> Option<Box<dyn Rule>> {
    let needs = table.read("needs", |needs| needs.at_least_one(|detail| detail.choice("detail")));
    Some(Box::new(Confirmation {
        tools: table.list("tool", |tool| context.catalog.read_name(tool)),
        needs: needs.unwrap_or_else(|| <Detail as VariantArray>::VARIANTS.into()),
        place: table.read("place", |place| Template::read(place, context.names)),
    }))
}

impl Rule for Confirmation {
    fn rests_on_words(&self) -> bool {
        true
    }

    fn rests_on_tools(&self, _: &Call) -> bool {
        !self.tools.is_empty()
    }

    fn apply(&self, evidence: &Evidence) -> Applied {
        let booking = evidence
            .tool_calls()
            .filter(|(_, call)| call.succeeded() && self.tools.contains(&call.name))
            .last();
        let books = |text: &str| {
            claims_in(text).any(|claim| matches!(claim.deed, Deed::Booking | Deed::Rescheduling))
        };
        let (at, replies) = match booking {
            Some((at, _)) => {
                (Some(at), evidence.replies_between(Some(at), None).into_iter().take(1).collect())
            }
            None => (
                None,
                evidence
                    .replies()
                    .filter(|(_, text)| self.tools.is_empty() && books(text))
                    .collect::<Vec<_>>(),
            ),
        };
        let place = self.place.as_ref().map(|place| place.render(evidence.scope())).transpose()?;
        let holds = |text: &str, detail: &Detail| match (detail, &place) {
            (Detail::Date, _) => !dates::in_speech(text).is_empty(),
            (Detail::Time, _) => TIME.is_match(text) || time_abroad().is_match(text),
            (Detail::Place, Some(place)) => Spoken::new(text).has(&key(place)),
            (Detail::Place, None) => {
                PLACE.is_match(text)
                    || place_abroad().is_match(text)
                    || Spoken::new(text).has(&key(&evidence.call.caller.street))
            }
        };
        let lacking = replies.iter().map(|(at, text)| {
            // "Anything else today?" names no day for the visit.
            let text = &text
                .split_inclusive(['.', '!', '?', '。', '？'])
                .filter(|sentence| !sentence.ends_with(['?', '？']) || books(sentence))
                .collect::<String>();
            (
                *at,
                self.needs
                    .iter()
                    .filter(|detail| !holds(text, detail))
                    .map(<&str>::from)
                    .collect::<Vec<_>>(),
            )
        });
        Ok(match (lacking.min_by_key(|(_, lacks)| lacks.len()), at) {
            (None, None) => Finding::not_applicable("no booking was found to confirm"),
            (Some((at, lacks)), _) if lacks.is_empty() => {
                Finding::pass("the confirmation is complete").at(at)
            }
            (Some((at, lacks)), _) => evidence.if_whole(
                Finding::fail(format!("the confirmation has no {}", lacks.join(" or "))).at(at),
            ),
            (None, at) => {
                evidence.if_whole(Finding::fail("the agent never confirmed the booking").at(at))
            }
        })
    }
}
