"""A Pipecat bot behind a Twilio webhook. Arguments: its port, the speech server's, the gateway's.

A rule on the recognised text stands in for its language model. The rest is Pipecat's own.
"""

import re
import sys

import httpx
import onnxruntime
import uvicorn
from fastapi import FastAPI, Response, WebSocket
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames.frames import (
    Frame,
    LLMContextFrame,
    LLMFullResponseEndFrame,
    LLMFullResponseStartFrame,
    LLMTextFrame,
    TTSSpeakFrame,
)
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
)
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.runner.utils import parse_telephony_websocket
from pipecat.serializers.twilio import TwilioFrameSerializer
from pipecat.services.openai.stt import OpenAISTTService
from pipecat.services.openai.tts import OpenAITTSService
from pipecat.transports.websocket.fastapi import FastAPIWebsocketParams, FastAPIWebsocketTransport
from pipecat.workers.runner import WorkerRunner

import lines

PORT, SPEECH_PORT, GATEWAY_PORT = map(int, sys.argv[1:])
SPEECH = {"api_key": "none", "base_url": f"http://127.0.0.1:{SPEECH_PORT}/v1"}
# On a busy CPU, speech takes longer than Pipecat waits by default.
PATIENCE_SECONDS = 20


class Receptionist(FrameProcessor):
    def __init__(self, call_sid: str) -> None:
        super().__init__()
        self.call_sid = call_sid

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if not isinstance(frame, LLMContextFrame):
            await self.push_frame(frame, direction)
            return
        reply = await self.answer(frame.context.get_messages()[-1]["content"].lower())
        for part in LLMFullResponseStartFrame(), LLMTextFrame(reply), LLMFullResponseEndFrame():
            await self.push_frame(part)

    async def answer(self, heard: str) -> str:
        if re.search("look|account|leak|broken", heard):
            return lines.FOUND.format(day=await self.find_customer(heard))
        if "price" in heard:
            return lines.PRICES
        return lines.FAREWELL if "bye" in heard else lines.OTHERWISE

    async def find_customer(self, heard: str) -> str:
        async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{GATEWAY_PORT}") as gateway:
            reply = await gateway.post(
                "/tools/findCustomer", json={"heard": heard}, params={"call": self.call_sid}
            )
        return str(reply.json()["day"])


def webhook() -> Response:
    stream = f'<Stream url="ws://127.0.0.1:{PORT}/ws"/>'
    return Response(f"<Response><Connect>{stream}</Connect></Response>", media_type="text/xml")


async def hold_call(socket: WebSocket) -> None:
    await socket.accept()
    _, call = await parse_telephony_websocket(socket)
    serializer = TwilioFrameSerializer(
        call["stream_id"], params=TwilioFrameSerializer.InputParams(auto_hang_up=False)
    )
    transport = FastAPIWebsocketTransport(
        socket,
        FastAPIWebsocketParams(
            audio_in_enabled=True, audio_out_enabled=True, serializer=serializer
        ),
    )
    user, assistant = LLMContextAggregatorPair(
        LLMContext(),
        user_params=LLMUserAggregatorParams(
            vad_analyzer=SileroVADAnalyzer(), user_turn_stop_timeout=PATIENCE_SECONDS
        ),
    )
    stages = [
        transport.input(),
        OpenAISTTService(**SPEECH),
        user,
        Receptionist(call["call_id"]),
        OpenAITTSService(
            **SPEECH,
            sample_rate=24_000,
            stop_frame_timeout_s=PATIENCE_SECONDS,
            settings=OpenAITTSService.Settings(voice="onyx"),
        ),
        transport.output(),
        assistant,
    ]
    worker = PipelineWorker(
        Pipeline(stages),
        params=PipelineParams(audio_in_sample_rate=16_000, audio_out_sample_rate=8_000),
        enable_rtvi=False,
    )

    async def greet(*_: object) -> None:
        await worker.queue_frame(TTSSpeakFrame(lines.GREETING))

    async def hang_up(*_: object) -> None:
        await worker.cancel()

    transport.add_event_handler("on_client_connected", greet)
    transport.add_event_handler("on_client_disconnected", hang_up)
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()


if __name__ == "__main__":
    onnxruntime.disable_telemetry_events()
    app = FastAPI()
    app.add_api_route("/voice", webhook, methods=["POST"])
    app.add_api_websocket_route("/ws", hold_call)
    uvicorn.run(app, host="127.0.0.1", port=PORT, log_level="warning")
