//! `init --tools`.

use serde_json::json;

use crate::support::{Project, Reply, Server};

const OPENAPI: &str = "\u{feff}openapi: 3.0.0\r
servers: [{ url: 'https://example.com/v1/' }]\r
paths:\r
  /customers/{id}:\r
    get:\r
      operationId: getCustomer\r
      responses: { 200: { content: { application/json: { schema: { $ref: '#/components/schemas/Customer' } } } } }\r
    delete: {}\r
components: { schemas: { Customer: { properties: { age: { type: integer } } } } }";

#[test]
fn every_drafted_tool_is_a_write_and_nothing_is_overwritten() {
    let project = Project::empty().with("api.yaml", OPENAPI);
    project.ringers("init --tools api.yaml").exits(0).says("confirm each there: getCustomer.");
    let tools = project.ringers("check --json").exits(0).json()["tools"].take();
    assert_eq!(
        json!([tools["reads"], tools["writes"]]),
        json!([[], ["delete_customers_id", "getCustomer"]])
    );
    let draft = project.read("mocks/drafted.toml");
    assert!(
        draft.contains("route = \"GET /v1/customers/{id}\"") && draft.contains("{ age = 1 }"),
        "{draft}"
    );
    project.ringers("init --tools api.yaml").exits(2).says("already exists");
    project.ringers("init other --tools ringers.toml").exits(2).says("cannot draft tools");
}

#[test]
fn a_url_may_be_a_list_or_an_mcp_server() {
    let server = Server::new(|request| {
        let result = match (
            &*request.target,
            request.body["method"].as_str(),
            request.body["params"]["cursor"].is_null(),
        ) {
            ("/tools.json", ..) => {
                return Reply::json(
                    200,
                    json!([{"type": "function", "function": {"name": "book"}}]),
                );
            }
            (_, Some("initialize"), _) if !request.headers.contains_key("mcp-session-id") => {
                json!({"protocolVersion": "2025-06-18"})
            }
            (_, Some("tools/list"), true) => json!({"tools": [{"name": "one"}], "nextCursor": "c"}),
            (_, Some("tools/list"), false) => {
                json!({"tools": [{"name": request.headers.get("mcp-session-id").filter(|_| request.headers["mcp-protocol-version"] == "2025-06-18")}]})
            }
            _ => return Reply::http(406, "mcp-session-id: dead\r\n", ""),
        };
        let headers = "content-type: text/event-stream\r\nmcp-session-id: two\r\n";
        Reply::http(200, headers, format!("data: {}\n\n", json!({"id": 1, "result": result})))
    });
    for (path, tools) in [("tools.json", json!(["book"])), ("mcp", json!(["one", "two"]))] {
        let project = Project::empty();
        assert_eq!(
            project
                .ringers(&format!("init --json --tools http://{}/{path}", server.address))
                .exits(0)
                .json()["tools"],
            tools
        );
    }
}

#[test]
fn a_server_gets_its_key_and_its_schemas_are_kept() {
    let server = Server::new(|request| match request.headers.get("x-key").map(String::as_str) {
        None => Reply::http(401, "", ""),
        Some("old") => {
            Reply::json(200, json!({"id": 1, "error": {"message": "the key has expired"}}))
        }
        _ => Reply::json(
            200,
            json!({"tools": [{"name": "book", "inputSchema": {"required": ["day"]}}]}),
        ),
    });
    let (project, init) = (Project::empty(), format!("init --tools {}", server.url()));
    project.ringers(&init).exits(2).says("401 Unauthorized; --header");
    project.ringers(&format!("{init} --header 'X-Key: old'")).exits(2).says("the key has expired");
    project.ringers(&format!("{init} --header 'X-Key: new'")).exits(0);
    project.ringers("check").exits(0);
    assert!(project.read("ringers.toml").contains("drafted-tools.json"));
    assert_eq!(
        project.json("agent/drafted-tools.json")[0]["parameters"],
        json!({"required": ["day"]})
    );
}
