"""The Python snippets of docs/gateway.md, run as they are written there."""

import json
import re
from pathlib import Path

import pytest

from conftest import MOCKS, free_port, said, tools

PAGE = Path(__file__).parents[2] / "docs/gateway.md"
CALLS = 6
AGENTS = {
    "FastAPI": """
        protocol = "http"
        url = "http://ADDRESS/chat"
        body.text = "{{ line }}"
        reply.text = "$.answer"
        """,
    "Pipecat": """
        protocol = "conversation-relay"
        url = "ws://ADDRESS/ws"
        """,
}


def snippet(framework):
    """The block whose first line is a comment that starts with this name."""
    found = re.findall(rf"```python\n(# {framework}\b.*?)```", PAGE.read_text(), re.DOTALL)
    assert len(found) == 1, f"{PAGE.name} needs one Python block that starts with # {framework}"
    return found[0]


@pytest.mark.parametrize(("framework", "venv"), [("FastAPI", "sdks"), ("Pipecat", "pipecat")])
def test_each_tool_event_lands_in_its_own_call(project, serve, framework, venv):
    gateway = f"127.0.0.1:{free_port()}"
    address = serve(f"{framework.lower()}_agent.py", gateway, snippet(framework), venv=venv)
    project.write(
        "ringers.toml",
        f"""
        [agent]
        {AGENTS[framework].replace("ADDRESS", address)}
        tools = "gateway"
        timeout = "10s"

        [gateway]
        listen = "{gateway}"
        probe = "findCustomer"
        """,
    )
    project.write("mocks/tools.toml", MOCKS)
    # A line is a tool and a day. With no phone or account number, only the id can find the call.
    project.scenario("book Monday for {{ caller.name }}", "book Friday for {{ caller.name }}")
    calls = project.run(calls=CALLS)

    assert len({call["caller"]["name"] for call in calls}) == CALLS
    for call in calls:
        days = [f"{day} for {call['caller']['name']}" for day in ("Monday", "Friday")]
        assert [(t["name"], t["args"], t["result"]) for t in tools(call)] == [
            ("book", {"day": day}, {"booked": day}) for day in days
        ]
        assert [json.loads(text) for text in said(call)] == [{"booked": day} for day in days]
    summary = json.loads((project.folder / "run/summary.json").read_text())
    assert not summary.get("unmatched_requests")

    # The run's first call goes alone. The others must all have been live at once.
    _, *others = sorted((c["started_ms"], c["started_ms"] + c["duration_ms"]) for c in calls)
    assert max(start for start, _ in others) < min(end for _, end in others)
