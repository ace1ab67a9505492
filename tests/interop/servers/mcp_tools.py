"""An MCP server on the official SDK. Arguments: port, and "sse" or "json" for its replies."""

import sys
from importlib.metadata import version

from pydantic import BaseModel

port, replies = sys.argv[1:]
options = {"host": "127.0.0.1", "port": int(port), "json_response": replies == "json"}
if version("mcp").startswith("1."):
    from mcp.server.fastmcp import FastMCP

    server, options = FastMCP("crm", **options), {}
else:
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("crm")


class Address(BaseModel):
    city: str


class Customer(BaseModel):
    name: str
    visits: int
    address: Address
    email: str | None


@server.tool()
def find_customer(phone: str) -> Customer:
    """Look a customer up."""
    raise AssertionError("drafting must not call a tool")


@server.tool()
def book_visit(day: str, urgent: bool = False) -> str:
    """Book a visit."""
    raise AssertionError("drafting must not call a tool")


server.run("streamable-http", **options)
