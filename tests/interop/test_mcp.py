"""The official MCP SDK, as the gateway's client and as the server that `init --tools` reads."""

import asyncio
import json
import tomllib

import pytest
from mcp import Client

from conftest import MOCKS, free_port

SETTINGS = """
[agent]
url = "http://127.0.0.1:1/never-dialled"
tools = "gateway"

[gateway]
probe = "Who am I?"
"""


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_client_lists_and_calls_tools(project, start, mode, version):
    project.write("ringers.toml", SETTINGS)
    project.write("mocks/tools.toml", MOCKS)
    project.scenario("Hello.")
    port = free_port()
    address = start(project.command("gateway", f"--set=gateway.listen=127.0.0.1:{port}"), port)

    async def session():
        async with Client(f"http://{address}/mcp", mode=mode) as client:
            assert client.protocol_version == version
            listed = (await client.list_tools()).tools
            assert {tool.name for tool in listed} == {"book", "findCustomer", "getSlots"}

            booked = await client.call_tool("book", {"day": "Friday"})
            assert not booked.is_error
            assert json.loads(booked.content[0].text) == {"booked": "Friday"}

            failed = await client.call_tool("getSlots")
            assert failed.is_error
            assert "the calendar is down" in failed.content[0].text

    asyncio.run(asyncio.wait_for(session(), 30))


@pytest.mark.parametrize("replies", ["sse", "json"])
@pytest.mark.parametrize("venv", ["sdks", "mcp1"])
def test_init_drafts_mocks_from_a_server(project, serve, venv, replies):
    address = serve("mcp_tools.py", replies, venv=venv)
    project.ringers("init", "--tools", f"http://{address}/mcp")
    drafted = tomllib.loads((project.folder / "mocks/drafted.toml").read_text())
    assert set(drafted["tools"]) == {"find_customer", "book_visit"}
    assert all(tool.get("access", "write") == "write" for tool in drafted["tools"].values())
    [customer] = [mock["returns"] for mock in drafted["mocks"] if mock["tool"] == "find_customer"]
    assert isinstance(customer["name"], str)
    assert isinstance(customer["visits"], int)
    assert isinstance(customer["address"]["city"], str)
    project.ringers("check")
