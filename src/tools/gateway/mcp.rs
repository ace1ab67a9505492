//! MCP over streamable HTTP, in both its generations, with no sessions and no streams.

use axum::Json;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::request::Parts;
use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::directory::Clues;
use super::server::{Door, header};
use crate::json::{leaves, plain};

/// Newest first. The first has no handshake, and the rest have.
pub const VERSIONS: [&str; 4] = ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26"];
const INVALID_REQUEST: i32 = -32600;
const NO_SUCH_METHOD: i32 = -32601;
const HEADER_MISMATCH: i32 = -32020;
const NO_SUCH_VERSION: i32 = -32022;

pub async fn answer(door: &Door, head: &Parts, request: Value, mut clues: Clues) -> Response {
    let (id, params) = (&request["id"], &request["params"]);
    let error = |status, code, message: &str| {
        let error = json!({"code": code, "message": message, "data": {"supported": VERSIONS}});
        (status, Json(json!({"jsonrpc": "2.0", "id": id, "error": error}))).into_response()
    };
    let version = params["_meta"]["io.modelcontextprotocol/protocolVersion"]
        .as_str()
        .or(header(head, "mcp-protocol-version"));
    let (is_current, method) = (version == Some(VERSIONS[0]), request["method"].as_str());
    let differs =
        |name, value: &Value| header(head, name).is_some_and(|given| *value != *decoded(given));
    let server = json!({"name": "ringers", "version": env!("CARGO_PKG_VERSION")});
    let mut result = match method {
        _ if head.method != Method::POST => return StatusCode::METHOD_NOT_ALLOWED.into_response(),
        None => {
            return error(StatusCode::BAD_REQUEST, INVALID_REQUEST, "send one JSON-RPC request");
        }
        _ if id.is_null() => return StatusCode::ACCEPTED.into_response(),
        Some("initialize") => {
            let agreed = VERSIONS[1..]
                .iter()
                .find(|version| params["protocolVersion"] == **version)
                .unwrap_or(&VERSIONS[1]);
            json!({"protocolVersion": agreed, "capabilities": {"tools": {}}, "serverInfo": server})
        }
        _ if version.is_some_and(|version| !VERSIONS.contains(&version)) => {
            return error(StatusCode::BAD_REQUEST, NO_SUCH_VERSION, "unsupported protocol version");
        }
        _ if differs("mcp-method", &request["method"]) || differs("mcp-name", &params["name"]) => {
            return error(
                StatusCode::BAD_REQUEST,
                HEADER_MISMATCH,
                "a header differs from the body",
            );
        }
        Some("server/discover") => {
            json!({"supportedVersions": VERSIONS, "capabilities": {"tools": {}}, "serverInfo": server})
        }
        Some("ping") => json!({}),
        Some("tools/list") => json!({"tools": door.toolbox.catalog().listing()}),
        Some("tools/call") => {
            for (key, value) in leaves(&params["_meta"]).filter(|(_, value)| value.is_string()) {
                (if key.to_lowercase().contains("ringers") {
                    &mut clues.ours
                } else {
                    &mut clues.theirs
                })
                .push(plain(value).into());
            }
            let args = params
                .get("arguments")
                .filter(|args| !args.is_null())
                .cloned()
                .unwrap_or(json!({}));
            let outcome = door.directory.ask(plain(&params["name"]).into(), args, &clues).await;
            let mut result = json!({"content": [{"type": "text", "text": plain(&outcome.result)}], "isError": !outcome.ok});
            if outcome.ok && outcome.result.is_object() {
                result["structuredContent"] = outcome.result;
            }
            result
        }
        Some(_) => {
            return error(
                if is_current { StatusCode::NOT_FOUND } else { StatusCode::OK },
                NO_SUCH_METHOD,
                "method not found",
            );
        }
    };
    if is_current {
        result["resultType"] = "complete".into();
        if method != Some("tools/call") {
            (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
        }
    }
    Json(json!({"jsonrpc": "2.0", "id": id, "result": result})).into_response()
}

/// A header's value that is not ASCII comes wrapped.
fn decoded(value: &str) -> String {
    value
        .strip_circumfix("=?base64?", "?=")
        .and_then(|text| String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok())
        .unwrap_or_else(|| value.into())
}
