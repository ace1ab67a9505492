//! The envelopes in which Vapi and Retell send tool calls.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::directory::Clues;
use super::server::Door;
use crate::json::{plain, unwrapped};

impl Clues {
    /// Adds the ids at `pointers`, and ours if it is in the metadata or variables beside them.
    fn gather(mut self, envelope: &Value, pointers: [&str; 2]) -> Self {
        let text = |pointer: &str| envelope.pointer(pointer)?.as_str().map(String::from);
        for pointer in pointers {
            let (call, _) = pointer.rsplit_once('/').unwrap_or_default();
            let beside =
                ["metadata", "retell_llm_dynamic_variables", "assistantOverrides/variableValues"];
            self.ours.extend(
                beside.iter().filter_map(|place| text(&format!("{call}/{place}/ringers_call"))),
            );
            self.theirs.extend(text(pointer));
        }
        self
    }
}

/// Vapi's sources disagree on where the name and arguments are, so each place is tried.
pub async fn vapi(door: &Door, body: &Value, clues: Clues) -> Value {
    let message = &body["message"];
    let clues = clues.gather(message, ["/call/id", "/chat/id"]);
    let calls = message["toolCallList"].as_array().filter(|_| message["type"] == "tool-calls");
    let results = calls.into_iter().flatten().map(async |call| {
        let find = |keys: &[&str]| [&call["function"], call].into_iter().find_map(|within| keys.iter().find_map(|key| within.get(key)));
        let (name, args) = (find(&["name"]).map_or_default(plain), find(&["arguments", "parameters"]).map_or(json!({}), unwrapped));
        let outcome = door.directory.ask(name.to_string(), args, &clues).await;
        // It takes only strings of one line.
        json!({"toolCallId": call["id"], "name": name, if outcome.ok { "result" } else { "error" }: plain(&outcome.result).replace('\n', " ")})
    });
    json!({"results": join_all(results).await})
}

/// With a tool named in the path, the body may be only its arguments.
pub async fn retell(door: &Door, in_path: String, mut body: Value, clues: Clues) -> Value {
    let clues = clues.gather(&body, ["/call/call_id", "/chat/chat_id"]);
    let is_enveloped = body["name"].is_string() && body["args"].is_object();
    let name = if in_path.is_empty() {
        body["name"].as_str().unwrap_or("POST /retell").into()
    } else {
        in_path
    };
    door.directory
        .ask(name, if is_enveloped { body["args"].take() } else { body }, &clues)
        .await
        .result
}
