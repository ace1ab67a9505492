//! Anthropic's Messages.

use http::{HeaderMap, HeaderValue};
use serde_json::{Value, json};

use super::{Dialect, fields, header_value, item, parse, text_of};
use crate::model::assembly::{Assembly, ToolFragment};
use crate::model::{Completion, ModelError, Tuning};

/// The format demands a limit on a reply's length.
const USUAL_MAX_TOKENS: u32 = 4096;

pub struct Messages;

impl Dialect for Messages {
    fn path(&self) -> &'static str {
        "/messages"
    }

    fn add_headers(&self, headers: &mut HeaderMap, key: Option<&str>) {
        headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        key.into_iter().for_each(|key| _ = headers.insert("x-api-key", header_value(key)));
    }

    fn tunings(&self, _: bool, limit: Option<(&'static str, u32)>) -> Vec<Tuning> {
        let tokens = limit.map_or(USUAL_MAX_TOKENS, |(_, tokens)| tokens);
        vec![Tuning::new("max_tokens", tokens.into()).required()]
    }

    fn tool(&self, function: &Value) -> Value {
        let schema = function.get("parameters").cloned().unwrap_or(json!({"type": "object"}));
        json!({
            "name": function["name"],
            "description": text_of(function, "description"),
            "input_schema": schema,
        })
    }

    fn schema(&self, schema: &Value) -> (&'static str, Value) {
        ("output_config", json!({"format": {"type": "json_schema", "schema": schema}}))
    }

    fn open(&self, out: &mut Vec<u8>, system: Option<&str>) {
        out.extend(fields(system.map(Value::from).iter().map(|system| ("system", system))));
        out.extend_from_slice(br#""messages":["#);
    }

    fn ask_about(&self, out: &mut Vec<u8>, subject: &str, question: &str) {
        // Nothing is cached here unless it is marked.
        let subject =
            json!({"type": "text", "text": subject, "cache_control": {"type": "ephemeral"}});
        item(
            out,
            &json!({"role": "user", "content": [subject, {"type": "text", "text": question}]}),
        );
    }

    fn completion(&self, out: &mut Vec<u8>, completion: &Completion) {
        let Completion { text, tool_requests, items, .. } = completion;
        // Blocks that we did not make, thinking among them, go back untouched.
        let mut blocks = items.clone();
        if blocks.is_empty() {
            blocks.push(json!({"type": "text", "text": text}));
            blocks.extend(tool_requests.iter().map(|request| {
                json!({"type": "tool_use", "id": request.id, "name": request.name, "input": request.args})
            }));
        }
        // An empty block or message is refused.
        blocks.retain(|block| block["type"] != "text" || !text_of(block, "text").trim().is_empty());
        if !blocks.is_empty() {
            item(out, &json!({"role": "assistant", "content": blocks}));
        }
    }

    fn tool_results(&self, out: &mut Vec<u8>, results: &[(String, String)]) {
        let blocks = results.iter().map(
            |(id, result)| json!({"type": "tool_result", "tool_use_id": id, "content": result}),
        );
        item(out, &json!({"role": "user", "content": blocks.collect::<Value>()}));
    }

    fn absorb_whole(&self, assembly: &mut Assembly, json: &str) -> Result<(), ModelError> {
        let mut message: Value = parse(json)?;
        let blocks = match message.get_mut("content").map(Value::take) {
            Some(Value::Array(blocks)) => blocks,
            _ if message["error"].is_null() => return Err(ModelError::unexpected(json)),
            _ => return Err(ModelError::in_band(&message["error"])),
        };
        for block in blocks {
            open_block(assembly, block);
            close_block(assembly)?;
        }
        count(assembly, &message["usage"]);
        stop(assembly, &message);
        Ok(())
    }

    fn absorb_event(&self, assembly: &mut Assembly, json: &str) -> Result<(), ModelError> {
        let mut event: Value = parse(json)?;
        match text_of(&event, "type") {
            "message_start" => {
                assembly.has_begun = true;
                count(assembly, &event["message"]["usage"]);
            }
            "content_block_start" => open_block(assembly, event["content_block"].take()),
            "content_block_delta" => extend_block(assembly, &event["delta"]),
            "content_block_stop" => close_block(assembly)?,
            "message_delta" => {
                count(assembly, &event["usage"]);
                stop(assembly, &event["delta"]);
            }
            "message_stop" => assembly.is_over = true,
            "error" => return Err(ModelError::in_band(&event["error"])),
            _ => assembly.note_stray(json),
        }
        Ok(())
    }
}

fn open_block(assembly: &mut Assembly, block: Value) {
    if block["type"] == "text" {
        assembly.add_text(text_of(&block, "text"));
    }
    assembly.is_item_open = block.is_object();
    assembly.completion.items.extend(block.is_object().then_some(block));
}

fn extend_block(assembly: &mut Assembly, delta: &Value) {
    let key = match text_of(delta, "type") {
        "text_delta" => "text",
        "thinking_delta" => "thinking",
        "signature_delta" => "signature",
        "input_json_delta" => "partial_json",
        _ => return,
    };
    let more = text_of(delta, key);
    if key == "text" {
        assembly.add_text(more);
    }
    match assembly.completion.items.last_mut().map(|block| &mut block[key]) {
        Some(Value::String(so_far)) => *so_far += more,
        Some(unset) => *unset = more.into(),
        None => {}
    }
}

fn close_block(assembly: &mut Assembly) -> Result<(), ModelError> {
    assembly.is_item_open = false;
    let Some(block) = assembly.completion.items.last_mut() else { return Ok(()) };
    let streamed = block.as_object_mut().and_then(|block| block.shift_remove("partial_json"));
    let streamed = streamed.filter(|text| text != "");
    if let Some(Ok(input @ Value::Object(_))) =
        streamed.as_ref().and_then(Value::as_str).map(serde_json::from_str)
    {
        block["input"] = input;
    }
    if block["type"] != "tool_use" {
        return Ok(());
    }
    let arguments = streamed.unwrap_or_else(|| block["input"].clone());
    let call = ToolFragment::whole(text_of(block, "id"), text_of(block, "name"), arguments);
    assembly.add_tool(call)
}

/// Counts are cumulative, and a later event may leave out the input's.
fn count(assembly: &mut Assembly, usage: &Value) {
    let input = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    let input = input.iter().filter_map(|key| usage[key].as_u64()).fold(0, u64::saturating_add);
    if let Some(output) = usage["output_tokens"].as_u64() {
        assembly.count(input.max(assembly.counted.unwrap_or_default().input), output);
    }
}

fn stop(assembly: &mut Assembly, message: &Value) {
    let reason = text_of(message, "stop_reason");
    assembly.finished |= !reason.is_empty();
    assembly.completion.cut_off |=
        matches!(reason, "max_tokens" | "refusal" | "model_context_window_exceeded");
}
