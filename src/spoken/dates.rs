//! Finds dates in English, Spanish and Japanese speech.

use std::ops::Range;
use std::sync::LazyLock;

use jiff::ToSpan;
use jiff::civil::{Date, Weekday};
use regex::{Captures, Regex, regex};

use super::key;

pub const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const SPANISH_MONTHS: &str =
    "enero|febrero|marzo|abril|mayo|junio|julio|agosto|septiembre|octubre|noviembre|diciembre";
pub const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Ordinals that are not a number and "th", and what they are in that form.
const IRREGULAR: [(&str, &str); 8] = [
    ("first", "oneth"),
    ("second", "twoth"),
    ("third", "threeth"),
    ("fifth", "fiveth"),
    ("eighth", "eightth"),
    ("ninth", "nineth"),
    ("twelfth", "twelveth"),
    ("tieth", "tyth"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mention {
    /// A year of two digits is the last two of any century's.
    Calendar {
        year: Option<i16>,
        month: i8,
        day: i8,
    },
    Weekday(Weekday),
    DaysAhead(i8),
    DayOfMonth(i8),
}

impl Mention {
    /// The day that it names, if it has a year. Two digits are taken to be in the last century.
    pub fn in_the_past(self) -> Option<Date> {
        let Self::Calendar { year: Some(year), month, day } = self else { return None };
        Date::new(if year < 100 { year + 1900 } else { year }, month, day).ok()
    }

    pub fn fits(self, date: Date, today: Date) -> bool {
        match self {
            Self::Calendar { year, month, day } => {
                (month, day) == (date.month(), date.day())
                    && year.is_none_or(|year| [date.year(), date.year() % 100].contains(&year))
            }
            Self::Weekday(weekday) => date.weekday() == weekday,
            Self::DaysAhead(days) => today.saturating_add(days.days()) == date,
            Self::DayOfMonth(day) => date.day() == day,
        }
    }

    /// Whether the two can be the same day.
    pub fn agrees_with(self, other: Self, today: Date) -> bool {
        let date = |mention| match mention {
            Self::Calendar { year: Some(year @ 100..), month, day } => {
                Date::new(year, month, day).ok()
            }
            _ => None,
        };
        match (date(self), date(other)) {
            (Some(date), _) => other.fits(date, today),
            (_, Some(date)) => self.fits(date, today),
            _ => self == other,
        }
    }
}

fn pattern(source: &str) -> Regex {
    let months = MONTHS.map(|month| format!("{}(?:{})?", &month[..3], &month[3..])).join("|");
    let source = source
        .replace("MONTH", &format!(r"(?:{months}|sept|{SPANISH_MONTHS})\b\.?"))
        .replace("DAY", r"(?:\d\d?(?:st|nd|rd|th)?|(?:(?:twenty|thirty)[ -])?(?:ORDINAL|NUMBER))\b")
        .replace("YEAR", r"(?:(?:19|20)\d\d|(?:nineteen|twenty|two thousand(?: and)?)(?:[ -](?:oh|NUMBER)){1,2}|two thousand)\b")
        .replace("ORDINAL", "first|second|third|fifth|eighth|ninth|twelfth|twentieth|thirtieth|(?:NUMBER)th")
        .replace("NUMBER", "(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve");
    Regex::new(&format!("(?i-u){source}")).expect("valid pattern")
}

/// Dates with a month. 3/4 gives both March 4 and April 3.
pub fn on_calendar(text: &str) -> Vec<Mention> {
    placed(text).map(|(_, mention)| mention).collect()
}

/// As [`on_calendar`], each with where it is.
pub fn placed(text: &str) -> impl Iterator<Item = (Range<usize>, Mention)> {
    static DATE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"\b(?:((?:19|20)\d\d)[-/](\d\d?)[-/](\d\d?)",
            r"|(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)\b|(\d\d?)/(\d\d?)\b",
            r"|(MONTH) (?:the )?(DAY)(?:,? (?:of )?(YEAR))?",
            r"|(DAY) (?:of |de )?(MONTH)(?:,? (?:del? )?(YEAR))?",
            r")|(?u:(?:([0-9０-９]{4})年)?([0-9０-９]{1,2})月([0-9０-９]{1,2})日)",
        ))
    });
    let readings = |found: Captures| {
        // The groups that hold each form's year, month and day. There is no group 99.
        [
            (1, 2, 3),
            (6, 4, 5),
            (6, 5, 4),
            (99, 7, 8),
            (99, 8, 7),
            (11, 9, 10),
            (14, 13, 12),
            (15, 16, 17),
        ]
        .map(|(year, month, day)| {
            let part = |group| found.get(group).and_then(|part| number(part.as_str()));
            let (month, day) = (part(month)?.try_into().ok()?, part(day)?.try_into().ok()?);
            Date::new(2000, month, day).ok().map(|_| {
                (found.get_match().range(), Mention::Calendar { year: part(year), month, day })
            })
        })
    };
    // Asking whether there is any is far quicker than asking for its parts.
    DATE.is_match(text)
        .then(|| DATE.captures_iter(text))
        .into_iter()
        .flatten()
        .flat_map(readings)
        .flatten()
}

/// Every kind of mention.
pub fn in_speech(text: &str) -> Vec<Mention> {
    static LOOSE: LazyLock<Regex> = LazyLock::new(|| {
        let weekdays = WEEKDAYS.join("|");
        pattern(&format!(
            r"\b(?:{weekdays}|today|tonight|this (?:morning|afternoon|evening)|(?:day after )?tomorrow|the \d\d?(?:st|nd|rd|th))\b"
        ))
    });
    let loose = LOOSE.find_iter(text).filter_map(|found| {
        let words = found.as_str().to_ascii_lowercase();
        Some(match (WEEKDAYS.iter().position(|day| *day == words), words.strip_prefix("the ")) {
            (Some(offset), _) => {
                Mention::Weekday(Weekday::from_monday_zero_offset(offset as i8).ok()?)
            }
            (_, Some(day)) => Mention::DayOfMonth(number(day)?.try_into().ok()?),
            _ => Mention::DaysAhead(
                i8::from(words.ends_with("tomorrow")) + i8::from(words.starts_with("day")),
            ),
        })
    });
    loose.chain(days_abroad(text)).chain(on_calendar(text)).collect()
}

/// Weekdays and near days in Spanish and Japanese.
fn days_abroad(text: &str) -> impl Iterator<Item = Mention> {
    const WEEKDAYS: [&str; 7] =
        ["lun 月", "mar 火", "mi 水", "jue 木", "vie 金", "s 土", "dom 日曜"];
    let named = regex!(
        r"(?i-u:\b(?:lunes|martes|mi(?u:[eé])rcoles|jueves|viernes|s(?u:[aá])bado|domingo|hoy|(?:la |pasado )?ma(?u:ñ)ana)\b)|[月火水木金土日]曜|[今本]日は?ありがと|今日|本日|明後?日"
    );
    named.find_iter(text).filter_map(|found| match &*found.as_str().to_lowercase() {
        "la mañana" => None,
        "hoy" | "今日" | "本日" => Some(Mention::DaysAhead(0)),
        "mañana" | "明日" => Some(Mention::DaysAhead(1)),
        "pasado mañana" | "明後日" => Some(Mention::DaysAhead(2)),
        day => {
            let offset = WEEKDAYS
                .iter()
                .position(|starts| starts.split(' ').any(|start| day.starts_with(start)))?;
            Weekday::from_monday_zero_offset(offset as i8).ok().map(Mention::Weekday)
        }
    })
}

/// A day, month or year, in digits or words.
fn number(words: &str) -> Option<i16> {
    let mut words = words.to_ascii_lowercase();
    let is_it = |month: &str| words.starts_with(&month[..3]);
    if let Some(month) =
        MONTHS.into_iter().position(is_it).or_else(|| SPANISH_MONTHS.split('|').position(is_it))
    {
        return Some(month as i16 + 1);
    }
    if let Some(rest) = words.strip_prefix("two thousand") {
        return Some(2000 + key(rest.trim_start_matches(" and")).parse().unwrap_or(0));
    }
    for (ordinal, regular) in IRREGULAR {
        words = words.replace(ordinal, regular);
    }
    let bare = ["st", "nd", "rd", "th"].iter().find_map(|ending| words.strip_suffix(ending));
    key(bare.unwrap_or(&words)).parse().ok()
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn a_date_is_known_in_the_forms_that_people_use() {
        let fits = |text: &str| {
            in_speech(text).iter().any(|said| said.fits(date(1984, 3, 27), date(1984, 3, 26)))
        };
        for text in [
            "1984-03-27",
            "1984-03-27T09:00",
            "3/27/84",
            "27.03.1984",
            "on 3/27",
            "March 27th, 1984",
            "Mar. 27",
            "the twenty-seventh of March, nineteen eighty-four",
            "march twenty seven",
            "27 March 1984",
            "el 27 de marzo de 1984",
            "生年月日は1984年3月27日です",
            "Tuesday",
            "３月２７日",
            "el martes",
            "mañana",
            "火曜日に",
            "tomorrow",
            "the 27th",
        ] {
            assert!(fits(text), "{text}");
        }
        for text in [
            "1948-03-27",
            "March 27, nineteen forty-eight",
            "March 2",
            "27 de marzo de 1948",
            "3月2日",
            "May 27",
            "today",
            "por la mañana",
            "el miércoles",
            "415-555-0327",
            "27",
        ] {
            assert!(!fits(text), "{text}");
        }
    }
}
