//! Who a caller is.

use serde::{Deserialize, Serialize};

/// One person. The caller, the mocks and the checks of a call all see the same one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub name: String,
    pub first_name: String,
    pub last_name: String,
    pub phone: String,
    pub email: String,
    pub street: String,
    pub city: String,
    pub zip: String,
    /// Written `1984-03-27`.
    pub birth_date: String,
    pub account: String,
    pub voice: String,
}

impl Identity {
    /// The names of the fields, as templates and `[identity]` spell them.
    pub const FIELDS: [&str; 11] = [
        "name",
        "first_name",
        "last_name",
        "phone",
        "email",
        "street",
        "city",
        "zip",
        "birth_date",
        "account",
        "voice",
    ];

    /// The phone as a network gives it. One of ten digits is taken to be North American.
    pub fn dialling_number(&self) -> String {
        let digits: String = self.phone.matches(|c: char| c.is_ascii_digit()).collect();
        format!(
            "+{}{digits}",
            if digits.len() == 10 && !self.phone.starts_with('+') { "1" } else { "" }
        )
    }

    /// The field with this name, if it is one of [`Self::FIELDS`].
    pub fn field(&self, name: &str) -> Option<&str> {
        Some(match name {
            "name" => &self.name,
            "first_name" => &self.first_name,
            "last_name" => &self.last_name,
            "phone" => &self.phone,
            "email" => &self.email,
            "street" => &self.street,
            "city" => &self.city,
            "zip" => &self.zip,
            "birth_date" => &self.birth_date,
            "account" => &self.account,
            "voice" => &self.voice,
            _ => return None,
        })
    }
}
