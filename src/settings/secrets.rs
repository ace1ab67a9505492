//! Keeps keys out of everything that we print or write.

use std::borrow::Cow;
use std::iter::successors;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::{Captures, Regex, regex};
use serde_json::Value;

pub const MASK: &str = "[secret]";
/// Shorter values are placeholders such as `none`; masking those would garble ordinary speech.
const SHORTEST: usize = 6;
/// Text this long is taken for a key even if it is all letters.
const LONGEST_WORD: usize = 20;

/// What is percent-encoded in a value that is filled into a URL.
pub const RESERVED_IN_URLS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// The values that must never be shown, longest first.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn add(&mut self, value: &str) {
        let in_json = |text: &String| {
            let quoted = Value::from(text.as_str()).to_string();
            Some(quoted[1..quoted.len() - 1].to_owned())
        };
        let in_ascii_json = |unit: u16| match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        let in_url = utf8_percent_encode(value, RESERVED_IN_URLS).to_string();
        // A server may echo a key as it stood in a URL, in a page, or inside JSON that we then put inside JSON.
        let spellings = [
            value.to_owned(),
            value.to_lowercase(),
            value.to_uppercase(),
            value.replace('/', "\\/"),
            in_url.replace("%2F", "/"),
            in_url.replace('%', "%25"),
            in_url,
            value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
            value.encode_utf16().map(in_ascii_json).collect(),
            percent_decode_str(value).decode_utf8_lossy().into(),
        ];
        for form in spellings.into_iter().flat_map(|text| successors(Some(text), in_json).take(4)) {
            if form.len() >= SHORTEST && !self.0.contains(&form) {
                self.0.push(form);
            }
        }
        self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }

    /// Notes a value that was typed into a setting, if its name says that it is a credential.
    pub fn add_if_credential(&mut self, name: &str, value: &str) {
        if !names_a_credential(name) && !regex!("(?i-u)[-_]key|^key|^code$|^sig$").is_match(name) {
            return;
        }
        let typed = regex!(r"(?s)\{[{%].*?[}%]\}").replace_all(value, "\0");
        // `key` and `code` may as well name a sort key or a keyword.
        let is_certain = names_a_credential(name) && typed == value;
        let keys: Vec<_> = if name.eq_ignore_ascii_case("cookie") {
            typed.split(';').map(|pair| pair.split_once('=').map_or(pair, |pair| pair.1)).collect()
        } else {
            // The last word leaves out a scheme such as `Bearer`.
            let quoted = typed.split('"').skip(1).step_by(2);
            typed.split_whitespace().last().into_iter().chain(quoted).collect()
        };
        if is_certain && !name.to_ascii_lowercase().ends_with("authorization") {
            self.add(value);
        }
        let login =
            value.strip_prefix("Basic ").and_then(|login| BASE64_STANDARD.decode(login).ok());
        if let Some((_, password)) =
            String::from_utf8_lossy(&login.unwrap_or_default()).split_once(':')
        {
            self.add(password);
        }
        for key in keys.iter().flat_map(|key| key.trim().split('\0')) {
            // Masking an ordinary word would change what the checks see the agent say.
            let is_word = key.len() < LONGEST_WORD
                && key.chars().all(|c| c.is_alphabetic() || "-_".contains(c));
            if is_certain || !is_word {
                self.add(key);
            }
        }
    }

    pub fn add_from_query(&mut self, query: &str) {
        for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            self.add_if_credential(name, value);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn occur_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret))
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if !self.occur_in(text) {
            return text.into();
        }
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK)).into()
    }

    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.mask(text).into_owned(),
            Value::Number(number) if self.0.contains(&number.to_string()) => *value = MASK.into(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => {
                for (key, mut field) in std::mem::take(fields) {
                    self.mask_json(&mut field);
                    fields.insert(self.mask(&key).into_owned(), field);
                }
            }
            _ => {}
        }
    }
}

pub fn names_a_credential(name: &str) -> bool {
    regex!("(?i)auth(?:[^o]|$|oriz)|api.?key|token(?:[^s]|$)|secret|password|cookie|signature")
        .is_match(name)
}

/// Hides keys typed into a file that is about to be quoted. Positions stay as they were.
pub(super) fn star_out_credentials(text: &str) -> Cow<'_, str> {
    static VALUE: LazyLock<Regex> = LazyLock::new(|| {
        let assigned = r#"(?:auth|authorization|key|token|secret|password|cookie|signature)\\?["']?\s*[=:]\s*(?:\\?["']+([^\n"'{]+)|(?:(?:bearer|basic) )?([^\s"'{&]+))"#;
        let in_place_of_a_name = r#"key_env\s*=\s*["']?([^\s"']*(?-i:[a-z-])[^\s"']*)"#;
        let in_url = r"://[^/\s:@]*:([^/\s@]+)@";
        Regex::new(&format!("(?i){assigned}|{in_place_of_a_name}|{in_url}")).expect("valid pattern")
    });
    VALUE.replace_all(text, |found: &Captures| {
        let value = found.iter().skip(1).flatten().next().map_or("", |value| value.as_str());
        if value.len() < SHORTEST || value.trim().eq_ignore_ascii_case("bearer") {
            return found[0].to_owned();
        }
        found[0].replace(value, &"*".repeat(value.len()))
    })
}
