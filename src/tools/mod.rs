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

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use catalog::{Catalog, Definitions};
pub use declaration::{Action, sounds_like_a_read};
pub use matching::is_subset;
pub use mock::Mock;
pub use resolver::{Resolver, Timing, ToolOutcome};
pub use showing::shows;

use crate::http::Origin;
use crate::record::Access;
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
        Self { catalog, mocks, data, reached: false.into(), reached_by_write: false.into() }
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

    /// Only such a one shows that writes come to us. Another may be a read that nobody has declared.
    pub fn is_plainly_a_write(&self, tool: &str) -> bool {
        let says_so = match tool.split_once(" /") {
            Some(("GET" | "HEAD" | "OPTIONS", _)) => false,
            // Logins, searches and analytics are posted too.
            Some(("POST", path)) => declaration::writing_word(path).is_some(),
            Some(_) => true,
            None => self.catalog.knows(tool) || declaration::writing_word(tool).is_some(),
        };
        says_so
            && self.catalog.access(tool) == Access::Write
            && !declaration::sounds_like_a_read(tool)
    }

    pub fn forget_writes(&self) {
        self.reached_by_write.store(false, Relaxed);
    }

    /// The reads that nothing answers, given the scenarios' own mocks.
    pub fn unanswered_reads<'a>(&'a self, own: impl Iterator<Item = &'a Mock>) -> Vec<&'a str> {
        let mocked: HashSet<_> = self.mocks.iter().chain(own).map(|mock| &*mock.tool).collect();
        let reads = self.catalog.declared().filter(|(name, tool)| {
            tool.access() == Access::Read && tool.live().is_none() && !mocked.contains(name)
        });
        reads.map(|(name, _)| name).collect()
    }

    /// Each live read's name and server.
    pub fn live_servers(&self) -> impl Iterator<Item = (&str, &Origin)> {
        self.catalog.declared().filter_map(|(name, tool)| Some((name, tool.live()?.origin())))
    }
}
