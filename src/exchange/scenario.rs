//! One call as a scenario that places it again, with the person in it replaced by templates.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::redaction::Redactor;
use super::toml_text::{document, templated};
use crate::record::{AgentTurn, Call, Event, Source, Tier, ToolCall};

pub struct Promotion<'a> {
    pub call: &'a Call,
    pub redactor: Redactor,
}

impl<'a> Promotion<'a> {
    pub fn new(call: &'a Call) -> Self {
        Self { call, redactor: Redactor::of([call]) }
    }

    /// `checks` are as a project's files have them. Mocks are made only for the tools that it `knows`.
    /// A `goal`, which is a template, takes the place of the script.
    pub fn write(
        &mut self,
        goal: Option<&str>,
        checks: &[&Value],
        knows: impl Fn(&str) -> bool,
    ) -> String {
        let call = self.call;
        let history: Vec<_> = call.history.iter().map(|event| self.step(event)).collect();
        let script = goal.is_none().then(|| self.script());
        let mut by_tool = BTreeMap::<_, Vec<_>>::new();
        for tool in call.events.iter().filter_map(Event::as_tool) {
            if knows(&tool.name)
                && tool.tier != Tier::Malformed
                && (tool.ok.is_some() || !tool.result.is_null())
            {
                by_tool.entry(&tool.name).or_default().push(tool);
            }
        }
        let mocks: Vec<_> = by_tool.into_values().map(|calls| self.mock(&calls)).collect();
        let checks: Vec<_> = checks.iter().map(|check| self.check(check)).collect();
        // An outside call's facts are whatever its platform was told, and no check of ours needs them.
        let is_used = |name: &str| {
            call.synthetic || json!(checks).to_string().contains(&format!("facts.{name}"))
        };
        let facts = call
            .facts
            .iter()
            .filter(|(name, _)| is_used(name))
            .map(|(name, value)| (&**name, value.clone()));
        let facts = self.redactor.json(&facts.collect());
        let sections = [
            (
                "`ringers run --tag regression` runs every promoted call.",
                json!({"tags": ["regression"], "today": call.today}),
            ),
            ("What had been said before the call began.", json!({"history": history})),
            ("What the caller wanted, as a model read it.", json!({"goal": goal})),
            (
                "The caller's lines, spoken as written whatever the agent says.",
                json!({"script": script}),
            ),
            ("For the checks to use.", json!({"facts": facts})),
            ("What each tool answered, in turn.", json!({"mocks": mocks})),
            ("From its scenario. The checks in checks/ apply as well.", json!({"checks": checks})),
        ];
        document(
            &format!("Promoted from the call {}.", Value::from(self.redactor.scrub(&call.id))),
            &sections,
        )
    }

    fn script(&mut self) -> Vec<Value> {
        let (mut script, mut spoke_ms, mut answered_ms) = (Vec::new(), 0.0, None);
        for event in &self.call.events {
            match event {
                Event::Caller(line) => {
                    let (text, at_ms) =
                        (line.text.as_deref().unwrap_or_default(), line.at_ms.unwrap_or(0.0));
                    if !text.trim().is_empty() {
                        script.push(self.redactor.template(text).into());
                    } else if line.by == Some(Source::Script) {
                        // Its length is not recorded, but it ran from the end of the agent's answer.
                        let tenths = ((at_ms - answered_ms.unwrap_or(spoke_ms)) / 100.0).round();
                        script.push(json!({"silence": format!("{}s", tenths.max(1.0) / 10.0)}));
                    }
                    (spoke_ms, answered_ms) = (at_ms, None);
                }
                Event::Agent(turn) => answered_ms = answered_ms.or(ended_ms(turn, spoke_ms)),
                Event::Tool(_) => {}
            }
        }
        script
    }

    /// One that names a pinned customer must follow the script to the new one.
    fn check(&mut self, check: &Value) -> Value {
        let mut check = templated(check, &mut str::to_owned);
        for key in ["args", "writes", "mentions"] {
            if let Some(part) = check.get_mut(key) {
                *part = templated(part, &mut |text| self.redactor.scrub(text));
            }
        }
        check
    }

    fn step(&mut self, event: &Event) -> Value {
        let mut words =
            |text: &Option<String>| self.redactor.template(text.as_deref().unwrap_or_default());
        match event {
            Event::Caller(line) => json!({"caller": words(&line.text)}),
            Event::Agent(turn) => json!({"agent": words(&turn.text)}),
            Event::Tool(tool) => {
                json!({"tool": tool.name, "args": self.redactor.json(&tool.args), "returns": self.redactor.json(&tool.result)})
            }
        }
    }

    fn mock(&mut self, calls: &[&ToolCall]) -> Value {
        let result = |call: &ToolCall| match call.ok {
            Some(false) if call.result["error"].is_null() => json!({"error": call.result}),
            _ => call.result.clone(),
        };
        let (tool, first) = (&calls[0].name, result(calls[0]));
        let mut results: Vec<_> =
            calls.iter().map(|call| self.redactor.json(&result(call))).collect();
        let is_unvarying = calls.iter().all(|call| result(call) == first);
        match first["error"].as_str().filter(|error| is_unvarying && !error.is_empty()) {
            Some(error) => json!({"tool": tool, "error": self.redactor.template(error)}),
            None if is_unvarying => json!({"tool": tool, "returns": results.swap_remove(0)}),
            None => json!({"tool": tool, "sequence": results}),
        }
    }
}

/// From the start of the call, for a turn that answers what was said at `asked_ms`.
fn ended_ms(turn: &AgentTurn, asked_ms: f64) -> Option<f64> {
    match &turn.sound {
        Some(sound) => Some(sound.to_ms),
        None => {
            turn.total_ms.map(|own| asked_ms + own + turn.tool_ms.unwrap_or(0.0)).or(turn.at_ms)
        }
    }
}
