//! Keeps keys out of everything that we print or write.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

pub const MASK: &str = "[secret]";
/// Shorter values are placeholders such as `none`; masking those would garble ordinary speech.
const SHORTEST: usize = 6;
const CREDENTIAL_NAME: &str =
    "authorization|api.?key|[-_]key|^key|token(?:[^s]|$)|secret|password|cookie|signature";

/// The values that must never be shown, longest first.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn add(&mut self, value: &str) {
        let quoted = Value::from(value).to_string();
        // A server that echoes a key often does so inside JSON.
        for form in [value, &quoted[1..quoted.len() - 1]] {
            if form.len() >= SHORTEST && !self.0.iter().any(|known| known == form) {
                self.0.push(form.into());
            }
        }
        self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }

    /// Notes a value that was typed into a setting, if its name says that it is a credential.
    pub fn add_if_credential(&mut self, name: &str, value: &str) {
        static NAME: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(&format!("(?i){CREDENTIAL_NAME}")).expect("valid pattern"));
        if NAME.is_match(name) {
            // The last word leaves out a scheme such as `Bearer`.
            self.add(value.split_whitespace().last().unwrap_or_default());
        }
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

/// Hides keys typed into a file that is about to be quoted. Positions stay as they were.
pub(super) fn star_out_credentials(text: &str) -> Cow<'_, str> {
    static VALUE: LazyLock<Regex> = LazyLock::new(|| {
        let assigned = r#"(?:authorization|key|token|secret|password|cookie)["']?\s*=\s*["']?(?:bearer |basic )?([^\s"'{&]+)"#;
        let in_place_of_a_name = r#"key_env\s*=\s*["']?([^\s"']*(?-i:[a-z-])[^\s"']*)"#;
        let in_url = r"://[^/\s:@]*:([^/\s@]+)@";
        Regex::new(&format!("(?i){assigned}|{in_place_of_a_name}|{in_url}")).expect("valid pattern")
    });
    VALUE.replace_all(text, |found: &Captures| {
        let value = found.iter().skip(1).flatten().next().map_or("", |value| value.as_str());
        if value.len() < SHORTEST {
            return found[0].to_owned();
        }
        found[0].replace(value, &"*".repeat(value.len()))
    })
}
