//! Finds payment card numbers, written or spoken.

use std::ops::Range;

use super::Spoken;

/// Bytes between two groups of one number, as in " - ".
const WIDEST_GAP: usize = 3;
const MOST_DIGITS: usize = 19;

/// Where in `text`, whose words are `spoken`, each one is.
pub fn find(text: &str, spoken: &Spoken) -> impl Iterator<Item = Range<usize>> + use<> {
    let has_enough = spoken.letters().bytes().filter(u8::is_ascii_digit).count() >= 13;
    let is_digits = |(word, _): &(&str, _)| word.bytes().all(|byte| byte.is_ascii_digit());
    let groups: Vec<_> = spoken.words().take_while(|_| has_enough).filter(is_digits).collect();
    let is_near = |a: &(&str, Range<usize>), b: &(&str, Range<usize>)| {
        b.1.start - a.1.end <= WIDEST_GAP && !text[a.1.end..b.1.start].contains(char::is_alphabetic)
    };
    let mut found = Vec::<Range<usize>>::new();
    for run in groups.chunk_by(is_near) {
        // A card may follow another number, if it is plainly one: it starts with a group of four or more.
        for start in (0..run.len()).filter(|&start| start == 0 || run[start].0.len() >= 4) {
            let is_new = found.last().is_none_or(|last| last.end < run[start].1.start);
            found.extend(opening_card(&run[start..]).filter(|_| is_new));
        }
    }
    found.into_iter()
}

/// Less an expiry date or a security code that follows it.
fn opening_card(groups: &[(&str, Range<usize>)]) -> Option<Range<usize>> {
    let mut digits = String::new();
    // A phone number and a zip have the length of a card, but not its groups.
    let plausible = groups.iter().take_while(|_| groups[0].0.len() != 3).take(MOST_DIGITS);
    let (_, (_, last)) = plausible.enumerate().find(|(at, (group, _))| {
        digits += group;
        (digits.len() >= 15 || at + 1 == groups.len()) && is_card(&digits)
    })?;
    Some(groups[0].1.start..last.end)
}

fn is_card(digits: &str) -> bool {
    let doubled = |(place, digit): (usize, u8)| {
        u32::from(if place % 2 == 1 { digit * 2 % 10 + digit / 5 } else { digit })
    };
    let has_issuer = matches!(
        (digits.as_bytes()[0], digits.len()),
        (b'4', 13 | 16 | 19) | (b'3', 14..=16) | (b'2' | b'5', 16) | (b'6', 16..=19)
    );
    has_issuer
        && digits.bytes().rev().map(|byte| byte - b'0').enumerate().map(doubled).sum::<u32>() % 10
            == 0
}

/// `text`, fit to be copied to a log.
pub fn hide(text: String) -> String {
    // A card is thirteen digits or, spoken, at least as many words.
    if text.matches(|c: char| c.is_numeric() || " -".contains(c)).count() < 12 {
        return text;
    }
    let spans: Vec<_> = find(&text, &Spoken::new(&text)).collect();
    spans.into_iter().rev().fold(text, |mut text, span| {
        text.replace_range(span, "[card number]");
        text
    })
}
