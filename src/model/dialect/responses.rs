//! OpenAI's Responses, in the stateless form: each request carries the whole history.

use serde_json::{Value, json};

use super::{Dialect, fields, item, parse, say, text_of};
use crate::model::assembly::{Assembly, ToolFragment};
use crate::model::{Completion, ModelError, Tuning};

pub struct Responses;

impl Dialect for Responses {
    fn path(&self) -> &'static str {
        "/responses"
    }

    fn tunings(&self, _: bool, limit: Option<(&'static str, u32)>) -> Vec<Tuning> {
        Vec::from_iter(limit.map(|(_, tokens)| Tuning::new("max_output_tokens", tokens.into())))
    }

    fn tool(&self, function: &Value) -> Value {
        // Unlike Chat Completions, this format is strict unless told otherwise.
        let mut tool = json!({"type": "function", "strict": false});
        function
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, value)| tool[key] = value.clone());
        tool
    }

    fn schema(&self, schema: &Value) -> (&'static str, Value) {
        let format =
            json!({"type": "json_schema", "name": "answer", "schema": schema, "strict": true});
        ("text", json!({"format": format}))
    }

    fn open(&self, out: &mut Vec<u8>, system: Option<&str>) {
        out.extend(fields(system.map(Value::from).iter().map(|system| ("instructions", system))));
        out.extend_from_slice(br#""input":["#);
    }

    fn completion(&self, out: &mut Vec<u8>, completion: &Completion) {
        let Completion { text, tool_requests, items, .. } = completion;
        // Items that we did not make, reasoning among them, go back whole.
        if !items.is_empty() {
            return items.iter().for_each(|made| item(out, made));
        }
        if !text.is_empty() {
            say(out, "assistant", text);
        }
        for call in tool_requests {
            let (id, name, arguments) = (&call.id, &call.name, &call.arguments);
            item(
                out,
                &json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments}),
            );
        }
    }

    fn tool_results(&self, out: &mut Vec<u8>, results: &[(String, String)]) {
        for (id, result) in results {
            item(out, &json!({"type": "function_call_output", "call_id": id, "output": result}));
        }
    }

    fn absorb_whole(&self, assembly: &mut Assembly, json: &str) -> Result<(), ModelError> {
        let response: Value = parse(json)?;
        if !response["output"].is_array() && response["error"].is_null() {
            return Err(ModelError::unexpected(json));
        }
        conclude(assembly, response)
    }

    fn absorb_event(&self, assembly: &mut Assembly, json: &str) -> Result<(), ModelError> {
        let mut event: Value = parse(json)?;
        match text_of(&event, "type") {
            "response.output_text.delta" | "response.refusal.delta" => {
                assembly.add_text(text_of(&event, "delta"))
            }
            "response.output_item.done" => assembly.completion.items.push(event["item"].take()),
            "response.completed" | "response.incomplete" | "response.failed" => {
                conclude(assembly, event["response"].take())?
            }
            "error" => return Err(ModelError::in_band(event.get("error").unwrap_or(&event))),
            other if other.starts_with("response.") => assembly.has_begun = true,
            _ => assembly.note_stray(json),
        }
        Ok(())
    }
}

fn conclude(assembly: &mut Assembly, mut response: Value) -> Result<(), ModelError> {
    if !response["error"].is_null() || response["status"] == "failed" {
        return Err(ModelError::in_band(&response["error"]));
    }
    let items = match response.get_mut("output").map(Value::take) {
        Some(Value::Array(items)) if !items.is_empty() => items,
        _ => std::mem::take(&mut assembly.completion.items),
    };
    let was_streamed = assembly.has_text;
    for made in &items {
        match text_of(made, "type") {
            "message" if !was_streamed => {
                for part in made["content"].as_array().into_iter().flatten() {
                    ["text", "refusal"]
                        .iter()
                        .for_each(|key| assembly.add_text(text_of(part, key)));
                }
            }
            "function_call" => {
                let (id, name) = (text_of(made, "call_id"), text_of(made, "name"));
                assembly.add_tool(ToolFragment::whole(id, name, made["arguments"].clone()))?
            }
            _ => {}
        }
    }
    let usage = &response["usage"];
    if let Some(input) = usage["input_tokens"].as_u64() {
        assembly.count(input, usage["output_tokens"].as_u64().unwrap_or(0));
    }
    assembly.completion.items = items;
    assembly.completion.cut_off = response["status"] == "incomplete";
    (assembly.has_begun, assembly.is_over) = (true, true);
    Ok(())
}
