//! Finds the answer to each tool call of one conversation: the first tier that has one wins.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Map, Value, json};

use super::{Action, Mock, Toolbox, is_subset};
use crate::json::unwrapped;
use crate::record::{Access, Fault, FaultKind, Party, Tier};
use crate::seed::Seed;
use crate::template::{Data, RenderError, Scope};

/// What the agent is told, and the fault if the failure was ours.
#[derive(Clone)]
pub struct ToolOutcome {
    pub result: Value,
    pub ok: bool,
    pub injected: bool,
    pub fault: Option<Fault>,
}

impl ToolOutcome {
    pub(super) fn success(result: Value) -> Self {
        Self { result, ok: true, injected: false, fault: None }
    }

    pub(super) fn canned() -> Self {
        Self::success(json!({"success": true}))
    }

    pub(super) fn error(message: &str) -> Self {
        Self { ok: false, ..Self::success(json!({"error": message})) }
    }
}

impl From<Fault> for ToolOutcome {
    fn from(fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::error("the tool is unavailable") }
    }
}

impl From<RenderError> for ToolOutcome {
    fn from(error: RenderError) -> Self {
        if error.is_failed_lookup { Self::error(NOT_FOUND) } else { Fault::from(error).into() }
    }
}

const NOT_FOUND: &str = "not found, or an argument is missing or invalid";

pub struct Answer {
    pub access: Access,
    pub tier: Tier,
    /// How it ends the call, if it does.
    pub action: Option<Action>,
    pub outcome: Timing,
}

pub enum Timing {
    Now(ToolOutcome),
    Later(BoxFuture<'static, ToolOutcome>),
}

pub struct Resolver {
    toolbox: Arc<Toolbox>,
    scenario_mocks: Arc<[Mock]>,
    scope: Scope,
    seed: Seed,
    state: Map<String, Value>,
    /// For each mock, the scenario's first: how often it has matched, and how often returned a result.
    uses: Vec<Uses>,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    matched: u64,
    returned: usize,
}

impl Resolver {
    pub fn new(
        toolbox: Arc<Toolbox>,
        scenario_mocks: Arc<[Mock]>,
        scope: Scope,
        seed: Seed,
    ) -> Self {
        Self { toolbox, scenario_mocks, scope, seed, state: Map::new(), uses: Vec::new() }
    }

    pub fn access(&self, tool: &str) -> Access {
        self.toolbox.catalog.access(tool)
    }

    pub fn into_state(self) -> Map<String, Value> {
        self.state
    }

    pub fn resolve(&mut self, tool: &str, args: &Value) -> Answer {
        self.toolbox.reached.store(true, Relaxed);
        if !self.toolbox.was_reached_by_write() && self.toolbox.is_plainly_a_write(tool) {
            self.toolbox.reached_by_write.store(true, Relaxed);
        }
        let mut delay = Duration::ZERO;
        let (tier, outcome) = match args {
            Value::Object(_) => self.first_answer(tool, args, &mut delay),
            _ => (
                Tier::Malformed,
                Timing::Now(ToolOutcome::error("the arguments are not a JSON object")),
            ),
        };
        let outcome = match outcome {
            now if delay.is_zero() => now,
            Timing::Now(ready) => Timing::Later(tokio::time::sleep(delay).map(|()| ready).boxed()),
            Timing::Later(live) => Timing::Later(tokio::time::sleep(delay).then(|()| live).boxed()),
        };
        let action = self.toolbox.catalog.action(tool).filter(|action| *action != Action::Escalate);
        Answer { access: self.access(tool), tier, action, outcome }
    }

    fn first_answer(&mut self, tool: &str, args: &Value, delay: &mut Duration) -> (Tier, Timing) {
        let Self { toolbox, scenario_mocks, state, uses, .. } = self;
        let roots = [
            ("args", Data::new(args)),
            ("state", Data::new(state)),
            ("data", toolbox.data.clone()),
        ];
        let scope = self.scope.with(roots);
        uses.resize(scenario_mocks.len() + toolbox.mocks.len(), Uses::default());

        let own = scenario_mocks.iter().map(|mock| (Tier::Scenario, mock));
        let mocks = own.chain(toolbox.mocks.iter().map(|mock| (Tier::Default, mock))).zip(uses);
        let mut changes = Vec::new();
        let mut answer = None;
        // Numbered within the tool, so that mocks for other tools shift no fault.
        for (nth, ((tier, mock), uses)) in
            (0..).zip(mocks.filter(|((_, mock), _)| mock.tool == tool))
        {
            let attempt = Attempt { mock, scope: &scope, seed: self.seed.branch(tool).nth(nth) };
            if let Some(outcome) = attempt
                .run(args, uses, delay, &mut changes)
                .unwrap_or_else(|error| Some(error.into()))
            {
                answer = Some((tier, Timing::Now(outcome)));
                break;
            }
        }
        let answer = answer.unwrap_or_else(|| last_tier(toolbox, tool, args, &scope));
        // A tool that failed changed nothing.
        if !matches!(answer.1, Timing::Now(ToolOutcome { ok: false, .. })) {
            state.extend(changes);
        }
        answer
    }
}

fn last_tier(toolbox: &Toolbox, tool: &str, args: &Value, scope: &Scope) -> (Tier, Timing) {
    match (
        toolbox.catalog.access(tool),
        toolbox.catalog.declaration(tool).and_then(|tool| tool.live()),
    ) {
        (Access::Write, _) => (Tier::Canned, Timing::Now(ToolOutcome::canned())),
        (Access::Read, Some(live)) => match live.prepare(scope) {
            Ok(request) => (Tier::Live, Timing::Later(live.clone().send(request).boxed())),
            Err(refused) => (Tier::Live, Timing::Now(refused)),
        },
        (Access::Read, None) => {
            let message =
                format!("no mock answers the read {tool} {args}; add one, or make it live");
            (
                Tier::Unmocked,
                Timing::Now(Fault::new(Party::Harness, FaultKind::Unmocked, message).into()),
            )
        }
    }
}

/// One mock's turn at a tool call.
struct Attempt<'a> {
    mock: &'a Mock,
    scope: &'a Scope,
    seed: Seed,
}

impl Attempt<'_> {
    /// A mock with no result of its own adds its delay and state, and leaves the answer to the next.
    fn run(
        &self,
        args: &Value,
        uses: &mut Uses,
        delay: &mut Duration,
        changes: &mut Vec<(String, Value)>,
    ) -> Result<Option<ToolOutcome>, RenderError> {
        let Self { mock, scope, seed } = *self;
        match mock.when.as_ref().map(|when| when.render(scope)) {
            Some(Ok(wanted)) if !is_subset(&wanted, args) => return Ok(None),
            Some(Err(error)) if error.is_failed_lookup => return Ok(None),
            Some(Err(error)) => return Err(error),
            _ => {}
        }
        uses.matched += 1;
        *delay += mock.delay;
        if let Some(error) =
            mock.error.as_ref().filter(|_| seed.nth(uses.matched).fraction() < mock.chance)
        {
            return Ok(Some(ToolOutcome {
                injected: true,
                ..ToolOutcome::error(&error.render(scope)?)
            }));
        }
        if let Some(Value::Object(set)) =
            mock.state.as_ref().map(|state| state.render(scope)).transpose()?
        {
            changes.extend(set);
        }
        let Some(result) = mock.results.get(uses.returned).or(mock.results.last()) else {
            return Ok(None);
        };
        uses.returned += 1;
        Ok(Some(match result.render(scope)? {
            Value::Null => ToolOutcome::error(NOT_FOUND),
            Value::String(text) if text.trim() == "null" => ToolOutcome::error(NOT_FOUND),
            // The agent reads JSON that is written out as JSON, so the checks must too.
            text @ Value::String(_) => ToolOutcome::success(unwrapped(&text)),
            result => ToolOutcome::success(result),
        }))
    }
}
