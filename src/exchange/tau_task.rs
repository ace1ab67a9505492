//! A tau2-bench task as a scenario.

use std::collections::BTreeMap;

use heck::ToTitleCase;
use regex::regex;
use serde_json::{Value, json};

use super::incoming::guess_access;
use super::items;
use super::tau::{TRANSFER, brief_of, scenario_of};
use super::toml_text::{comment, document, literal, templated};
use crate::record::Access;

/// tau2's tools that change nothing, though their names do not say so.
const HARMLESS: [&str; 2] = ["calculate", "think"];

pub struct Converter<'a> {
    /// Of the tools that the project knows.
    pub access: &'a BTreeMap<String, Access>,
    pub has_judge: bool,
    /// The settings of each tool that the tasks name, and the project does not.
    pub new_tools: BTreeMap<String, Value>,
}

impl Converter<'_> {
    fn declare(&mut self, tool: &str) -> Access {
        self.access.get(tool).copied().unwrap_or_else(|| {
            let access = guess_access(tool, &HARMLESS);
            self.new_tools.insert(
                tool.into(),
                if tool == TRANSFER {
                    json!({"action": "transfer"})
                } else {
                    json!({"access": access})
                },
            );
            access
        })
    }

    /// Commented out, since a made-up result would earn made-up verdicts.
    pub fn mock_stubs(&self) -> String {
        let reads = self.new_tools.iter().filter(|(_, settings)| settings["access"] == "read");
        let stubs = reads.map(|(tool, _)| {
            format!("\n{}", comment(&format!("[[mocks]]\ntool = {}\nreturns = {{ }}", json!(tool))))
        });
        let lookup = "A mock can look a record up in data/db.json, as in returns = \"{{ data.db.users[args.user_id] }}\".";
        format!("\n{}{}", comment(lookup), stubs.collect::<String>())
    }

    /// The scenario's id and its file.
    pub fn convert(&mut self, task: &Value) -> Result<(String, String), String> {
        let (id, criteria) = (scenario_of(&task["id"])?, &task["evaluation_criteria"]);
        let brief = brief_of(task).ok_or("it has no `user_scenario.instructions`")?;
        let counts = |basis: &str| {
            criteria["reward_basis"]
                .as_array()
                .map_or(["DB", "COMMUNICATE"].contains(&basis), |all| all.contains(&basis.into()))
        };
        let mut writes = Vec::new();
        for action in
            items(&criteria["actions"]).iter().filter(|action| action["requestor"] != "user")
        {
            let tool = action["name"].as_str().ok_or("it has an action with no `name`")?;
            if self.declare(tool) == Access::Write && tool != TRANSFER {
                let is_compared = |key: &str| {
                    action["compare_args"]
                        .as_array()
                        .filter(|_| counts("ACTION"))
                        .is_none_or(|keys| keys.contains(&key.into()))
                };
                let args = action["arguments"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .filter(|(key, _)| is_compared(key));
                writes.push(json!({"tool": tool, "args": templated(&args.map(|(key, value)| (&**key, value.clone())).collect(), &mut literal)}));
            }
        }
        // Handing over to a person changes nothing that tau2 compares.
        self.declare(TRANSFER);
        let mut checks = vec![
            json!({"name": "expected-writes", "kind": "writes", "writes": writes, "ignore": [TRANSFER], "draft": criteria["actions"].is_null() || !(counts("DB") || counts("ACTION"))}),
        ];
        let texts = |key: &str| (1..).zip(items(&criteria[key]).iter().filter_map(Value::as_str));
        checks.extend(texts("communicate_info").map(|(number, words)| {
            json!({"name": format!("tells-{number}"), "kind": "says", "mentions": literal(words), "draft": !counts("COMMUNICATE")})
        }));
        let assertions = texts("nl_assertions").filter(|_| self.has_judge).map(|(number, words)| {
            let is_draft = !counts("NL_ASSERTION");
            json!({"name": format!("assertion-{number}"), "kind": "judge", "requirement": literal(words), "draft": is_draft})
        });
        checks.extend(assertions);
        checks
            .iter_mut()
            .filter_map(Value::as_object_mut)
            .for_each(|check| check.retain(|_, value| *value != false));
        let heading = format!(
            "From the tau2 task {}. {}",
            task["id"],
            task["description"]["purpose"].as_str().unwrap_or_default()
        );
        let has_customer_actions =
            items(&criteria["actions"]).iter().any(|action| action["requestor"] == "user");
        let lost = [
            (
                !task["initial_state"].is_null(),
                "\nIts initial state is not carried over: the mocks must show it.",
            ),
            (
                !items(&criteria["env_assertions"]).is_empty(),
                "\nIts assertions on the environment are not checked.",
            ),
            (has_customer_actions, "\nIts customer's own actions are not played."),
        ];
        let heading = heading
            + &lost
                .into_iter()
                .filter_map(|(applies, note)| applies.then_some(note))
                .collect::<String>();
        let sections = [
            ("", json!({"tags": ["tau2"], "goal": literal(&brief)})),
            ("The customer, as the task's data has them.", json!({"identity": customer(&brief)})),
            (
                "tau2 compares whole databases, so these scores are not its scores.",
                json!({"checks": checks}),
            ),
        ];
        let unasked: String = texts("nl_assertions")
            .filter(|_| !self.has_judge)
            .map(|(_, words)| format!("\n- {words}"))
            .collect();
        let unasked = (!unasked.is_empty()).then(|| {
            format!(
                "\n{}",
                comment(&format!("With a [judge], these could be checks too:{unasked}"))
            )
        });
        Ok((id, document(&heading, &sections) + &unasked.unwrap_or_default()))
    }
}

fn customer(brief: &str) -> Value {
    let fields = [
        ("name", regex!(r"(?:[Yy]ou are|[Yy]ou're|name is):? (\p{Lu}\p{Ll}+ \p{Lu}\p{Ll}+)")),
        ("account", regex!(r"\b([a-z]+_[a-z]+_\d{3,})\b")),
        ("email", regex!(r"([\w.+-]+@[\w-]+(?:\.[\w-]+)+)")),
        ("phone", regex!(r"\b(\d{3}-\d{3}-\d{4})\b")),
        ("zip", regex!(r"(?i)zip ?(?:code)?(?: is|:)? (\d{5})\b")),
    ];
    let mut found: BTreeMap<_, _> = fields
        .iter()
        .filter_map(|(field, pattern)| Some((*field, pattern.captures(brief)?[1].to_owned())))
        .collect();
    // A user id spells its owner's name.
    if let Some((name, _)) = found.get("account").and_then(|id| id.rsplit_once('_')) {
        let name = name.to_title_case();
        found.entry("name").or_insert(name);
    }
    json!(found)
}
