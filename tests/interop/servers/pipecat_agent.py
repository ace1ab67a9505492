"""A pipeline around the docs' Pipecat snippet. Arguments: port, gateway address, the snippet.

Its model is a fixed rule. Pipecat has no serializer for ConversationRelay, so one is here.
"""

import dataclasses
import json
import sys
from uuid import uuid4

import httpx
import uvicorn
from fastapi import FastAPI, WebSocket
from pipecat.frames.frames import (
    FunctionCallFromLLM,
    FunctionCallResultFrame,
    InputTextRawFrame,
    OutputTransportMessageFrame,
)
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.serializers.base_serializer import FrameSerializer
from pipecat.services.llm_service import FunctionCallParams, LLMService
from pipecat.services.settings import LLMSettings
from pipecat.transports.websocket.fastapi import FastAPIWebsocketParams, FastAPIWebsocketTransport
from pipecat.workers.runner import WorkerRunner

port, gateway, snippet = sys.argv[1:]
app = FastAPI()
backend = httpx.AsyncClient(base_url=f"http://{gateway}")
# Pipecat logs an error unless a service gives every setting.
NO_SETTINGS = {f.name: None for f in dataclasses.fields(LLMSettings) if f.name != "extra"}


class Relay(FrameSerializer):
    async def deserialize(self, data):
        message = json.loads(data)
        return InputTextRawFrame(message["voicePrompt"]) if message["type"] == "prompt" else None

    async def serialize(self, frame):
        return json.dumps(frame.message) if isinstance(frame, OutputTransportMessageFrame) else None


class Rule(LLMService):
    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if isinstance(frame, InputTextRawFrame):
            tool, _, day = frame.text.partition(" ")
            call = FunctionCallFromLLM(tool, uuid4().hex, {"day": day}, LLMContext())
            await self.run_function_calls([call])
        else:
            await self.push_frame(frame, direction)


class SayResult(FrameProcessor):
    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if isinstance(frame, FunctionCallResultFrame):
            message = {"type": "text", "token": json.dumps(frame.result), "last": True}
            frame = OutputTransportMessageFrame(message)
        await self.push_frame(frame, direction)


@app.websocket("/ws")
async def call(socket: WebSocket):
    await socket.accept()
    call_sid = (await socket.receive_json())["callSid"]
    names = {"FunctionCallParams": FunctionCallParams, "backend": backend, "call_sid": call_sid}
    exec(snippet, names)  # noqa: S102

    # The snippet has only a write, and the probe needs a read.
    async def find_customer(params):
        reply = await backend.post("/tools/findCustomer", json={}, params={"call": call_sid})
        await params.result_callback(reply.json())

    llm = Rule(settings=LLMSettings(**NO_SETTINGS))
    llm.register_function("book", names["book"])
    llm.register_function("findCustomer", find_customer)
    transport = FastAPIWebsocketTransport(socket, FastAPIWebsocketParams(serializer=Relay()))
    pipeline = Pipeline([transport.input(), llm, SayResult(), transport.output()])
    worker = PipelineWorker(pipeline, enable_rtvi=False)

    @transport.event_handler("on_client_disconnected")
    async def hang_up(*_):
        await worker.cancel()

    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()


uvicorn.run(app, host="127.0.0.1", port=int(port))
