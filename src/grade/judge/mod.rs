//! `[judge]`: a model that answers what no exact check can. It sees calls only once they are over.

pub mod catalogue;
mod drafter;
mod inquiry;
mod lint;
mod prompt;
mod quorum;
mod reply;
mod rubric;
mod sitting;
mod transcript;

use std::sync::Arc;
use std::time::Duration;

pub use drafter::Drafter;
pub use inquiry::Inquiry;
use quorum::Quorum;
pub use sitting::Sitting;

use crate::model::{Model, Part, Patience};
use crate::record::Price;
use crate::settings::Setting;
use crate::template::{Names, Scope};

pub struct Judge {
    model: Arc<Model>,
    patience: Patience,
    quorum: Quorum,
    /// Requests at once.
    concurrency: usize,
    /// Of the calls, the part that it sees.
    share: f64,
}

impl Judge {
    pub fn read(setting: Setting, names: &Names) -> Option<Self> {
        let mut table = setting.table()?;
        let schema = reply::schema();
        let part = Part {
            streams: false,
            timeout: Duration::from_secs(120),
            tools: &[],
            schema: Some(&schema),
        };
        let model = Model::read(&mut table, names, part);
        Some(Self {
            patience: Patience::read(&mut table),
            quorum: Quorum::read(&mut table, Quorum::ONE),
            concurrency: table.read("concurrency", |requests| requests.count(1..=1000)).unwrap_or(8)
                as usize,
            share: table.read("sample", read_share).unwrap_or(1.0),
            model: model?.into(),
        })
    }

    pub fn price(&self) -> Option<Price> {
        self.model.price
    }

    pub(super) fn identity(&self) -> Vec<u8> {
        self.model.identity()
    }

    /// One cheap try, before any call.
    pub async fn preflight(&self, scope: &Scope) -> Result<(), String> {
        self.patience.preflight(&self.model, "judge", scope).await
    }
}

fn read_share(setting: Setting) -> Option<f64> {
    setting.number(0.0..=1.0)
}
