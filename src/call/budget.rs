//! `--max-cost` and `--max-tokens`.
//!
//! A call starts only if it and those already live can be expected to finish within the limit. If
//! they prove dearer, they are cut while there is still room for the replies on their way.

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::record::{Limits, Prices, Tokens, Usage};

/// Each request is a little longer than the last, since it carries the history.
const GROWTH: f64 = 1.5;
/// Taken as the length of a call until one has finished.
const REQUESTS_IN_A_CALL: f64 = 20.0;

pub struct Budget {
    limits: Limits,
    prices: Prices,
    ledger: Mutex<Ledger>,
    settled: Notify,
}

/// Amounts are shares of the limit.
#[derive(Default)]
struct Ledger {
    spent: f64,
    spent_by_finished: f64,
    dearest_request: f64,
    dearest_call: Option<f64>,
    live: u32,
    ran_out: bool,
}

impl Ledger {
    fn covers_next_replies(&self, calls: u32) -> bool {
        self.spent + f64::from(calls) * self.dearest_request * GROWTH <= 1.0
    }

    fn covers_another_call(&self) -> bool {
        let guess = if self.live == 0 { 0.0 } else { self.dearest_request * REQUESTS_IN_A_CALL };
        let call = self.dearest_call.unwrap_or(guess) + self.dearest_request * GROWTH;
        self.spent_by_finished + f64::from(self.live + 1) * call <= 1.0
            && self.covers_next_replies(self.live + 1)
    }
}

impl Budget {
    /// `first_request` is a guess at the size of a call's first request. `spent` is a share of the limit.
    pub fn new(limits: Limits, prices: Prices, first_request: Tokens, spent: f64) -> Option<Self> {
        let mut this = Self { limits, prices, ledger: Mutex::default(), settled: Notify::new() };
        let none = Tokens::default();
        let requests = [
            Usage { agent: first_request, caller: none },
            Usage { agent: none, caller: first_request },
        ];
        let dearest_request =
            requests.map(|usage| this.share(usage)).into_iter().fold(0.0, f64::max);
        this.ledger =
            Ledger { spent, spent_by_finished: spent, dearest_request, ..Ledger::default() }.into();
        (limits != Limits::default()).then_some(this)
    }

    fn share(&self, Usage { agent, caller }: Usage) -> f64 {
        self.limits.share_used([(agent, self.prices.agent), (caller, self.prices.caller)])
    }

    /// Whether another call may start. If it `may_wait`, live calls get to finish first.
    pub async fn admit(&self, may_wait: bool) -> bool {
        loop {
            {
                let mut ledger = self.ledger.lock();
                if !ledger.ran_out && ledger.covers_another_call() {
                    ledger.live += 1;
                    return true;
                }
                if !may_wait || ledger.live == 0 {
                    ledger.ran_out = true;
                    return false;
                }
            }
            self.settled.notified().await;
        }
    }

    /// Counts one reply. Returns whether the live calls may go on.
    pub(super) fn spend(&self, usage: Usage) -> bool {
        let (share, mut ledger) = (self.share(usage), self.ledger.lock());
        ledger.spent += share;
        ledger.dearest_request = ledger.dearest_request.max(share);
        let has_room = ledger.covers_next_replies(ledger.live);
        ledger.ran_out |= !has_room;
        has_room
    }

    /// An admitted call has ended, having used this in all.
    pub(super) fn settle(&self, usage: Usage) {
        let (share, mut ledger) = (self.share(usage), self.ledger.lock());
        ledger.live -= 1;
        ledger.spent_by_finished += share;
        ledger.dearest_call = Some(ledger.dearest_call.unwrap_or(0.0).max(share));
        self.settled.notify_one();
    }

    pub fn ran_out(&self) -> bool {
        self.ledger.lock().ran_out
    }
}
