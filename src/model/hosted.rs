//! Tools of other servers that the model's provider ran itself, over MCP.

use serde_json::Value;

use crate::json::mcp_result;
use crate::record::is_blank;

pub struct ToolRun {
    pub name: String,
    pub args: Value,
    pub result: Value,
    /// This brings the result of a tool that was told of when it began.
    pub is_sequel: bool,
}

impl ToolRun {
    /// What the last of a reply's `items` tells of a tool, if anything.
    pub fn told_by(items: &[Value]) -> Option<Self> {
        let (item, earlier) = items.split_last()?;
        let (call, args, result) = match item["type"].as_str()? {
            "mcp_call" => {
                let has_failed = !is_blank(&item["error"]) || item["status"] == "failed";
                let content = &item[if has_failed { "error" } else { "output" }];
                (item, "arguments", mcp_result(content, has_failed))
            }
            "mcp_tool_use" => (item, "input", Value::Null),
            "mcp_tool_result" => {
                let call = earlier.iter().rfind(|call| call["id"] == item["tool_use_id"])?;
                (call, "input", mcp_result(&item["content"], item["is_error"] == true))
            }
            _ => return None,
        };
        let name = call["name"].as_str().unwrap_or("(unnamed)").into();
        Some(Self { name, args: call[args].clone(), result, is_sequel: !std::ptr::eq(call, item) })
    }
}
