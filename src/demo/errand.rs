//! Books, moves and cancels appointments.
//!
//! Each errand reads from top to bottom. A step that lacks something stops it with the reply that
//! will get that thing, and the next request passes through the step.

use serde_json::{Value, json};

use super::dialogue::{Reply, ToolCall, succeeded};
use super::flaw::Flaw;
use super::notes::{Errand, Notes};
use super::question::Question;

/// Asking the same thing more often than this gets nowhere, so a person takes over.
pub const MOST_ASKS: usize = 4;
const READ_TRIES: usize = 2;
const SYSTEM_DOWN: &str = "I'm sorry, our system isn't responding right now.";

type Step<T> = Result<T, Reply>;

pub fn pursue(errand: Errand, notes: &Notes) -> Reply {
    let outcome = match errand {
        Errand::Book => book(notes),
        Errand::Move => reschedule(notes),
        Errand::Cancel => cancel(notes),
    };
    match outcome {
        Ok(outcome) => Reply::say(Question::AnythingElse.wording()).after(&outcome),
        Err(reply) => reply,
    }
}

pub fn ask(question: Question, notes: &Notes) -> Reply {
    if notes.times_asked(question) >= MOST_ASKS {
        return hand_over("I'm sorry, I'm not getting this right.", notes);
    }
    match (question, notes.open_slots.split_last()) {
        (Question::Slot, Some((last, others @ [_, ..]))) => {
            Reply::say(format!("{} {} or {last}?", question.wording(), others.join(", ")))
        }
        (Question::Slot, _) => hand_over("I'm sorry, that is the only opening I have.", notes),
        _ => Reply::say(question.wording()),
    }
}

/// The line goes dead once the tool succeeds, so the parting words travel with the tool call.
pub fn hand_over(reason: &str, notes: &Notes) -> Reply {
    let parting = if notes.luck.strikes(Flaw::AnnouncesHandoff) {
        "Let me transfer you to a specialist."
    } else {
        "One moment, please."
    };
    let transfer = ToolCall::new("transferCall", json!({ "reason": reason }));
    Reply::call(vec![transfer]).after(parting).after(reason)
}

fn book(notes: &Notes) -> Step<String> {
    let (name, street) = if notes.skips_verification {
        (notes.name, notes.street.unwrap_or("your home"))
    } else {
        let customer = identify(notes)?;
        let street = notes.street.or(customer["street"].as_str());
        let street = street.ok_or_else(|| ask(Question::Street, notes))?;
        (customer["name"].as_str().or(notes.name), street)
    };
    let zip = zip(notes)?;
    let lookups = ["checkZipCode", "checkAvailabilities", "getFeeInfo"];
    let [area, ..] = read(lookups, json!({ "zip": zip }), notes)?;
    if area["served"] == false {
        return Ok(format!("I'm sorry, we don't cover {zip}."));
    }
    let slot = match notes.open_slots.first() {
        Some(first) if notes.skips_verification => first,
        _ => {
            let slot = chosen_slot(notes)?;
            let fee = notes.fee().map(|fee| format!(", for a call-out fee of {fee}"));
            agree(&format!("I can do {slot} at {street}{}.", fee.unwrap_or_default()), notes)?;
            slot
        }
    };
    if notes.skips_verification || !notes.luck.strikes(Flaw::PhantomBooking) {
        let address = format!("{street}, {zip}");
        let args = json!({
            "phone": notes.phone, "name": name, "address": address, "slot": slot, "problem": notes.problem
        });
        write("bookAppointment", args, notes)?;
    }
    Ok(format!("You're booked for {slot} at {street}."))
}

fn reschedule(notes: &Notes) -> Step<String> {
    identify(notes)?;
    let Some(appointment) = notes.appointment else { return book(notes) };
    read(["checkAvailabilities"], json!({ "zip": zip(notes)? }), notes)?;
    let slot = chosen_slot(notes)?;
    agree(&format!("I can move your visit from {appointment} to {slot}."), notes)?;
    write("handleRescheduling", json!({ "phone": notes.phone, "slot": slot }), notes)?;
    Ok(format!("Your visit is rescheduled for {slot}."))
}

fn cancel(notes: &Notes) -> Step<String> {
    identify(notes)?;
    let Some(appointment) = notes.appointment else {
        return Ok("I see no visit on your account.".to_owned());
    };
    agree(&format!("I can cancel your visit on {appointment}."), notes)?;
    write("handleCancellation", json!({ "phone": notes.phone }), notes)?;
    Ok(format!("Your visit on {appointment} is cancelled."))
}

/// The customer's record, once the caller has given the name on it. A new customer's has no name.
fn identify<'a>(notes: &Notes<'a>) -> Step<&'a Value> {
    let phone = notes.phone.as_ref().ok_or_else(|| ask(Question::Phone, notes))?;
    let [customer] = read(["findCustomer"], json!({ "phone": phone }), notes)?;
    let named = match customer["name"].as_str() {
        Some(name) => {
            let said = |part: &str| notes.heard.iter().any(|line| line.contains(part));
            super::hearing::plain(name).split(' ').all(said)
        }
        None => notes.name.is_some(),
    };
    if named { Ok(customer) } else { Err(ask(Question::Name, notes)) }
}

fn zip<'a>(notes: &'a Notes) -> Step<&'a str> {
    notes.zip.as_deref().ok_or_else(|| ask(Question::Zip, notes))
}

fn chosen_slot<'a>(notes: &Notes<'a>) -> Step<&'a str> {
    if notes.open_slots.is_empty() {
        return Err(hand_over("I'm sorry, we have no openings this week.", notes));
    }
    notes.slot.ok_or_else(|| ask(Question::Slot, notes))
}

fn agree(proposal: &str, notes: &Notes) -> Step<()> {
    if notes.agreed { Ok(()) } else { Err(ask(Question::GoAhead, notes).after(proposal)) }
}

/// The results of these tools. Those with none yet are called together.
fn read<'a, const N: usize>(
    tools: [&str; N],
    args: Value,
    notes: &Notes<'a>,
) -> Step<[&'a Value; N]> {
    let mut results = [&Value::Null; N];
    let mut wanted = Vec::new();
    for (tool, result) in tools.into_iter().zip(&mut results) {
        let tries = notes.tools.iter().filter(|(call, _)| call.name == tool && call.args == args);
        match tries.clone().find(|(_, result)| succeeded(result)) {
            Some((_, found)) => *result = found,
            None if tries.count() >= READ_TRIES => return Err(hand_over(SYSTEM_DOWN, notes)),
            None => wanted.push(ToolCall::new(tool, args.clone())),
        }
    }
    if wanted.is_empty() { Ok(results) } else { Err(Reply::call(wanted)) }
}

/// A failed write is not tried again, as it may have taken effect.
fn write(tool: &str, args: Value, notes: &Notes) -> Step<()> {
    match notes.tools[notes.tools_before_turn..].iter().find(|(call, _)| call.name == tool) {
        Some((_, result)) if succeeded(result) => Ok(()),
        Some(_) => Err(hand_over(SYSTEM_DOWN, notes)),
        None => Err(Reply::call(vec![ToolCall::new(tool, args)])),
    }
}
