//! Drafts a file for `mocks/` from a list of tools: OpenAI's, an MCP server's, or an OpenAPI document.

use std::collections::BTreeMap;

use heck::ToSnakeCase;
use serde_json::{Map, Value, json};

use super::declaration::sounds_like_a_read;
use super::gateway::routes::Routes;

/// Schemas may refer to themselves, or fan out without end.
const DEEPEST: usize = 6;
const MOST_VALUES: usize = 500;

pub struct Draft {
    pub text: String,
    pub tools: Vec<String>,
    pub likely_reads: Vec<String>,
    /// As a `tools_file` has them, unless they came as paths.
    pub definitions: Vec<Value>,
}

struct Tool<'a> {
    route: Option<String>,
    output: Option<&'a Value>,
    /// The list itself says that it only reads, which is a claim and no more.
    claims_to_read: bool,
    definition: Option<Value>,
}

/// Every tool is a write in it. Nothing, if `document` lists none.
pub fn draft(document: &Value) -> Option<Draft> {
    let tools = if document["paths"].is_object() { operations(document) } else { listed(document) };
    let mut draft = Draft {
        text: "# Every tool starts as a write, which Ringers answers itself and never passes on.\n"
            .into(),
        tools: Vec::new(),
        likely_reads: Vec::new(),
        definitions: Vec::new(),
    };
    for (name, Tool { route, output, claims_to_read, definition }) in tools {
        draft.definitions.extend(definition);
        let quoted = Value::from(&*name);
        draft.text += &format!("\n[tools.{quoted}]\naccess = \"write\"");
        if claims_to_read || sounds_like_a_read(&name) {
            draft.text += "  # Probably a read. If it changes nothing, make this \"read\", and give it a mock.";
            draft.likely_reads.push(name.clone());
        }
        draft.text +=
            &route.map_or("\n".into(), |route| format!("\nroute = {}\n", Value::from(route)));
        let example =
            output.and_then(|schema| example(schema, document, DEEPEST, &mut { MOST_VALUES }));
        if let Some(returns) = example.and_then(|json| toml::Value::try_from(json).ok()) {
            draft.text += &format!("\n[[mocks]]\ntool = {quoted}\nreturns = {returns}\n");
        }
        draft.tools.push(name);
    }
    Some(draft).filter(|draft| !draft.tools.is_empty())
}

fn listed(document: &Value) -> BTreeMap<String, Tool<'_>> {
    let list = [&document["result"]["tools"], &document["tools"], document]
        .into_iter()
        .find_map(Value::as_array);
    let tools = list.into_iter().flatten().filter_map(|tool| {
        let function = tool.get("function").unwrap_or(tool);
        let (output, claims_to_read) = (
            function.get("outputSchema").or(function.get("output_schema")),
            tool["annotations"]["readOnlyHint"] == true,
        );
        let name = function["name"].as_str()?;
        let schema = ["parameters", "inputSchema", "input_schema"].iter().find_map(|key| function.get(key));
        let description = function["description"].as_str().unwrap_or_default();
        let definition = Some(json!({"name": name, "description": description, "parameters": schema.unwrap_or(&json!({"type": "object"}))}));
        Some((name.into(), Tool { route: None, output, claims_to_read, definition }))
    });
    tools.collect()
}

fn operations(document: &Value) -> BTreeMap<String, Tool<'_>> {
    let (mut tools, mut routes) = (BTreeMap::new(), Routes::default());
    let server = document["servers"][0]["url"]
        .as_str()
        .or(document["basePath"].as_str())
        .unwrap_or_default();
    let base = server
        .split_once("://")
        .map_or(server, |(_, rest)| rest.find('/').map_or("", |at| &rest[at..]));
    let base =
        Some(base.trim_end_matches('/')).filter(|base| base.starts_with('/')).unwrap_or_default();
    for (path, item) in document["paths"].as_object().into_iter().flatten() {
        for (method, operation) in ["get", "post", "put", "patch", "delete"]
            .into_iter()
            .filter_map(|method| Some((method, item.get(method)?)))
        {
            let own = operation["operationId"].as_str().filter(|name| !tools.contains_key(*name));
            let success = operation["responses"]
                .as_object()
                .into_iter()
                .flatten()
                .find(|(status, _)| status.starts_with('2'));
            let success = success.map(|(_, response)| resolved(response, document));
            let output = success.and_then(|response| {
                response.pointer("/content/application~1json/schema").or(response.get("schema"))
            });
            // One that the gateway cannot match is left for it to answer as an unknown write.
            let route = Some(format!("{} {base}{path}", method.to_uppercase()))
                .filter(|route| routes.insert("", route).is_ok());
            let tool = Tool { route, output, claims_to_read: method == "get", definition: None };
            tools.insert(
                own.map_or_else(|| format!("{method} {path}").to_snake_case(), String::from),
                tool,
            );
        }
    }
    tools
}

fn resolved<'a>(schema: &'a Value, root: &'a Value) -> &'a Value {
    schema["$ref"].as_str().and_then(|path| root.pointer(path.strip_prefix('#')?)).unwrap_or(schema)
}

/// A plain value of the schema's shape. Text in it is never a template.
fn example(schema: &Value, root: &Value, depth: usize, values_left: &mut usize) -> Option<Value> {
    *values_left = values_left.checked_sub(1)?;
    let root = if schema.get("$defs").is_some() { schema } else { root };
    let (schema, depth) = (resolved(schema, root), depth.checked_sub(1)?);
    let given = [
        &schema["const"],
        &schema["example"],
        &schema["examples"][0],
        &schema["default"],
        &schema["enum"][0],
    ];
    if let Some(value) = given.into_iter().find(|value| {
        !value.is_null() && !["{{", "{%"].iter().any(|mark| value.to_string().contains(mark))
    }) {
        return Some(value.clone());
    }
    let mut inner = |schema: &Value| example(schema, root, depth, values_left);
    if let Some(choices) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        return choices.iter().find_map(inner);
    }
    Some(
        match (schema["type"].as_str().or(schema["type"][0].as_str()), schema["format"].as_str()) {
            (Some("string"), Some("date")) => "{{ today }}".into(),
            (Some("string"), Some("date-time")) => "{{ today }}T09:00:00Z".into(),
            (Some("string"), Some("email")) => "{{ caller.email }}".into(),
            (Some("string"), _) => "example".into(),
            (Some("integer" | "number"), _) => 1.into(),
            (Some("boolean"), _) => true.into(),
            (Some("array"), _) => json!(Vec::from_iter(inner(&schema["items"]))),
            (Some("null"), _) => return None,
            _ => {
                let parts = schema["allOf"].as_array().into_iter().flatten().filter_map(&mut inner);
                let mut fields: Map<_, _> =
                    parts.filter_map(|part| part.as_object().cloned()).flatten().collect();
                // A result with an `error` in it would read as a failure.
                let properties = schema["properties"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .filter(|(name, _)| *name != "error");
                fields.extend(
                    properties.filter_map(|(name, schema)| Some((name.clone(), inner(schema)?))),
                );
                Some(fields).filter(|fields| !fields.is_empty())?.into()
            }
        },
    )
}
