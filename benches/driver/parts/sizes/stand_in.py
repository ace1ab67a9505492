"""An agent, a caller and a judge on loopback. Unlike the yardstick's, their lines do not recur."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random
from typing import Any

from ...conversations import WORDS

Json = dict[str, Any]

TOOL_EVERY = 3
WORDS_PER_CHUNK = 3
PHONE = re.compile(r"\d{3}\D{1,2}\d{3}\D\d{4}")
OPENING = "I am an AI assistant, and this call is recorded."
# Without `thanks`, which could pass for a farewell.
VOCABULARY = [word for word in WORDS if word != "thanks"]
# One reply that fits each question of a judge check, `synthesize` and `suggest`.
JUDGE = {
    "reasoning": "It says so.",
    "quotes": [OPENING],
    "answer": "yes",
    "calls": [{"number": n, "intent": f"visit-{n % 3}", "manner": "calm"} for n in range(1, 9)],
    "goal": "Get a plumber out for a leak.",
    "manner": "You are calm and brief.",
    "checks": [
        {
            "name": "no-guessing",
            "kind": "never_says",
            "text": "I guess",
            "why": "Vague.",
            "confidence": 0.5,
        }
    ],
}


def speech(random: Random, words: int) -> str:
    """Sentences of ten words."""
    lengths = (min(10, words - start) for start in range(0, words, 10))
    return " ".join(" ".join(random.choices(VOCABULARY, k=k)).capitalize() + "." for k in lengths)


def _agent(messages: list[Json], words: int, random: Random) -> Json:
    heard = [message["content"] for message in messages if message["role"] == "user"]
    if messages[-1]["role"] == "tool":
        is_booked = messages[-2]["tool_calls"][0]["function"]["name"] == "bookAppointment"
        news = "You are booked for Thursday 9am." if is_booked else "The fee is $89."
        return {"content": f"{news} {speech(random, words)}"}
    if len(heard) % TOOL_EVERY != 2:
        return {"content": f"{OPENING if len(heard) == 1 else 'Right.'} {speech(random, words)}"}
    phone = found[0] if (found := PHONE.search(heard[0])) else ""
    name, arguments = (
        ("findCustomer", {"phone": phone}),
        ("checkAvailabilities", {"zip": "94110"}),
        ("bookAppointment", {"phone": phone, "slot": "Thursday 9am"}),
    )[len(heard) // TOOL_EVERY % 3]
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "id": f"t{len(heard)}", "function": function}]}


def _stream(message: Json) -> str:
    pieces = re.findall(rf"(?:\S+\s*){{1,{WORDS_PER_CHUNK}}}", message.get("content", ""))
    deltas = [{"content": piece} for piece in pieces] or [message]
    events = [json.dumps({"choices": [{"delta": delta}]}) for delta in deltas]
    return "".join(f"data: {event}\n\n" for event in (*events, "[DONE]"))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        messages = request["messages"]
        random = Random(f"{len(messages)} {messages[0]} {messages[-1]['content'][:200]}")
        match request["model"].split("-"):
            case ["agent", words]:
                message = _agent(messages, int(words), random)
            case ["caller"]:
                message = {"content": speech(random, 15)}
            case _:
                message = {"content": json.dumps(JUDGE)}
        if request.get("stream"):
            kind, body = "text/event-stream", _stream(message)
        else:
            kind, body = "application/json", json.dumps({"choices": [{"message": message}]})
        head = f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(body)}\r\n\r\n"
        self.wfile.write(f"{head}{body}".encode())


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request: object, client_address: object) -> None:
        """The preflight hangs up early. Any other failure shows as a fault in the record."""


@contextmanager
def serve(port: int = 0) -> Iterator[str]:
    """Gives the URL. The model `agent-N` says about N words a reply."""
    with _Server(("127.0.0.1", port), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()
