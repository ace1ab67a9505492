//! `[monitor]`.

use url::Url;

use crate::exchange::webhook::{PLATFORMS, Platform};
use crate::http::http_url;
use crate::record::Call;
use crate::settings::{Setting, read_key};
use crate::template::{Names, Scope, Template};

#[derive(Default)]
pub struct MonitorSettings {
    /// Those whose secret is set.
    pub senders: Vec<(&'static Platform, String)>,
    pub alert_url: Option<Url>,
    /// The fall in a pass rate, from 0 to 1, that is worth an alert.
    pub margin: Option<f64>,
}

impl MonitorSettings {
    pub fn read(setting: Setting) -> Option<Self> {
        let mut table = setting.table()?;
        let senders = PLATFORMS
            .iter()
            .filter_map(|platform| Some((*platform, table.read(platform.setting, read_key)?)));
        let senders = senders.collect();
        let alert_url = table.read("alert_url", |url| {
            let template = Template::read(url, &Names::default().with_env())?;
            let text = template.render(&Scope::of(&Call::default())).ok()?.into_owned();
            // Whoever has a chat's webhook can post to it.
            url.loader.secrets().add(&text);
            // Its key may be unset, if nothing is being monitored.
            let is_in_use = !url.loader.keys_may_lack.get();
            http_url(&text).or_else(|| {
                is_in_use.then(|| {
                    url.reject(
                        "this is not an http or https URL",
                        "as in \"https://hooks.example.com/{{ env.HOOK }}\"",
                    )
                })?
            })
        });
        let margin =
            table.read("margin", |points| points.number(0.0..=100.0)).map(|points| points / 100.0);
        Some(Self { senders, alert_url, margin })
    }
}
