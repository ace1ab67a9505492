//! One call as a scenario that places it again, with the person in it replaced by templates.

use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::{Value, json};

use crate::record::{Call, Event, Tier, ToolCall};
use crate::spoken::{Spoken, cards, dates, key, phone_key};

/// Wholes come before their parts.
const FIELDS: [&str; 9] =
    ["email", "street", "name", "phone", "account", "zip", "city", "first_name", "last_name"];
const CARD: &str = "[card number]";

pub struct Promotion<'a> {
    call: &'a Call,
    /// The fields that became templates, and `card number` if one was dropped.
    pub replaced: BTreeSet<&'static str>,
}

impl<'a> Promotion<'a> {
    pub fn new(call: &'a Call) -> Self {
        Self { call, replaced: BTreeSet::new() }
    }

    /// `checks` are as a project's files have them. Mocks are made only for the tools that it `knows`.
    pub fn write(&mut self, checks: &[&Value], knows: impl Fn(&str) -> bool) -> String {
        let call = self.call;
        let history: Vec<_> = call.history.iter().map(|event| self.step(event)).collect();
        let script: Vec<_> = call
            .lines()
            .filter_map(|line| line.text.as_deref())
            .filter(|text| !text.trim().is_empty())
            .map(|text| self.text(text))
            .collect();
        let calls: Vec<_> = call
            .events
            .iter()
            .filter_map(Event::as_tool)
            .filter(|tool| knows(&tool.name) && tool.tier != Tier::Malformed)
            .collect();
        let tools: BTreeSet<_> = calls.iter().map(|tool| &tool.name).collect();
        let mocks: Vec<_> = tools
            .into_iter()
            .map(|name| {
                self.mock(calls.iter().copied().filter(|tool| tool.name == *name).collect())
            })
            .collect();
        let facts = self.json(&Value::from((*call.facts).clone()));
        let sections = [
            (
                "`ringers run --tag regression` runs every promoted call.",
                json!({"tags": ["regression"], "today": call.today}),
            ),
            ("What had been said before the call began.", json!({"history": history})),
            (
                "The caller's lines, spoken as written whatever the agent says.",
                json!({"script": script}),
            ),
            ("For the checks to use.", json!({"facts": facts})),
            ("What each tool answered, in turn.", json!({"mocks": mocks})),
            ("From its scenario. The checks in checks/ apply as well.", json!({"checks": checks})),
        ];
        let written = sections.iter().filter_map(|(comment, keys)| {
            let is_empty = |value: &Value| *value == json!([]) || *value == json!({});
            let lines = keys.as_object()?.iter().filter(|(_, value)| !is_empty(value));
            let lines: String =
                lines.map(|(key, value)| format!("{key} = {}\n", laid_out(value))).collect();
            (!lines.is_empty()).then(|| format!("\n# {comment}\n{lines}"))
        });
        format!(
            "# Promoted from the call {}.\n{}",
            Value::from(&*call.id),
            written.collect::<String>()
        )
    }

    fn step(&mut self, event: &Event) -> Value {
        match event {
            Event::Caller(line) => {
                json!({"caller": self.text(line.text.as_deref().unwrap_or_default())})
            }
            Event::Agent(turn) => {
                json!({"agent": self.text(turn.text.as_deref().unwrap_or_default())})
            }
            Event::Tool(tool) => {
                json!({"tool": tool.name, "args": self.json(&tool.args), "returns": self.json(&tool.result)})
            }
        }
    }

    fn mock(&mut self, calls: Vec<&ToolCall>) -> Value {
        let (tool, first) = (&calls[0].name, &calls[0].result);
        let mut results: Vec<_> = calls.iter().map(|call| self.json(&call.result)).collect();
        let is_unvarying = calls.iter().all(|call| call.result == *first);
        match first["error"].as_str().filter(|_| is_unvarying) {
            Some(error) => json!({"tool": tool, "error": self.text(error)}),
            None if is_unvarying => json!({"tool": tool, "returns": results.swap_remove(0)}),
            None => json!({"tool": tool, "sequence": results}),
        }
    }

    fn json(&mut self, json: &Value) -> Value {
        match json {
            Value::String(text) => self.text(text).into(),
            Value::Number(number) => Some(self.text(&number.to_string()))
                .filter(|text| *text != number.to_string())
                .map_or_else(|| json.clone(), Into::into),
            Value::Array(items) => items.iter().map(|item| self.json(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, field)| (key.as_str(), self.json(field))).collect()
            }
            // TOML has no null.
            Value::Null => "{{ none }}".into(),
            Value::Bool(_) => json.clone(),
        }
    }

    /// As a template that gives `text` back, with another person's details.
    fn text(&mut self, text: &str) -> String {
        let (who, spoken) = (&self.call.caller, Spoken::new(text));
        let born = who.birth_date.parse().ok();
        let birthdays = dates::placed(text)
            .filter(|(_, said)| born.is_some_and(|born| said.fits(born, born)))
            .map(|(span, _)| (span, "birth_date"));
        let mut candidates: Vec<_> =
            cards::find(text, &spoken).map(|span| (span, "card number")).chain(birthdays).collect();
        for field in FIELDS {
            let value = who.field(field).unwrap_or_default();
            let wanted = if field == "phone" { phone_key(value) } else { key(value) };
            // "will" and "park" are words before they are names.
            let is_word = |span: &Range<usize>| {
                field.ends_with("_name")
                    && text[span.clone()].starts_with(char::is_lowercase)
                    && wanted.len() < 5
            };
            candidates.extend(
                spoken.find(&wanted).filter(|span| !is_word(span)).map(|span| (span, field)),
            );
        }
        let mut found = Vec::<(Range<usize>, &str)>::new();
        for (mut span, field) in candidates {
            span.start -=
                usize::from(text[..span.start].ends_with('(') && text[span.clone()].contains(')'));
            if found.iter().all(|(other, _)| other.end <= span.start || span.end <= other.start) {
                found.push((span, field));
            }
        }
        found.sort_by_key(|(span, _)| span.start);
        let (mut template, mut done) = (String::new(), 0);
        for (span, field) in found {
            self.replaced.insert(field);
            template += &literal(&text[done..span.start]);
            template += &if field == "card number" {
                CARD.into()
            } else {
                format!("{{{{ caller.{field} }}}}")
            };
            done = span.end;
        }
        template + &literal(&text[done..])
    }
}

/// Keeps braces from being read as a template.
fn literal(text: &str) -> String {
    text.replace('{', "{{ '{' }}")
}

/// A list gets a line for each item.
fn laid_out(json: &Value) -> String {
    // Only a number too large for TOML fails, and is kept as text.
    let inline = |json: &Value| {
        toml::Value::try_from(json)
            .map_or_else(|_| Value::from(json.to_string()).to_string(), |toml| toml.to_string())
    };
    match json.as_array().filter(|items| items.len() > 1 || items.iter().any(Value::is_object)) {
        Some(items) => format!(
            "[\n{}]",
            items.iter().map(|item| format!("  {},\n", inline(item))).collect::<String>()
        ),
        None => inline(json),
    }
}
