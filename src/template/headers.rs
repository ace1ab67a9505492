//! HTTP headers whose values are templates.

use http::{HeaderMap, HeaderName, HeaderValue};

use super::{Names, RenderError, Scope, Template};
use crate::settings::Setting;

#[derive(Default)]
pub struct Headers(Vec<(HeaderName, Template)>);

impl Headers {
    pub fn read(setting: Setting, names: &Names) -> Self {
        Self(setting.entries().into_iter().filter_map(|header| read_one(header, names)).collect())
    }

    /// Adds these to `headers`, replacing any of the same name.
    pub fn render_into(&self, headers: &mut HeaderMap, scope: &Scope) -> Result<(), RenderError> {
        for (name, template) in &self.0 {
            let value =
                HeaderValue::from_bytes(template.render(scope)?.as_bytes()).map_err(|_| {
                    RenderError {
                        message: format!(
                            "the header {name} would hold a line break or control character"
                        ),
                        is_failed_lookup: template.source().contains("args."),
                    }
                })?;
            headers.insert(name, value);
        }
        Ok(())
    }
}

fn read_one(header: Setting, names: &Names) -> Option<(HeaderName, Template)> {
    let key = header.key;
    let Ok(name) = HeaderName::try_from(key) else {
        return header
            .reject(format!("`{key}` is not a header name"), "use letters, digits and dashes");
    };
    let lowered = name.as_str();
    let is_ours = ["content-length", "transfer-encoding"].contains(&lowered)
        || lowered.starts_with("x-ringers-");
    // A method override could turn a live read into a write.
    if is_ours || lowered.contains("-method") {
        return header.reject(format!("the header `{key}` cannot be set"), "remove it");
    }
    let template = Template::read(header, names)?;
    if lowered == "host" && template.fixed().is_none() {
        return header.reject("a template cannot choose the host", "write it as plain text");
    }
    Some((name, template))
}
