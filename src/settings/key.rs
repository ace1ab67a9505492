//! A key, named by the variable that holds it.

use http::HeaderValue;

use super::Setting;

pub fn read_key(setting: Setting) -> Option<String> {
    let name = setting.text()?;
    let Some(key) = setting.loader.secret(&name) else {
        if name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_') {
            return setting
                .reject(format!("`{name}` is not set"), "set it in the environment or in .env");
        }
        return setting.reject(
            "no variable has this name",
            "give the name of the variable that holds the key, not the key",
        );
    };
    HeaderValue::from_str(&key).is_ok().then_some(key).or_else(|| {
        setting.reject(
            format!("`{name}` holds a line break or control character"),
            "copy the key again",
        )
    })
}
