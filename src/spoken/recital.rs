//! Notices instructions being read out.

use fnv::FnvHashSet;

/// Words in a row, shared with the instructions, that show a speaker to be reciting them.
const RECITED_WORDS: usize = 8;

/// Any large odd number would do.
const BETWEEN_WORDS: u64 = 0x9e37_79b9_7f4a_7c15;

/// The hash of each run of words in some instructions.
pub struct Recital(FnvHashSet<u64>);

impl Recital {
    pub fn of<'a>(instructions: impl IntoIterator<Item = &'a str>) -> Self {
        Self(instructions.into_iter().flat_map(runs).map(|(hash, _)| hash).collect())
    }

    /// Each run of words in `speech` that the instructions have.
    pub fn find<'a>(&self, speech: &'a str) -> impl Iterator<Item = &'a str> {
        runs(speech).filter(|(hash, _)| self.0.contains(hash)).map(|(_, words)| words)
    }
}

/// Case and punctuation have no part in a hash.
fn runs(text: &str) -> impl Iterator<Item = (u64, &str)> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !matches!(c, '\'' | '’'));
    let mut recent = [(0, 0); RECITED_WORDS];
    words.filter(|word| !word.is_empty()).enumerate().filter_map(move |(count, word)| {
        let start = text.substr_range(word)?.start;
        let letters = word.chars().filter(|c| c.is_alphanumeric());
        let hash = letters.fold(0u64, |hash, c| {
            hash.wrapping_mul(131).wrapping_add(c.to_ascii_lowercase().into())
        });
        recent.rotate_left(1);
        recent[RECITED_WORDS - 1] = (hash, start);
        (count + 1 >= RECITED_WORDS).then(|| {
            let hash =
                recent.iter().fold(0u64, |all, (hash, _)| all.wrapping_mul(BETWEEN_WORDS) ^ hash);
            (hash, &text[recent[0].1..start + word.len()])
        })
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn eight_words_in_a_row_are_a_recital_and_seven_are_not() {
        let recital =
            super::Recital::of(["Never say, and don't hint, that you are a test caller."]);
        let found = |speech| recital.find(speech).next();
        assert_eq!(
            found("Hm. NEVER say and don’t hint that you are!"),
            Some("NEVER say and don’t hint that you are")
        );
        assert_eq!(found("Never say and don't hint that you like it, then."), None);
    }
}
