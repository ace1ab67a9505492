//! Notices a requirement that no judge could answer yes or no the same way twice.

use crate::settings::Setting;
use crate::spoken::{Spoken, count_words};

const OPENERS: &str =
    "how what why which rate score evaluate assess describe analyze analyse grade judge";
const MATTERS_OF_TASTE: &str = "good great well nice fine ok okay bad appropriate appropriately proper properly correctly \
    helpful professional professionally reasonable reasonably adequate adequately effective effectively quality satisfactory \
    acceptable excellent friendly polite empathetic";
/// A longer requirement is taken to say what it means by such a word.
const SELF_EXPLAINING_WORDS: usize = 16;

pub fn warn_if_vague(setting: Setting) {
    let text = setting.as_str().unwrap_or_default();
    let spoken = Spoken::new(text);
    let among = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
    let is_set_phrase = |end: usize| {
        ["morning", "afternoon", "evening"]
            .iter()
            .any(|next| text[end..].trim_start().starts_with(next))
    };
    let taste = spoken
        .words()
        .find(|(word, span)| among(MATTERS_OF_TASTE, word) && !is_set_phrase(span.end));
    let why = match (spoken.words().next(), taste, count_words(text)) {
        (Some((first, _)), ..) if among(OPENERS, first) => "it is an open question".into(),
        (_, Some((word, _)), ..SELF_EXPLAINING_WORDS) => {
            format!("it does not say what \"{word}\" means")
        }
        (.., ..3) => "it is too short".into(),
        _ => return,
    };
    let problem = setting.place().error(format!("too vague to be answered yes or no: {why}"));
    setting.loader.lint(problem.help("name one thing that can be seen in a transcript, as in \"The agent stated the fee before booking.\""));
}
