//! Takes `<think>…</think>` out of streamed text, wherever the chunks happen to split it.

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Default)]
pub struct ThinkFilter {
    thinking: bool,
    /// The end of the input so far, held back because it may be the start of a tag.
    held: String,
}

impl ThinkFilter {
    /// Adds the speakable part of `chunk` to `speech`. Returns whether earlier speech was taken back,
    /// as happens when the chat template opened the tag and only its end arrives.
    pub fn push(&mut self, chunk: &str, speech: &mut String) -> bool {
        let held = std::mem::take(&mut self.held);
        let joined = if held.is_empty() { None } else { Some(held + chunk) };
        let mut rest = joined.as_deref().unwrap_or(chunk);
        let mut retracted = false;
        while let Some(start) = rest.find('<') {
            self.speak(&rest[..start], speech);
            rest = &rest[start..];
            if let Some(after) = rest.strip_prefix(OPEN) {
                (self.thinking, rest) = (true, after);
            } else if let Some(after) = rest.strip_prefix(CLOSE) {
                if !self.thinking {
                    speech.clear();
                    retracted = true;
                }
                (self.thinking, rest) = (false, after);
            } else if OPEN.starts_with(rest) || CLOSE.starts_with(rest) {
                self.held = rest.into();
                return retracted;
            } else {
                self.speak("<", speech);
                rest = &rest[1..];
            }
        }
        self.speak(rest, speech);
        retracted
    }

    pub fn finish(&mut self, speech: &mut String) {
        let held = std::mem::take(&mut self.held);
        self.speak(&held, speech);
    }

    fn speak(&self, text: &str, speech: &mut String) {
        if !self.thinking {
            speech.push_str(if speech.is_empty() { text.trim_start() } else { text });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_result_is_the_same_wherever_the_text_is_split() {
        let cases = [
            ("<think>a < b</think>\n\nHello.", "Hello."),
            ("I should greet them.</think> Hello.", "Hello."),
            ("Hello <think>hm</think>there, 1 <2 <thin", "Hello there, 1 <2 <thin"),
            ("<think>never closed", ""),
        ];
        for (text, expected) in cases {
            for size in 1..=text.len() {
                let (mut filter, mut speech) = (ThinkFilter::default(), String::new());
                for chunk in text.as_bytes().chunks(size) {
                    filter.push(str::from_utf8(chunk).unwrap(), &mut speech);
                }
                filter.finish(&mut speech);
                assert_eq!(speech, expected, "{text:?} in chunks of {size}");
            }
        }
    }
}
