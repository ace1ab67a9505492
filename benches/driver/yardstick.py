"""The reference server, whose own counts and timings are the truth that tools are held against."""

import json
import ssl
import subprocess
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import BenchError


@dataclass(frozen=True)
class Behaviour:
    agent_ms: int = 0
    caller_ms: int = 0
    tls: bool = False
    extra_flags: Sequence[str] = ()
    gateway_port: int | None = None


@dataclass(frozen=True)
class Server:
    url: str
    certificate: Path | None

    def stats(self) -> dict[str, Any]:
        trust = ssl.create_default_context(cafile=self.certificate)
        direct = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
        )
        with direct.open(f"{self.url}/stats", timeout=60) as response:
            stats: dict[str, Any] = json.load(response)
        return stats

    def client_env(self) -> dict[str, str]:
        """What a tool needs in its environment to reach this server directly, and to trust it."""
        env = {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        if self.certificate:
            env["SSL_CERT_FILE"] = str(self.certificate)
        return env


@contextmanager
def serve(program: Sequence[str], behaviour: Behaviour, folder: Path) -> Iterator[Server]:
    certificate = folder / "yardstick.pem" if behaviour.tls else None
    flags = ["--port=0", f"--ttft-ms={behaviour.agent_ms}", f"--caller-ms={behaviour.caller_ms}"]
    if certificate:
        flags.append(f"--self-signed={certificate}")
    if behaviour.gateway_port:
        flags.append(f"--gateway-port={behaviour.gateway_port}")
    command = [*program, *flags, *behaviour.extra_flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            _, listening, url = server.stdout.readline().partition("listening on ")
            if not listening:
                raise BenchError("the yardstick did not start")
            yield Server(url.strip(), certificate)
        finally:
            server.kill()
