"""An OpenAI-compatible agent on loopback that misbehaves in one turn of five."""

import json
import random
import socket
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FAULTS = ("hang", "reset", "error", "garbage", "torn", "drip", "large", "tool loop")
FAULT_SHARE = 0.2
HANG_S = 5.0
LOOP_TOOL = "again"


def _completion(message: dict[str, object]) -> bytes:
    return json.dumps({"choices": [{"message": {"role": "assistant", **message}}]}).encode()


def _tool_call(name: str) -> bytes:
    call = {"id": "t", "function": {"name": name, "arguments": "{}"}}
    return _completion({"tool_calls": [call]})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    chance = random.Random(1)

    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        # The first turn is always sound, since it may be the preflight.
        is_first = len(messages) == 1
        if messages[-1]["role"] == "tool":
            is_looping = messages[-2]["tool_calls"][0]["function"]["name"] == LOOP_TOOL
            self._reply(_tool_call(LOOP_TOOL) if is_looping else _completion({"content": "Done."}))
        elif not is_first and self.chance.random() < FAULT_SHARE:
            with suppress(OSError):
                self._misbehave(self.chance.choice(FAULTS))
        else:
            self._reply(_tool_call("book"))

    def _misbehave(self, fault: str) -> None:
        self.close_connection = fault in ("hang", "reset", "torn", "drip")
        match fault:
            case "hang":
                time.sleep(HANG_S)
            case "reset":
                linger = struct.pack("ii", 1, 0)
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
                self.connection.close()
            case "error":
                self._reply(f"failure {self.chance.random()}".encode(), 500)
            case "garbage":
                self._reply(self.chance.randbytes(500))
            case "torn" | "drip":
                self._reply(b'{"choices": ', claimed=1000)
                for _ in range(int(HANG_S * 2) if fault == "drip" else 0):
                    time.sleep(0.5)
                    self.wfile.write(b" ")
            case "large":
                self._reply(_completion({"content": "word " * 20_000}))
            case _:
                self._reply(_tool_call(LOOP_TOOL))

    def _reply(self, body: bytes, status: int = 200, claimed: int = 0) -> None:
        head = f"HTTP/1.1 {status} X\r\ncontent-length: {claimed or len(body)}\r\n"
        self.wfile.write(f"{head}content-type: application/json\r\n\r\n".encode() + body)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request: object, client_address: object) -> None:
        """A client that gives up is the point."""


@contextmanager
def serve() -> Iterator[str]:
    """Gives the agent's URL."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()
