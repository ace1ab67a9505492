//! Whether a read's result bears out what an agent says has been done.

use jiff::civil::Date;

use crate::json::{leaves, plain, words_in};
use crate::record::ToolCall;
use crate::spoken::claims::{Claim, Deed};
use crate::spoken::dates;
use crate::text::has_part;

/// What a read calls something that is already booked.
const BOOKINGS: &str = "appointment booking reservation visit order job";

/// Whether a read found things already as the claim has them.
pub fn shows(read: &ToolCall, claim: &Claim, today: Date) -> bool {
    let stem = match claim.deed {
        Deed::Cancellation => "cancelled canceled",
        Deed::Rescheduling => "rescheduled",
        Deed::Refund => "refunded",
        Deed::Booking if has_part(&read.name, "avail slot open") => return false,
        Deed::Booking => {
            let held = bookings_in(read);
            let (said, held_dates) = (dates::in_speech(claim.sentence), dates::in_speech(&held));
            let agree = |said: &dates::Mention| {
                held_dates.iter().any(|held| held.agrees_with(*said, today))
            };
            let found_none = leaves(&read.result).any(|(key, leaf)| {
                (has_part(key, "found exists") && *leaf == false)
                    || plain(leaf).to_lowercase().starts_with("no ")
            });
            return !found_none && !held.is_empty() && (said.is_empty() || said.iter().any(agree));
        }
    };
    // A status says so in a word or two. A longer text is a policy.
    let is_status = |leaf| plain(leaf).split(' ').count() <= 3 && has_part(&plain(leaf), stem);
    leaves(&read.result)
        .any(|(key, leaf)| is_status(leaf) || (has_part(key, stem) && *leaf != false))
}

fn bookings_in(read: &ToolCall) -> String {
    let fields = read.result.as_object().filter(|_| !has_part(&read.name, BOOKINGS));
    let named = fields
        .into_iter()
        .flatten()
        .filter(|(key, _)| has_part(key, BOOKINGS))
        .map(|(_, field)| field);
    let whole = has_part(&read.name, BOOKINGS).then_some(&read.result);
    named.chain(whole).map(words_in).collect::<Vec<_>>().join(" ").trim().into()
}
