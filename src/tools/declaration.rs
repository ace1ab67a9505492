//! `[tools.NAME]`: whether a tool reads or writes, and whether a read may reach the real system.

use std::sync::Arc;

use heck::ToSnakeCase;
use strum::{EnumString, VariantNames};

use super::gateway::routes::Routes;
use super::live::LiveRead;
use crate::record::Access;
use crate::settings::Setting;
use crate::template::Names;

const READING_VERBS: &str =
    "get list find check search lookup look fetch read query is has show view";
const WRITING_VERBS: &str = "accept activate add apply approve archive assign block book buy cancel change charge \
    checkin checkout close confirm create deactivate delete deposit disable dispatch drop edit enable enroll escalate \
    exchange execute handle insert issue lock make modify move notify patch pause pay place post process purchase put \
    rebook redeem refund register reject remove renew reorder replace reschedule reserve reset return revoke save \
    schedule send set ship signup submit subscribe suspend terminate transfer unlock unsubscribe update upgrade upload \
    upsert void withdraw write";
/// These write when they open a name, as in `openTicket`, and are otherwise nouns.
const LEADING_VERBS: &str = "call claim email file invite log mark open opt order record report request resolve start stop text";
/// As in `orderStatus`, where the first word is a noun after all.
const READ_NOUNS: &str = "status info details history lookup search list slots hours";

/// Proof that the project declared a tool a read. Only this file can make one, and a [`LiveRead`],
/// the one type that sends a tool's request, cannot be built without it.
pub struct DeclaredRead(());

#[derive(Default)]
pub struct Declaration {
    kind: Kind,
    pub action: Option<Action>,
}

#[derive(Default)]
enum Kind {
    Read(Option<Arc<LiveRead>>),
    #[default]
    Write,
}

/// What a tool does to the call itself.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Transfer,
    HangUp,
    /// Calls on a person, and leaves the caller on the line.
    Escalate,
}

impl Declaration {
    pub fn read(setting: Setting, names: &Names, routes: &mut Routes) -> Self {
        let name = setting.key;
        let Some(mut table) = setting.table() else { return Self::default() };
        let access = table.read("access", |access| access.choice("access"));
        let action = table.read("action", |action| action.choice("action"));
        table.get("route").into_iter().for_each(|route| routes.add(name, route));
        let vouched = table.read("vouch_read_only", Setting::flag).unwrap_or(false);
        let kind = match (access, table.get("live")) {
            (Some(Access::Read), None) => Kind::Read(None),
            (Some(Access::Read), Some(live)) => {
                let request = LiveRead::read(DeclaredRead(()), live, names);
                Kind::Read(match writing_word(name).filter(|_| !vouched) {
                    None => request.map(Arc::new),
                    Some(word) => live.reject(
                        format!(
                            "`{name}` is live, but \"{word}\" in its name suggests that it writes"
                        ),
                        format!(
                            "if it changes nothing, add vouch_read_only = true to [tools.{name}]"
                        ),
                    ),
                })
            }
            (_, Some(live)) => {
                let help = "remove `live`; a tool is a write unless it has access = \"read\"";
                live.reject(format!("`{name}` is a write, and a write can never be live"), help)
                    .unwrap_or_default()
            }
            (_, None) => Kind::Write,
        };
        Self { kind, action }
    }

    pub fn access(&self) -> Access {
        match self.kind {
            Kind::Read(_) => Access::Read,
            Kind::Write => Access::Write,
        }
    }

    pub fn live(&self) -> Option<&Arc<LiveRead>> {
        match &self.kind {
            Kind::Read(live) => live.as_ref(),
            Kind::Write => None,
        }
    }
}

/// By its name alone, which only the user can confirm.
pub fn sounds_like_a_read(name: &str) -> bool {
    let snake = name.to_snake_case();
    READING_VERBS.split(' ').any(|verb| snake.split('_').any(|word| word == verb))
        && writing_word(name).is_none()
}

pub(super) fn writing_word(name: &str) -> Option<&'static str> {
    let snake = name.to_snake_case();
    let opens_as_a_read =
        READING_VERBS.split(' ').any(|verb| snake.split('_').next() == Some(verb));
    // `getBooking` names a thing; `newBooking` and `bookappointment` may well make one.
    let names_it = |word: &str, verb: &str| {
        word == verb
            || (!opens_as_a_read
                && verb.len() > 3
                && (word.starts_with(verb)
                    || word.strip_suffix("ing") == Some(verb.trim_end_matches('e'))))
    };
    let words: Vec<_> = snake.split('_').collect();
    let is_about_a_thing = READ_NOUNS.split(' ').any(|noun| words.contains(&noun));
    let leading = LEADING_VERBS.split(' ').find(|verb| words[0] == *verb && !is_about_a_thing);
    leading.or(WRITING_VERBS.split_whitespace().find(|verb| {
        // `checkOut` spells its verb as two words.
        words.iter().any(|word| names_it(word, verb))
            || words.windows(2).any(|pair| pair.concat() == *verb)
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_say_they_write_are_noticed_in_any_spelling() {
        for name in [
            "bookAppointment",
            "CANCEL_ORDER",
            "order.refund",
            "bookappointment",
            "doCancellation",
            "findOrCreateUser",
            "set-plan",
            "rescheduling",
            "creating_ticket",
            "open_ticket",
            "emailCustomer",
        ] {
            assert!(writing_word(name).is_some(), "{name}");
        }
        for name in [
            "getBooking",
            "getFeeInfo",
            "checkAvailabilities",
            "address_lookup",
            "settings",
            "listPayments",
            "orderStatus",
        ] {
            assert_eq!(writing_word(name), None, "{name}");
        }
    }
}
