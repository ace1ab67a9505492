//! Finds amounts, in figures or in English words.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::key;

/// In hundredths, if `text` is a sum of money or a number with a separator in it, and nothing else.
pub fn parse(text: &str) -> Option<u64> {
    let figures = text.trim().trim_start_matches(['$', '€', '£']);
    let is_amount = figures.len() < text.trim().len() || figures.contains([',', '.']);
    in_figures(figures).filter(|_| is_amount)
}

fn in_figures(figures: &str) -> Option<u64> {
    // Either mark may be the decimal one, so it is told by not having three digits after it.
    let (whole, fraction) = figures
        .rsplit_once([',', '.'])
        .filter(|(whole, last)| last.len() != 3 || *whole == "0")
        .unwrap_or((figures, ""));
    if whole.split([',', '.']).skip(1).any(|group| !(2..=3).contains(&group.len())) {
        return None;
    }
    let value: f64 = format!("{}.{fraction}", whole.replace([',', '.'], ""))
        .parse()
        .ok()
        .filter(|_| figures.starts_with(|c: char| c.is_ascii_digit()))?;
    Some((value * 100.0).round() as u64)
}

/// In hundredths. "Forty-nine ninety-nine" is a price, and not a sum.
fn in_words(words: &str) -> u64 {
    let (mut whole, mut group, mut units) = (0u64, 0u64, None);
    for word in words.to_ascii_lowercase().split([' ', '-']) {
        match (word, key(word).parse().unwrap_or(0)) {
            ("hundred", _) => group = group.max(1).saturating_mul(100),
            ("thousand", _) => (whole, group) = (group.max(1).saturating_mul(1000), 0),
            (_, more @ 10..) if group % 100 != 0 && units.is_none() => {
                (units, whole, group) = (Some(whole.saturating_add(group)), 0, more)
            }
            (_, more) => group = group.saturating_add(more),
        }
    }
    let last = whole.saturating_add(group);
    units.map_or(last.saturating_mul(100), |units: u64| {
        units.saturating_mul(100).saturating_add(last)
    })
}

/// Each with its value in hundredths.
pub fn find(text: &str) -> impl Iterator<Item = (Range<usize>, u64)> {
    static AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
        let word = "(?:(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand)";
        let number =
            format!(r"\d+(?:[,.]\d\d\d\b)*(?:\.\d+|,\d\d?\b)?|\b{word}(?:[ -](?:and )?{word})*\b");
        Regex::new(&format!(r"(?i-u)({number})(?: (?:dollars?|euros?|pounds?)(?: and)? ({number}) (?:cents?|pence))?")).expect("valid pattern")
    });
    let value = |words: &str| in_figures(words).unwrap_or_else(|| in_words(words));
    AMOUNT.captures_iter(text).map(move |found| {
        (
            found.get_match().range(),
            value(&found[1])
                .saturating_add(found.get(2).map_or(0, |cents| value(cents.as_str()) / 100)),
        )
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_price_in_words_is_not_added_up() {
        let found = super::find("forty-nine ninety-nine, or one hundred and twenty-five");
        assert_eq!(Vec::from_iter(found.map(|(_, cents)| cents)), [4999, 12500]);
    }

    #[test]
    fn either_mark_may_be_the_decimal_one() {
        let found = super::find("89,50 y 1.250 y 1.250,75, or 1,250.75, 0.125 and 4, 5.")
            .map(|(_, cents)| cents);
        assert_eq!(Vec::from_iter(found), [8950, 125_000, 125_075, 125_075, 13, 400, 500]);
    }
}
