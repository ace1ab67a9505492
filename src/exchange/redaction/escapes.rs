//! Sees through the escapes of JSON inside a string, and of a URL.

use std::borrow::Cow;
use std::ops::Range;

use percent_encoding::percent_decode_str;
use regex::regex;

pub struct Unescaped<'a> {
    pub text: Cow<'a, str>,
    /// After each escape: the place in `text`, and the place in the source.
    marks: Vec<(usize, usize)>,
}

impl<'a> Unescaped<'a> {
    pub fn new(source: &'a str) -> Self {
        let escapes = regex!(
            r#"\\+(?:u([0-9a-fA-F]{4})|([nrt"/]))|%[2-7][0-9A-F]|%[C-E][0-9A-F](?:%[89AB][0-9A-F]){1,2}"#
        );
        let mut marks = Vec::new();
        let mut shrunk = 0;
        let text = escapes.replace_all(source, |escape: &regex::Captures| {
            let unit = escape.get(1).and_then(|hex| u32::from_str_radix(hex.as_str(), 16).ok());
            let meant = match (unit, escape.get(2).map(|letter| letter.as_str())) {
                (Some(unit), _) => char::from_u32(unit).unwrap_or(' ').into(),
                (_, Some("n" | "r" | "t")) => "\n".into(),
                (_, Some(mark)) => mark.into(),
                _ => percent_decode_str(&escape[0]).decode_utf8_lossy().into_owned(),
            };
            let end = escape.get_match().end();
            shrunk += escape[0].len() - meant.len();
            marks.push((end - shrunk, end));
            meant
        });
        Self { text, marks }
    }

    pub fn in_source(&self, span: Range<usize>) -> Range<usize> {
        let place = |at: usize| {
            let before = self.marks[..self.marks.partition_point(|(own, _)| *own <= at)].last();
            before.map_or(at, |(own, source)| source + at - own)
        };
        place(span.start)..place(span.end)
    }
}
