//! What a command may spend on models, and what it has spent.

use serde_json::Value;

use super::{Stop, note};
use crate::call::Budget;
use crate::record::{Limits, Price, Prices, Shard, Tokens, Usage};
use crate::stats::Tally;

/// About what a caller's brief and a first reply come to.
const BRIEF_TOKENS: u64 = 500;
const HELP: &str = "give dollars per million tokens, as in price = { input = 2.5, output = 10 }";

#[derive(Clone, Copy)]
pub struct Purse {
    pub limits: Limits,
    pub prices: Prices,
    by_calls: Usage,
    by_judge: Tokens,
}

impl Purse {
    /// Each model that is in use has its price, if it has one.
    pub fn new(
        limits: Limits,
        [agent, caller, judge]: [Option<Option<Price>>; 3],
    ) -> Result<Self, Stop> {
        let prices =
            Prices { agent: agent.flatten(), caller: caller.flatten(), judge: judge.flatten() };
        let models = [("agent", agent), ("caller", caller), ("judge", judge)];
        let unpriced = models
            .iter()
            .filter(|(_, model)| matches!(model, Some(None)) && limits.max_cost.is_some());
        for (table, _) in unpriced {
            if prices.agent.or(prices.caller).or(prices.judge).is_none() {
                return Err(Stop::bad_input(format!(
                    "--max-cost needs a `price` in [{table}]\n  help: {HELP}"
                )));
            }
            note(&format!("warning: [{table}] has no `price`, so --max-cost takes it to be free"));
        }
        Ok(Self { limits, prices, by_calls: Usage::default(), by_judge: Tokens::default() })
    }

    pub fn less(mut self, run: &Tally) -> Self {
        self.by_calls += run.usage;
        self.by_judge += run.judge_tokens;
        self
    }

    pub fn share_of(self, shard: Option<Shard>) -> Self {
        let shards = shard.unwrap_or(Shard::WHOLE).count;
        let max_cost = self.limits.max_cost.map(|dollars| dollars / f64::from(shards));
        let max_tokens = self.limits.max_tokens.map(|tokens| tokens / u64::from(shards));
        Self { limits: Limits { max_cost, max_tokens }, ..self }
    }

    /// For calls to an agent that is `told` this with each request.
    pub fn budget(self, told: &Value) -> Option<Budget> {
        let input = told.to_string().len() as u64 / 4 + BRIEF_TOKENS;
        let first_request = Tokens { input, output: 100, estimated: true };
        Budget::new(self.limits, self.prices, first_request, self.share_used())
    }

    pub fn covers_judge(mut self, more: Tokens) -> bool {
        self.by_judge += more;
        self.share_used() <= 1.0
    }

    fn share_used(self) -> f64 {
        let Self { limits, prices, by_calls, by_judge } = self;
        limits.share_used([
            (by_calls.agent, prices.agent),
            (by_calls.caller, prices.caller),
            (by_judge, prices.judge),
        ])
    }
}
