//! Picks a caller's personal details out of a line.

use regex::regex;

use crate::spoken::key;

#[derive(Debug, Default, PartialEq)]
pub struct Numbers {
    /// Written `415-555-0134`, however it was said.
    pub phone: Option<String>,
    pub zip: Option<String>,
}

/// The last of each kind counts, since people correct themselves.
pub fn numbers(plain_line: &str) -> Numbers {
    let spelled_out =
        regex!(r"(?-u)\b((zero|oh|one|two|three|four|five|six|seven|eight|nine|\d)\b[ ,-]*){5,}");
    let line = spelled_out.replace_all(plain_line, |run: &regex::Captures| as_digits(&run[0]));
    let phone_or_zip = regex!(r"(?-u)(?:\b1?|\()(\d{3})[ .)-]*(\d{3})[ .-]*(\d{4})\b|\b(\d{5})\b");
    let mut numbers = Numbers::default();
    for found in phone_or_zip.captures_iter(&line) {
        match found.get(4) {
            Some(zip) => numbers.zip = Some(zip.as_str().to_owned()),
            None => numbers.phone = Some(format!("{}-{}-{}", &found[1], &found[2], &found[3])),
        }
    }
    numbers
}

fn as_digits(run: &str) -> String {
    // A leading "oh," is an exclamation.
    key(&run.trim_start_matches("oh,").replace("oh", "0")) + " "
}

/// Unless it was `asked` for, an address needs its capitals: "2 doors down the road" is not one.
pub fn street(line: &str, asked: bool) -> Option<&str> {
    let written_out = regex!(
        r"(?x-u)\b\d{1,5}\s([A-Z0-9]\w*\s){1,3}
          (Street|St|Avenue|Ave|Road|Rd|Lane|Ln|Drive|Dr|Court|Ct|Boulevard|Blvd|Way|Place|Terrace)\b"
    );
    let number_and_words = regex!(r"(?-u)\b\d{1,5}( [A-Za-z]+){1,3}");
    let found = written_out.find(line).or_else(|| asked.then(|| number_and_words.find(line))?);
    found.map(|street| street.as_str())
}

/// When it was `asked` for, a name may come with no introduction.
pub fn name(line: &str, asked: bool) -> Option<&str> {
    let introduced =
        regex!(r"(?i:name is|name's|this is|i am|i['’]m|it['’]s) (\p{Lu}[\pL'-]+ \p{Lu}[\pL'-]+)");
    let bare = regex!(r"(\p{Lu}[\pL'-]+ \p{Lu}[\pL'-]+|^[\pL'-]+ [\pL'-]+\.?$)");
    let found = introduced.captures(line).or_else(|| asked.then(|| bare.captures(line))?)?;
    found.get(1).map(|name| name.as_str().trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_heard_however_they_are_said() {
        for line in [
            "415-555-0134, zip 94110, account 12345678",
            "94110 and (415) 555-0134",
            "+14155550134 in 94110-1234",
            "not 415.555.0143 but 415 555 0134. 9 4 1 1 0.",
            "oh, four one five, five five five, oh one three four and nine four one one zero",
        ] {
            let Numbers { phone, zip } = numbers(line);
            assert_eq!(phone.as_deref(), Some("415-555-0134"), "{line}");
            assert_eq!(zip.as_deref(), Some("94110"), "{line}");
        }
    }

    #[test]
    fn loose_wording_counts_only_as_an_answer() {
        assert_eq!(street("I'm at 42 Elm Street, by the park", false), Some("42 Elm Street"));
        assert_eq!(street("It's 2 doors down the road", false), None);
        assert_eq!(street("42 elm street.", true), Some("42 elm street"));
        assert_eq!(name("Hi, this is José O'Neil.", false), Some("José O'Neil"));
        assert_eq!(name("dana reyes.", false), None);
        assert_eq!(name("dana reyes.", true), Some("dana reyes"));
    }
}
