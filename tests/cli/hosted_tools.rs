//! How tools that the agent ran itself ended, in each protocol that tells.

use serde_json::{Value, json};

use crate::exchanges::{event, stream};
use crate::puppet::column;
use crate::support::{Project, Reply, Server, Socket};

const CLAIM: &str = "I have cancelled your order.";

/// `agent` gives the settings of one whose tool fails with "locked", or gives "done".
fn assert_only_a_success_backs_the_claim(agent: impl Fn(bool) -> String) {
    for (fails, result) in [(true, json!({"error": "locked"})), (false, json!("done"))] {
        let project = Project::empty()
            .with("ringers.toml", format!("[agent]\ntools = 'sandboxed'\n{}", agent(fails)))
            .scenario("a", "script = ['one']\nchecks = [{ name = 'c', kind = 'claims_backed' }]");
        let run = project.run("").exits(fails.into());
        assert_eq!(column(&run.calls()[0], "tool", "result"), json!([result]));
    }
}

fn mcp_call(fails: bool) -> Value {
    let (output, error) = if fails { (None, Some("locked")) } else { (Some("done"), None) };
    json!({"type": "mcp_call", "id": "m", "name": "cancel", "arguments": "{}", "output": output, "error": error})
}

#[test]
fn responses() {
    assert_only_a_success_backs_the_claim(|fails| {
        let words = json!({"type": "message", "content": [{"type": "output_text", "text": CLAIM}]});
        let agent =
            Server::new(move |_| Reply::json(200, json!({"output": [mcp_call(fails), words]})));
        format!("protocol = 'responses'\nurl = '{}'", agent.url())
    });
}

#[test]
fn anthropic() {
    assert_only_a_success_backs_the_claim(|fails| {
        let content = json!([{"type": "text", "text": if fails { "locked" } else { "done" }}]);
        let blocks = [
            json!({"type": "mcp_tool_use", "id": "m", "name": "cancel", "input": {"id": 7}}),
            json!({"type": "mcp_tool_result", "tool_use_id": "m", "is_error": fails, "content": content}),
            json!({"type": "text", "text": CLAIM}),
        ];
        let blocks = blocks.map(|block| {
            event(json!({"type": "content_block_start", "content_block": block}))
                + &event(json!({"type": "content_block_stop"}))
        });
        let [start, stop] =
            ["message_start", "message_stop"].map(|kind| event(json!({"type": kind})));
        let agent = Server::new(move |_| stream(format!("{start}{}{stop}", blocks.concat())));
        format!("protocol = 'anthropic'\nurl = '{}'", agent.url())
    });
}

#[test]
fn realtime() {
    assert_only_a_success_backs_the_claim(|fails| {
        let agent = Socket::serve(move |socket| {
            socket.until("type", "response.create")?;
            socket.send(json!({"type": "response.output_item.done", "item": mcp_call(fails)}))?;
            socket.send(json!({"type": "response.output_text.delta", "delta": CLAIM}))?;
            socket.send(
                json!({"type": "response.done", "response": {"output": [mcp_call(fails)]}}),
            )?;
            socket.until("type", "never").map(drop)
        });
        format!("protocol = 'realtime'\nurl = 'ws://{agent}'")
    });
}

#[test]
fn elevenlabs() {
    assert_only_a_success_backs_the_claim(|fails| {
        let tool = match fails {
            true => json!({"tool_name": "cancel", "state": "failure", "error_message": "locked"}),
            false => {
                json!({"tool_name": "cancel", "state": "success", "result": [{"type": "text", "text": "done"}]})
            }
        };
        let agent = Socket::serve(move |socket| {
            socket.send(json!({"type": "conversation_initiation_metadata"}))?;
            socket.until("type", "user_message")?;
            socket.send(json!({"type": "mcp_tool_call", "mcp_tool_call": tool}))?;
            socket.send(json!({"type": "agent_response", "agent_response_event": {"agent_response": CLAIM}}))?;
            socket.until("type", "never").map(drop)
        });
        format!("protocol = 'elevenlabs'\nurl = 'ws://{agent}/?agent_id=a'\nquiet = '100ms'")
    });
}

#[test]
fn http() {
    assert_only_a_success_backs_the_claim(|fails| {
        let ran = json!({"name": "cancel", "result": (!fails).then_some("done"), "error": fails.then_some("locked")});
        let agent = Server::new(move |_| Reply::json(200, json!({"said": CLAIM, "ran": [ran]})));
        let reply = "reply = { text = '$.said', tool_calls = '$.ran' }";
        format!("protocol = 'http'\nurl = '{}'\nbody.line = '{{{{ line }}}}'\n{reply}", agent.url())
    });
}
