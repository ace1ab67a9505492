//! Answers the agent's tool calls. A write is only ever answered from here, never passed on.

mod catalog;
mod declaration;
pub mod drafting;
pub mod gateway;
pub mod listing;
mod live;
mod matching;
mod mock;
mod resolver;
mod showing;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use catalog::{Catalog, Definitions};
pub use declaration::Action;
pub use matching::is_subset;
pub use mock::Mock;
pub use resolver::{Resolver, Timing, ToolOutcome};
pub use showing::{has_part, shows};

use crate::http::Origin;
use crate::template::Data;

/// What every scenario shares: the tools, the default mocks and the data that mocks look up.
pub struct Toolbox {
    catalog: Catalog,
    mocks: Vec<Mock>,
    data: Data,
    reached: AtomicBool,
    reached_by_write: AtomicBool,
}

impl Toolbox {
    pub fn new(catalog: Catalog, mocks: Vec<Mock>, data: Data) -> Self {
        Self {
            catalog,
            mocks,
            data: data.for_lookups(),
            reached: false.into(),
            reached_by_write: false.into(),
        }
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Whether any tool call has come to us yet.
    pub fn was_reached(&self) -> bool {
        self.reached.load(Relaxed)
    }

    pub fn was_reached_by_write(&self) -> bool {
        self.reached_by_write.load(Relaxed)
    }

    /// Each live read's name and server.
    pub fn live_servers(&self) -> impl Iterator<Item = (&str, &Origin)> {
        self.catalog.declared().filter_map(|(name, tool)| Some((name, tool.live()?.origin())))
    }
}
