"""An Agents SDK agent whose tools come over MCP. Arguments: port, gateway address.

Its model is a fixed rule, served by the same process.
"""

import json
import sys

import uvicorn
from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp
from fastapi import FastAPI, Header
from openai import AsyncOpenAI

port, gateway = sys.argv[1:]
set_tracing_disabled(True)
app = FastAPI()
client = AsyncOpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="made-up")


@app.post("/v1/chat/completions")
async def model(request: dict):
    last = request["messages"][-1]
    if last["role"] == "tool":
        message = {"content": f"The tool gave {last['content']}"}
    else:
        name, args = (
            ("book", {"day": "Friday"}) if "Friday" in last["content"] else ("findCustomer", {})
        )
        assert name in [tool["function"]["name"] for tool in request["tools"]]
        function = {"name": name, "arguments": json.dumps(args)}
        message = {"tool_calls": [{"id": "call_1", "type": "function", "function": function}]}
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": "rule",
        "choices": [choice],
    }


@app.post("/chat")
async def chat(turn: dict, x_ringers_call: str = Header()):
    params = {"url": f"http://{gateway}/mcp", "headers": {"X-Ringers-Call": x_ringers_call}}
    async with MCPServerStreamableHttp(params) as tools:
        agent = Agent("desk", mcp_servers=[tools], model=OpenAIChatCompletionsModel("rule", client))
        return {"answer": (await Runner.run(agent, turn["text"], max_turns=3)).final_output}


uvicorn.run(app, host="127.0.0.1", port=int(port))
