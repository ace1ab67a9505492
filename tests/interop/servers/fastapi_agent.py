"""What the docs' FastAPI snippet leaves out. Arguments: port, gateway address, the snippet."""

import asyncio
import sys

import httpx
import uvicorn
from fastapi import FastAPI, Header
from pydantic import BaseModel

port, gateway, snippet = sys.argv[1:]
app = FastAPI()


class Turn(BaseModel):
    text: str


async def answer(turn, backend):
    await asyncio.sleep(0.2)  # As a model would, so that other calls arrive meanwhile.
    tool, _, day = turn.text.partition(" ")
    reply = await backend.post(f"/tools/{tool}", json={"day": day})
    return {"answer": reply.text}


names = {"app": app, "httpx": httpx, "Header": Header, "Turn": Turn, "answer": answer}
exec(snippet, names | {"BACKEND": f"http://{gateway}"})  # noqa: S102
uvicorn.run(app, host="127.0.0.1", port=int(port))
