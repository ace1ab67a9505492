//! A kind of check that a program built on the library adds.

use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::{Applied, Evidence, Finding, Reader, Rule};
use crate::grade::evidence::SPOILED;
use crate::record::{Call, Outcome};

/// A kind of check. It is read from the keys of `[[checks]]` other than `name`, `kind`, `blocking` and `draft`.
pub trait CustomCheck: DeserializeOwned + Send + Sync + 'static {
    /// What `kind` is set to.
    const KIND: &str;
    /// Whether it looks at tool calls, and so is n/a where the record may lack some.
    const READS_TOOLS: bool = true;

    /// The result, and the reason for it. It runs as each call ends, so it should be quick.
    /// It sees no call that lacks words, or that a fault other than the agent's has spoiled.
    fn apply(&self, call: &Call) -> (Outcome, String);
}

static ADDED: Mutex<Vec<(&str, Reader)>> = Mutex::new(Vec::new());

/// Lets every project that this process reads use the kind. A built-in one keeps its name.
pub fn add_check<C: CustomCheck>() {
    let read: Reader = |table, _| Some(Box::new(Custom::<C>(table.rest()?)));
    ADDED.lock().push((C::KIND, read));
}

pub(super) fn added() -> Vec<(&'static str, Reader)> {
    ADDED.lock().clone()
}

struct Custom<C>(C);

impl<C: CustomCheck> Rule for Custom<C> {
    fn apply(&self, evidence: &Evidence) -> Applied {
        if !evidence.is_whole {
            return Ok(Finding::not_applicable(SPOILED));
        }
        let (outcome, reason) = self.0.apply(evidence.call);
        Ok(Finding::new(outcome, reason))
    }

    fn rests_on_tools(&self, _: &Call) -> bool {
        C::READS_TOOLS
    }

    fn rests_on_words(&self) -> bool {
        true
    }
}
