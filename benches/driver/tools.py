"""How each load tool is started, and how its own report is read."""

import json
import tomllib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

from .errors import BenchError
from .programs import BENCHES
from .workload import Workload

RUN_FOLDER = "run"


@dataclass(frozen=True)
class Report:
    """What a tool says of its own run."""

    agent_p99_ms: float
    conversations: int
    details: dict[str, Any]


@dataclass(frozen=True)
class Tool(ABC):
    """A load tool. It runs in an empty folder, where it leaves a transcript of every call."""

    name: str
    program: Path
    preflights: ClassVar[int] = 0

    @abstractmethod
    def command(self, url: str, work: Workload, folder: Path) -> list[str]: ...

    def env(self, url: str, work: Workload) -> dict[str, str]:
        return {}

    @abstractmethod
    def report(self, folder: Path, stdout: str) -> Report: ...


class Peer(Tool):
    """A general load tool that runs one of the scripts in `peers/`."""

    def env(self, url: str, work: Workload) -> dict[str, str]:
        return {
            "URL": url,
            "CONVERSATIONS": str(work.conversations),
            "CONCURRENCY": str(work.concurrency),
            "RAMP_S": str(work.ramp_s),
            "NO_TOOLS": "" if work.tools else "1",
        }

    def report(self, folder: Path, stdout: str) -> Report:
        with (folder / "transcripts.jsonl").open("rb") as transcripts:
            written = sum(1 for _ in transcripts)
        printed = json.loads(stdout.splitlines()[-1])
        return Report(printed["agent_p99_ms"], written, printed)


class K6(Peer):
    script = "peers/k6.js"

    def command(self, url: str, work: Workload, folder: Path) -> list[str]:
        quiet = ["--no-usage-report", "--quiet", "--address="]
        transcripts = ["--log-format=raw", "--console-output=transcripts.jsonl"]
        return [str(self.program), "run", *quiet, *transcripts, str(BENCHES / self.script)]


class K6Socket(K6):
    """k6 over a WebSocket. Its name is the module that it uses."""

    script = "peers/k6-socket.js"

    def env(self, url: str, work: Workload) -> dict[str, str]:
        return {**super().env(url, work), "MODULE": self.name}


class Locust(Peer):
    def command(self, url: str, work: Workload, folder: Path) -> list[str]:
        script = f"--locustfile={BENCHES / 'peers/locustfile.py'}"
        users = [f"--users={work.concurrency}", f"--spawn-rate={work.concurrency}"]
        return [str(self.program), script, *users, "--headless", "--only-summary", "--run-time=10m"]


@dataclass(frozen=True)
class Ringers(Tool):
    streamed: bool = False
    preflights: ClassVar[int] = 1

    def subcommand(self, name: str, url: str, *, tools: bool = True) -> list[str]:
        """`ringers NAME` on the benchmark's project, pointed at the server."""
        command = [str(self.program), name, "-C", str(BENCHES / "project")]
        command += ["--set", f"agent.url={url}/agent/v1", "--set", f"caller.url={url}/caller/v1"]
        if self.streamed:
            command += ["--set", "agent.stream=true"]
        if not tools:
            command += ["--profile", "no-tools"]
        return command

    def run_command(self, url: str, folder: Path, load: list[str], *, tools: bool) -> list[str]:
        out = str(folder / RUN_FOLDER)
        return [*self.subcommand("run", url, tools=tools), "--seed", "1", "--out", out, *load]

    def command(self, url: str, work: Workload, folder: Path) -> list[str]:
        return self.run_command(url, folder, _load(work), tools=work.tools)

    def report(self, folder: Path, stdout: str) -> Report:
        summary = passing_summary(folder)
        return Report(summary["latency"]["first_ms"]["p99"], summary["calls"]["finished"], summary)


@dataclass(frozen=True)
class RingersOver(Ringers):
    """Ringers with one of the profiles in `protocols/`."""

    profile: str = "openai"
    gateway_port: int | None = None

    def command(self, url: str, work: Workload, folder: Path) -> list[str]:
        project = BENCHES / "protocols"
        root = tomllib.loads((project / "ringers.toml").read_text())
        agent = urlsplit((root["agent"] | root["profiles"][self.profile]["agent"])["url"])
        settings = [f"agent.url={agent._replace(netloc=urlsplit(url).netloc).geturl()}"]
        if not work.scripted:
            settings += [f"caller.url={url}/caller/v1", "caller.model=caller"]
        if self.gateway_port:
            settings.append(f"gateway.listen=127.0.0.1:{self.gateway_port}")
        command = [str(self.program), "run", "scripted" if work.scripted else "modelled"]
        command += ["-C", str(project), "--profile", self.profile]
        command += [f"--set={setting}" for setting in settings]
        return [*command, "--seed", "1", "--out", str(folder / RUN_FOLDER), *_load(work)]


def _load(work: Workload) -> list[str]:
    load = ["--repeat", str(work.conversations), "--concurrency", str(work.concurrency)]
    return [*load, "--ramp", f"{work.ramp_s}s"] if work.ramp_s else load


def passing_summary(folder: Path) -> dict[str, Any]:
    """The summary of the Ringers run in `folder`, in which every planned call must have passed."""
    summary: dict[str, Any] = json.loads((folder / RUN_FOLDER / "summary.json").read_bytes())
    calls, verdicts = summary["calls"], summary["verdicts"]
    if calls["dropped"] or not calls["planned"] == calls["finished"] == verdicts["pass"]:
        raise BenchError(f"not every Ringers call passed: {calls}, {verdicts}")
    return summary
