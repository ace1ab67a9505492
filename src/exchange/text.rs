//! A call as plain text, for a person or a model to read.

use super::Outgoing;
use super::outgoing::{Message, messages};
use crate::json::json_text;
use crate::record::Call;
use crate::text::printable;

pub fn write(out: &Outgoing) -> String {
    let call = out.call;
    let facts = [
        ("Call", Some(&*call.id)),
        ("Scenario", Some(&call.scenario)),
        ("Synthetic", Some(if call.synthetic { "yes" } else { "no" })),
        ("Verdict", Some(out.grade.verdict.into())),
        ("Persona", call.persona.as_deref()),
        ("Goal", call.goal.as_deref()),
        ("Prompt", out.prompt.as_deref()),
    ];
    let head: String =
        facts.into_iter().filter_map(|(label, text)| Some(entry(label, text?))).collect();
    printable(&format!(
        "{head}\n{}Ended: {}\n",
        dialogue(call),
        <&str>::from(call.end).replace('_', " ")
    ))
}

pub fn dialogue(call: &Call) -> String {
    let entries = messages(call).map(|(event, message)| match message {
        Message::Caller(text) => entry("Caller", text),
        Message::Agent(text) => match event.as_agent().and_then(|turn| turn.first_ms) {
            Some(ms) => entry(&format!("Agent ({ms:.0} ms)"), text),
            None => entry("Agent", text),
        },
        Message::EndOfTurn => String::new(),
        Message::Tool { said, tool, .. } => {
            let before = if said.is_empty() { String::new() } else { entry("Agent", said) };
            before
                + &entry(
                    "Tool",
                    &format!(
                        "{} {} -> {}",
                        tool.name,
                        json_text(&tool.args),
                        json_text(&tool.result)
                    ),
                )
        }
    });
    entries.collect()
}

/// Later lines are indented, so that none can pose as another speaker.
fn entry(label: &str, text: &str) -> String {
    format!(
        "{label}: {}\n",
        text.replace("\r\n", "\n").replace(['\n', '\r', '\u{2028}', '\u{2029}'], "\n    ")
    )
}
