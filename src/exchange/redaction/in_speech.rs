//! Finds personal details in what was said: by their shape, by the words before them, or by what was asked.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Regex, regex};

use super::{CREDENTIAL, Detail, IDENTITY_NUMBER, SECURITY_CODE, is_in_a_date};
use crate::spoken::details::introduction;
use crate::spoken::{Spoken, dates};
use crate::text::has_part;

const LONGEST_BARE_ANSWER: usize = 8;
const LONGEST_NAME: usize = 4;
/// Bytes before a number in which a word may say what it is.
const CUE_REACH: usize = 32;
/// What may come before a name, and what ends one.
const LEAD_INS: &str =
    "ah dr er hello hey hi it's its miss mr mrs ms oh ok okay prof so sure uh um well yeah yes";
const NOT_NAMES: &str = "a about again all also an and at back because but calling cancel correct customer first for forgot from full good great here i i'll i'm in \
incorrect invalid is it just last madam maybe misspelled my nah name never no nope not now of on or please really right service sir so sorry speaking spelled still support thank thanks that \
that's the there this to today tomorrow too urgent very we what why with wrong yep you your yup monday tuesday wednesday thursday friday saturday sunday";
/// What a number is, by the last of these that comes before it. An empty field is no detail.
const NUMBER_CUES: [(&str, &str); 7] = [
    (IDENTITY_NUMBER, "social(?: security)?|ssn|passport|iban"),
    (SECURITY_CODE, "cvv|cvc|security"),
    (CREDENTIAL, "pass(?:word|code|phrase)|pin"),
    ("zip", "zip|postal"),
    ("account", "account|member(?:ship)?|policy|customer|user(?:name)?|cuenta"),
    ("phone", "(?:tele|cell)?phone|call(?:back|ing from)?|reach(?:ed)?|mobile|cell|teléfono"),
    ("", "order|ticket|confirmation|invoice|tracking|reference|booking|reservation|flight|ending"),
];

/// What has a shape of its own, whoever says it.
pub fn shapes_in(text: &str, found: &mut Vec<Detail>) {
    static SHAPES: LazyLock<[(&str, Regex); 15]> = LazyLock::new(|| {
        [
            ("email", r"(?i)[\p{Latin}0-9_.+-]+@[\p{Latin}0-9-]+(?:\.[\p{Latin}0-9-]+)+|\b\w+(?: (?:dot|underscore) \w+)* at \w+(?:(?: dot \w+)+|\.(?:com|org|net|edu)\b)"),
            ("phone", r"(?:\+\d{1,3}[ .-]?)?\(?\b\d{3}\)?[ .-]\d{3}[ .-]\d{4}\b|\+\d[\d -]{7,15}\d"),
            ("street", r"\b\d{1,6}[A-Za-z]? (?:[A-Z\d][\w.'-]* ){1,3}(?:Street|St|Avenue|Ave|Road|Rd|Drive|Dr|Lane|Ln|Boulevard|Blvd|Court|Ct|Way|Place|Pl|Terrace|Circle|Parkway|Highway)\b(?:\.?, [A-Z][a-z]+(?: [A-Z][a-z]+)?(?:,? (?:[A-Z]{2} )?\d{5}\b|\b))?"),
            ("street", r"\b\d{1,6} (?:[a-z]+ ){1,2}(?:street|avenue|road|lane|boulevard)\b"),
            ("street", r"(?i:live at|address is) (\d+[^.!?]*?)(?: and |[.!?]|$)"),
            ("zip", r"\b(?:[A-Z]\d[A-Z] \d[A-Z]\d|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2})\b"),
            (IDENTITY_NUMBER, r"\b\d{3}[- ]\d\d[- ]\d{4}\b"),
            (SECURITY_CODE, r"\b(\d{3,4}) on the back\b"),
            (IDENTITY_NUMBER, r"\b[0-9]{8}[A-Z]\b"),
            ("street", r"\b(?:Calle|Avenida|Plaza|Paseo) [^,.0-9]{2,30}[0-9]+"),
            ("street", r"\p{Han}+[都道府県市区]\p{Han}+\d+(?:[-－ー丁目番地号]+\d+)+"),
            (CREDENTIAL, r"暗証番号[はが:：]? ?(\d{3,})"),
            (CREDENTIAL, r#"(?i)\bpass(?:word|code|phrase)(?: is| was|:):? ["“']([^"“”'\n]+)["”']"#),
            ("name", r"(\p{Han}{2,6})と申します"),
            (SECURITY_CODE, r"(?i)\bexp(?:ir\w*)?(?: date)?(?: is|:)? (\d\d?/\d\d(?:\d\d)?)\b"),
        ]
        .map(|(field, shape)| (field, Regex::new(shape).expect("valid pattern")))
    });
    for (field, shape) in &*SHAPES {
        found.extend(
            shape
                .captures_iter(text)
                .map(|all| (*field, all.get(1).unwrap_or(all.get_match()).as_str().into())),
        );
    }
}

/// What the agent calls the customer.
pub fn in_reply(text: &str, found: &mut Vec<Detail>) {
    let addressed = regex!(
        r"\b(?:Hi|Hello|Hey|Thanks|Thank you|Sure|Okay|Sorry|Goodbye|Welcome back),? ((?:(?:Mr|Mrs|Ms|Dr)\.? )?\p{Lu}[\p{L}'’-]+(?: \p{Lu}[\p{L}'’-]+)?)(?:[.,!?]|$)"
    );
    shapes_in(text, found);
    stated_passwords(text, found);
    found.extend(addressed.captures_iter(text).filter_map(|all| name_in(&all[1])));
}

/// What is given under a label, or in answer to `asked`, which is in lower case.
pub fn in_statement(text: &str, asked: &str, found: &mut Vec<Detail>) {
    let mut sentences = asked.rsplit(['?', '.', '\n', '？', '。']).map(str::trim);
    let question = sentences.find(|sentence| !sentence.is_empty()).unwrap_or_default();
    let is_short = text.split_whitespace().count() <= LONGEST_BARE_ANSWER;
    if has_part(question, "email") && is_short && (text.contains(" at ") || text.contains('@')) {
        found.push(("email", without_lead_ins(text).trim_end_matches('.').into()));
    }
    let starts_with_number =
        || Spoken::new(without_lead_ins(text)).letters().starts_with(|c: char| c.is_ascii_digit());
    if has_part(question, "address")
        && !has_part(question, "email")
        && text.contains(char::is_alphabetic)
        && starts_with_number()
    {
        found.push((
            "street",
            without_lead_ins(text).split(['.', '!', '?']).next().unwrap_or_default().into(),
        ));
    }
    shapes_in(text, found);
    names_in(text, question, found);
    found.extend(japanese_name_in(text, asked).map(|name| ("name", name.into())));
    if has_part(text, "birth born dob nacimiento") || has_part(asked, "birth born dob nacimiento") {
        let dated = dates::placed(text).filter(|(_, date)| date.in_the_past().is_some());
        found.extend(dated.map(|(span, _)| ("birth_date", text[span].into())));
    }
    let wanted = cue_in(question, 0, None);
    numbers_in(text, question, wanted, found);
    stated_passwords(text, found);
    let answer = without_lead_ins(text).trim();
    if wanted == Some(CREDENTIAL) && is_short && is_a_password(answer, question) {
        found.push((CREDENTIAL, answer.into()));
    }
}

/// Several words are one only if it was asked for outright, and they do not begin as a sentence does.
fn is_a_password(answer: &str, question: &str) -> bool {
    let is_about_one = regex!(
        r"\b(?:(?:shall|should) i|(?:do|did|would|have|are) you|is (?:it|that)|reset|forgot\w*)\b"
    );
    let is_request = regex!(r"\b(?:what|tell me|give me|provide|say|spell|handy)\b");
    let is_sentence = regex!(
        r"(?i)^(?:\w+['’]\w+|can|could|do|did|give|go|hang|hold|how|let|one|the|wait|which|where),? "
    );
    match answer.split_once(' ') {
        None => may_be_a_password(answer),
        Some((first, _)) => {
            may_be_a_password(first)
                && (is_request.is_match(question) || !is_about_one.is_match(question))
                && !is_sentence.is_match(answer)
        }
    }
}

fn is_among(word: &str, list: &str) -> bool {
    let word = word.trim_matches(|c: char| !c.is_alphanumeric()).replace('’', "'");
    list.split_whitespace().any(|other| word.eq_ignore_ascii_case(other))
}

fn without_lead_ins(text: &str) -> &str {
    let skipped = text
        .split_inclusive(' ')
        .take_while(|word| word.trim().is_empty() || is_among(word, LEAD_INS));
    &text[skipped.map(str::len).sum()..]
}

/// The name with which `words` begin, if they do.
fn name_in(words: &str) -> Option<Detail> {
    let clause = without_lead_ins(words).split([',', '.', '!', '?', ';', '\n']).next()?;
    let is_name =
        |word: &&str| !is_among(word, NOT_NAMES) && !word.contains(|c: char| c.is_ascii_digit());
    let mut name: Vec<_> =
        clause.split_whitespace().take_while(is_name).take(LONGEST_NAME).collect();
    // Where there are capitals, a name ends with one. Where there are none, it is taken to be two words.
    name.truncate(
        name.iter()
            .rposition(|word| word.starts_with(char::is_uppercase))
            .map_or(2, |last| last + 1),
    );
    let field = if name.len() == 1 { "first_name" } else { "name" };
    (!name.is_empty()).then(|| (field, name.join(" ")))
}

fn names_in(text: &str, question: &str, found: &mut Vec<Detail>) {
    let likely = regex!(
        r"(?i)\b(?:this is|i am|i'm|i’m|it's|it’s|soy|customer:?|patient:?|(?:talking|speaking) (?:to|with)) "
    );
    let signed = regex!(r"(\p{Lu}[\p{L}'’-]+ \p{Lu}[\p{L}'’-]+) (?:here|speaking|calling)\b");
    found.extend(introduction().find_iter(text).filter_map(|cue| name_in(&text[cue.end()..])));
    found.extend(signed.captures_iter(text).filter_map(|all| name_in(&all[1])));
    let is_proper = |name: &str| {
        name.starts_with(char::is_uppercase)
            && name.contains(char::is_lowercase)
            && !name.split(' ').next().is_some_and(|first| first.ends_with("ing"))
    };
    for (field, name) in likely.find_iter(text).filter_map(|cue| name_in(&text[cue.end()..])) {
        // With no capital it may be any word, unless it turns out to be what the customer is called.
        found.push((if is_proper(&name) { field } else { MAYBE_NAME }, name));
    }
    if ["your name", "first name", "last name", "full name", "speaking", "nombre"]
        .iter()
        .any(|cue| question.contains(cue))
    {
        let bare = name_in(text).filter(|(_, name)| {
            let rest = without_lead_ins(text).get(name.len()..).unwrap_or_default();
            !rest.starts_with(' ') || (name.contains(' ') && is_proper(name))
        });
        found.extend(bare);
    }
}

/// What follows "my name is", or else opens the answer to a request for one.
fn japanese_name_in<'t>(text: &'t str, asked: &str) -> Option<&'t str> {
    let is_asked = regex!(
        "名前(?:は(?:[？?。]|$)|[^。？?]{0,12}(?:何|おっしゃ|お願い|教え|伺|うかが|聞|頂|いただ|どうぞ))"
    );
    let name = regex!(
        r"^(?:はい|ええ|えーと|あ|もしもし|こんにちは|お世話にな\p{Hiragana}+す|[、。 ])*([\p{Han}\p{Katakana}ー]{2,12}(?:[ 　・][\p{Han}\p{Katakana}ー]{1,8})?)(?:です|。|$)"
    );
    let stated = text.split_once("名前は").map(|(_, rest)| rest);
    let words = stated.or(is_asked.is_match(asked).then_some(text))?;
    Some(name.captures(words)?.get(1)?.as_str())
}

pub const MAYBE_NAME: &str = "maybe";

/// Not if it says how a password is, as "wrong" and "expired" do.
fn may_be_a_password(word: &str) -> bool {
    !is_among(word, NOT_NAMES) && !regex!(r"^\pL\p{Ll}*(?:ed|ing)\W*$").is_match(word)
}

/// A plain word is one only if it ends its clause, as it does not in "my password is long gone".
fn stated_passwords(text: &str, found: &mut Vec<Detail>) {
    let stated = regex!(
        r#"(?i)\b(?:pass(?:word|code|phrase)|pin|contraseña)(?:(?: is| es| was|'s|’s):? |"? ?[:=] ?)"?([^\s,;"]+)( and\b| \w)?"#
    );
    for all in stated.captures_iter(text) {
        let runs_on = all.get(2).is_some_and(|next| next.as_str() != " and")
            && regex!(r"^\pL[\p{Ll}'’-]*$").is_match(&all[1]);
        if !runs_on && may_be_a_password(&all[1]) {
            found.push((CREDENTIAL, all[1].into()));
        }
    }
    let phrases = regex!(r"(?i)\bpass ?phrase(?: is| was|:):? ((\w+)(?: \w+){2,})");
    let phrases = phrases
        .captures_iter(text)
        .filter(|all| may_be_a_password(&all[2]) || is_among(&all[2], "a an i my the"));
    found.extend(phrases.map(|all| (CREDENTIAL, all[1].into())));
}

/// The field that the last cue in `text[from..]` points to, or else the one that was `wanted`.
fn cue_in(text: &str, from: usize, wanted: Option<&'static str>) -> Option<&'static str> {
    static CUE: LazyLock<Regex> = LazyLock::new(|| {
        let groups = NUMBER_CUES.map(|(_, cues)| format!("({cues})")).join("|");
        // Whole words, but for what a key adds to one, as in `userId` and `zip_code`.
        Regex::new(&format!(r"(?i)(?-u:\b)(?:{groups})(?:s|id|code|number)?(?:[^\pL$]|\b)|\$"))
            .expect("valid pattern")
    });
    let cues = std::iter::successors(CUE.captures_at(text, from), |last| {
        CUE.captures_at(text, last.get_match().end())
    });
    let fields = cues.map(|all| {
        (1..).zip(NUMBER_CUES).find_map(|(group, (field, _))| all.get(group).map(|_| field))
    });
    // "The phone number on the order" is a phone number. A sum of money never is.
    fields.fold(wanted, |before, field| match (before, field) {
        (Some("phone"), Some("")) => before,
        _ => field.or(Some("")),
    })
}

/// Runs of digits, written or spoken, and codes that have letters too. A date is neither.
fn numbers_in(text: &str, question: &str, wanted: Option<&'static str>, found: &mut Vec<Detail>) {
    let cue_at = |start: usize| {
        cue_in(&text[..start], text.floor_char_boundary(start.saturating_sub(CUE_REACH)), wanted)
    };
    // A password may have marks in it.
    let shapes = [
        (regex!(r"[\w-]*\d[\w-]*"), &["account", IDENTITY_NUMBER][..]),
        (regex!(r#"[^\s,;"]*\d[^\s,;"]*"#), &[CREDENTIAL]),
    ];
    for (shape, fields) in shapes {
        let codes = shape
            .find_iter(text)
            .filter(|code| code.len() > 4 && code.as_str().contains(char::is_alphabetic));
        found.extend(codes.filter_map(|code| {
            let field = cue_at(code.start()).filter(|field| fields.contains(field))?;
            Some((field, code.as_str().into()))
        }));
    }
    let (spoken, dates) = (Spoken::new(text), Vec::from_iter(dates::placed(text)));
    let is_number = |(word, span): &(&str, Range<usize>)| {
        word.bytes().all(|byte| byte.is_ascii_digit()) && !is_in_a_date(&dates, span.start)
    };
    for run in
        Vec::from_iter(spoken.words()).split(|word| !is_number(word)).filter(|run| !run.is_empty())
    {
        let digits: String = run.iter().map(|(digits, _)| *digits).collect();
        let field = match (cue_at(run[0].1.start), digits.len()) {
            (Some(""), _) => continue,
            (Some(SECURITY_CODE), 3 | 4) => SECURITY_CODE,
            (Some(IDENTITY_NUMBER), 4..) => IDENTITY_NUMBER,
            (Some("account"), 5..) if !text[..run[0].1.start].ends_with(['-', '_']) => "account",
            (Some("phone"), 7..=13) | (_, 10 | 11) => "phone",
            (Some(CREDENTIAL), 4..) => CREDENTIAL,
            (Some("zip"), 5) => "zip",
            (None, 5) if has_part(question, "address") => "zip",
            _ => continue,
        };
        found.push((field, digits));
    }
}
