"""OpenAI's Agents SDK, using the gateway as its MCP server during a run."""

import json

from conftest import MOCKS, free_port, said, tools


def test_each_call_gets_its_own_tool_results(project, serve):
    gateway = f"127.0.0.1:{free_port()}"
    address = serve("openai_agent.py", gateway)
    project.write(
        "ringers.toml",
        f"""
        [agent]
        protocol = "http"
        url = "http://{address}/chat"
        tools = "gateway"
        body.text = "{{{{ line }}}}"
        reply.text = "$.answer"

        [gateway]
        listen = "{gateway}"
        probe = "Who am I?"
        """,
    )
    project.write("mocks/tools.toml", MOCKS)
    project.scenario("Who am I?", "Come on Friday.")
    for call in project.run(calls=4):
        name = call["caller"]["name"]
        assert [(t["name"], t["access"], t["args"], t["result"]) for t in tools(call)] == [
            ("findCustomer", "read", {}, {"name": name}),
            ("book", "write", {"day": "Friday"}, {"booked": "Friday"}),
        ]
        found, booked = said(call)
        assert name in found
        assert "Friday" in booked
    summary = json.loads((project.folder / "run/summary.json").read_text())
    assert summary["writes"]["blocked"] == 4
