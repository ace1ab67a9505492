"""One task is one conversation. Uses FastHttpUser, the faster of Locust's two clients.

The settings, read from the environment, are listed in ../README.md.
"""

import itertools
import json
import math
import os
from pathlib import Path
from typing import Any

import gevent
from locust import FastHttpUser, events, task
from locust.exception import StopUser

Message = dict[str, Any]

WORK = json.loads(Path(__file__).with_name("workload.json").read_text())
CONCURRENCY = int(os.getenv("CONCURRENCY", "1"))
CONVERSATIONS = int(os.getenv("CONVERSATIONS", CONCURRENCY))
RAMP_S = float(os.getenv("RAMP_S", "0"))
TOOLS = {} if os.getenv("NO_TOOLS") else {"tools": WORK["tools"]}

transcripts = Path(os.getenv("OUT", "transcripts.jsonl")).open("w", buffering=1)  # noqa: SIM115
agent_ms: list[float] = []
started = itertools.count()
finished = itertools.count(1)


def record(name: str, response_time: float, exception: Exception | None, **_: object) -> None:
    # Locust's own table rounds its percentiles, so keep the unrounded figures too.
    if name == "agent" and not exception:
        agent_ms.append(response_time)


def report(**_: object) -> None:
    if agent_ms:
        p99 = sorted(agent_ms)[math.ceil(len(agent_ms) * 99 / 100) - 1]
        print(json.dumps({"agent_p99_ms": p99}))


events.request.add_listener(record)
events.quitting.add_listener(report)


class Customer(FastHttpUser):
    host = os.getenv("URL", "http://127.0.0.1:8700")

    def chat(self, who: str, **body: object) -> Message:
        path = f"/{who}/v1/chat/completions"
        response = self.client.post(path, json={"model": who, **body}, name=who)
        message: Message = response.json()["choices"][0]["message"]
        return message

    def converse(self) -> None:
        messages: list[Message] = [{"role": "system", "content": WORK["agent_prompt"]}]
        caller_view = [{"role": "system", "content": WORK["caller_prompt"]}]
        for _ in range(WORK["turns"]):
            line = self.chat("caller", messages=caller_view)["content"]
            messages.append({"role": "user", "content": line})
            messages.append(self.chat("agent", messages=messages, **TOOLS))
            if calls := messages[-1].get("tool_calls"):
                for call in calls:
                    result = WORK["mocks"][call["function"]["name"]]
                    messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
                messages.append(self.chat("agent", messages=messages, **TOOLS))
            caller_view.append({"role": "assistant", "content": line})
            caller_view.append({"role": "user", "content": messages[-1]["content"]})
        transcripts.write(json.dumps(messages) + "\n")

    @task
    def call(self) -> None:
        index = next(started)
        if index >= CONVERSATIONS:
            raise StopUser
        if RAMP_S and index < CONCURRENCY:
            gevent.sleep(RAMP_S * index / CONCURRENCY)
        try:
            self.converse()
        finally:
            if next(finished) == CONVERSATIONS:
                gevent.spawn(self.environment.runner.quit)
