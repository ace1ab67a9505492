//! Finds personal details in tool traffic and variables, by the keys that they are under.

use std::sync::Arc;

use heck::ToSnakeCase;
use regex::regex;
use serde_json::{Map, Value};

use super::escapes::Unescaped;
use super::in_speech::{in_statement, shapes_in};
use super::{CREDENTIAL, Detail, IDENTITY_NUMBER, SECURITY_CODE};
use crate::json::plain;
use crate::settings::{Sheet, Source, bare_title};
use crate::text::has_part;

/// What a record of a person is called, and what only such a record holds.
const PEOPLE: &str = "customer caller user client contact patient passenger member guest holder owner person profile account lead";
const CONTACT: &str = "phone email birth dob";
const PLACES: &str = "address billing shipping";
/// Each field, the keys that are it, and the parts of keys that are. The first that fits counts.
const KEYS: [(&str, &str, &str); 12] = [
    (
        IDENTITY_NUMBER,
        "sin nin tin",
        "ssn socialsec taxid nationalid passport license licence iban routingn",
    ),
    (SECURITY_CODE, "pin otp", "cvv cvc securitycode pincode pinnumber"),
    (CREDENTIAL, "token", "password passcode securityanswer apikey secret accesstoken authtoken"),
    ("first_name", "", "firstname givenname forename"),
    ("last_name", "", "lastname surname familyname"),
    (
        "name",
        "customer caller",
        "fullname customername callername username clientname contactname patientname passengername guestname holdername",
    ),
    ("email", "", "email"),
    ("phone", "tel cell", "phone mobile callerid callbacknumber"),
    ("birth_date", "dob born", "birth"),
    ("zip", "", "zip postal postcode"),
    ("street", "", "street address"),
    (
        "account",
        "account",
        "accountn accountid customerid customern userid clientid patientid memberid membern policyn",
    ),
];

/// `owner` is the key that `json` is under, or the name of its tool.
pub fn in_data(json: &Value, owner: &str, found: &mut Vec<Detail>) {
    match json {
        Value::Object(fields) => in_fields(fields, owner, found),
        Value::Array(items) => items.iter().for_each(|item| in_data(item, owner, found)),
        Value::String(text) => {
            let text = Unescaped::new(text).text;
            in_labels(&text, owner, found);
            in_statement(&text, "", found);
            in_table(&text, owner, found);
        }
        _ => {}
    }
}

/// Fields that are only text: JSON in a string, `Name: …` lines, XML or a URL's query.
fn in_labels(text: &str, owner: &str, found: &mut Vec<Detail>) {
    let labelled =
        regex!(r#"([A-Za-z][A-Za-z_ -]{0,30}?)(?:["']? ?[:=] ?["']?|>)([^"'<>&,;{}\[\]\n:=]+)"#);
    let pairs: Vec<_> = labelled.captures_iter(text).map(|pair| pair.extract().1).collect();
    let is_person = pairs
        .iter()
        .any(|[label, _]| has_part(label, CONTACT) || label.eq_ignore_ascii_case("pin"));
    for [label, value] in pairs {
        // Anything longer is prose that happens to have a colon in it.
        if label.split(' ').count() <= 3 && value.split_whitespace().count() <= 4 {
            let field = Map::from_iter([(label.into(), value.trim().into())]);
            in_fields(&field, if is_person { "person" } else { owner }, found);
        }
    }
}

/// Rows under a header, as CSV and Markdown have them.
fn in_table(text: &str, owner: &str, found: &mut Vec<Detail>) {
    if !text.contains('\n') {
        return;
    }
    let is_title = |title: &str| {
        regex!(r"^[A-Za-z0-9_.-]+(?: [A-Za-z]+){0,2}$").is_match(title)
            && (has_part(title, "name") || field_under(title).is_some())
    };
    let file = Arc::new(Source { name: String::new(), text: text.into() });
    let Some(sheet) = Sheet::find(&file, is_title).filter(|sheet| sheet.header.len() > 1) else {
        return;
    };
    for row in sheet.rows().filter(|row| row.len() == sheet.header.len()) {
        let fields = sheet.header.iter().zip(&row).map(|(title, cell)| (title.into(), cell.into()));
        in_fields(&fields.collect(), owner, found);
    }
}

fn field_under(key: &str) -> Option<&'static str> {
    // An abbreviation counts as a key's last word too, as in `verified_dob`.
    let (snake, key) = (key.to_snake_case(), bare_title(key));
    let abbreviation = snake.rsplit('_').next().filter(|word| word.len() == 3);
    let (field, ..) = KEYS.iter().find(|(_, whole, parts)| {
        whole.split_whitespace().any(|own| own == key || Some(own) == abbreviation)
            || has_part(&key, parts)
    })?;
    (!is_about_a_detail(&key)).then_some(*field)
}

/// `phone_type` and `email_verified_at` are not the detail, but `verified_dob` is. `key` is bare.
fn is_about_a_detail(key: &str) -> bool {
    regex!(
        r"(?:(?:type|label|option)s?|status|verified|opt(?:ed)?(?:in|out))(?:at|on|date|code|id)?$"
    )
    .is_match(key)
}

pub fn in_fields(fields: &Map<String, Value>, owner: &str, found: &mut Vec<Detail>) {
    let has_key = |parts| fields.keys().any(|key| has_part(key, parts));
    let (is_person, is_place) = (
        has_part(owner, PEOPLE) || has_key(CONTACT),
        has_part(owner, PLACES) || has_key("zip postal street"),
    );
    let is_name =
        has_part(owner, "name") || ["first", "last"].iter().all(|key| fields.contains_key(*key));
    // A list of custom fields has the name of each beside its value.
    let label = ["key", "name", "field"].into_iter().find_map(|key| fields.get(key)?.as_str());
    if let Some((label, value)) =
        label.zip(fields.get("value")).filter(|(label, _)| *label != "value")
    {
        in_fields(&Map::from_iter([(label.into(), value.clone())]), owner, found);
    }
    for (key, value) in fields {
        shapes_in(key, found);
        let bare = bare_title(key);
        let field = match &*bare {
            "name" if is_person => Some("name"),
            "id" if is_person => Some("account"),
            "first" | "given" if is_name => Some("first_name"),
            "last" | "family" if is_name => Some("last_name"),
            "city" | "town" if is_person || is_place => Some("city"),
            "line1" | "line2" | "line" if is_place => Some("street"),
            _ => field_under(key),
        };
        let leaves = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter();
        for (field, text) in leaves
            .filter(|leaf| leaf.is_string() || leaf.is_number())
            .filter_map(|leaf| Some((field?, plain(leaf))))
        {
            let is_code = field == "name" && text.contains(|c: char| c.is_ascii_digit());
            found.push((if is_code { "account" } else { field }, text.into()));
        }
        in_data(value, &bare, found);
    }
}
