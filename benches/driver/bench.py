"""One sitting of the benchmark: which tools, on which cores, for how many rounds."""

import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from . import process, yardstick
from .errors import BenchError
from .programs import BENCHES, REPOSITORY, build
from .tools import Report, Ringers, Tool
from .workload import TURNS, Workload
from .yardstick import Behaviour, Server

QUICK_DIVISOR = 25


@dataclass(frozen=True)
class Trial:
    """One verified run of one tool."""

    cost: process.Finished
    report: Report
    server_stats: dict[str, Any]


@dataclass(frozen=True)
class Sample:
    """A trial, and the one-conversation trial that shows what starting the tool costs."""

    loaded: Trial
    start_up: Trial

    @property
    def cpu_s(self) -> float:
        return self.loaded.cost.cpu_s - self.start_up.cost.cpu_s

    @property
    def rss_kib(self) -> int:
        return self.loaded.cost.peak_rss_kib - self.start_up.cost.peak_rss_kib

    @property
    def conversations(self) -> int:
        return self.loaded.report.conversations - self.start_up.report.conversations

    @property
    def turns_per_cpu_s(self) -> float:
        return TURNS * self.conversations / self.cpu_s


@dataclass(frozen=True)
class Stage:
    """A new server and an empty folder, so that no run inherits anything from the last."""

    server: Server
    folder: Path
    tool_core: int

    def run(
        self, command: Sequence[str], env: Mapping[str, str], exit_codes: Sequence[int] = (0,)
    ) -> process.Finished:
        env = {**self.server.client_env(), **env}
        return process.run(command, env, self.tool_core, self.folder, exit_codes=exit_codes)


@dataclass(frozen=True)
class Bench:
    tools: Sequence[Tool]
    server_core: int
    tool_core: int
    rounds: int
    quick: bool
    megabytes: int

    def size(self, full: int) -> int:
        return full // QUICK_DIVISOR if self.quick else full

    def ringers(self) -> Ringers:
        return next(tool for tool in self.tools if isinstance(tool, Ringers))

    @contextmanager
    def stage(self, behaviour: Behaviour) -> Iterator[Stage]:
        program = process.pinned(self.server_core, [str(build(BENCHES / "yardstick", "yardstick"))])
        with scratch() as folder, yardstick.serve(program, behaviour, folder) as server:
            yield Stage(server, folder, self.tool_core)

    def trial(self, tool: Tool, work: Workload, behaviour: Behaviour) -> Trial:
        progress(f"{tool.name}: {work.conversations:,} calls, {work.concurrency:,} at once")
        with self.stage(behaviour) as stage:
            url = stage.server.url
            cost = stage.run(tool.command(url, work, stage.folder), tool.env(url, work))
            stats = stage.server.stats()
            work.verify(tool.name, stats, tool.preflights)
            report = tool.report(stage.folder, cost.stdout)
        if report.conversations != work.conversations:
            raise BenchError(
                f"{tool.name} kept {report.conversations} of {work.conversations} calls"
            )
        return Trial(cost, report, stats)

    def sample(self, tool: Tool, work: Workload, behaviour: Behaviour) -> Sample:
        one_call = replace(work, conversations=1, concurrency=1, ramp_s=0)
        undelayed = Behaviour(tls=behaviour.tls, gateway_port=behaviour.gateway_port)
        start_up = self.trial(tool, one_call, undelayed)
        return Sample(self.trial(tool, work, behaviour), start_up)

    def compare(
        self, tools: Sequence[Tool], work: Workload, behaviour: Behaviour
    ) -> dict[str, list[Sample]]:
        """Takes the tools in turn, a new one first each round, so that drift hits all alike."""
        samples: dict[str, list[Sample]] = {tool.name: [] for tool in tools}
        for round_number in range(self.rounds):
            for place in range(len(tools)):
                tool = tools[(round_number + place) % len(tools)]
                samples[tool.name].append(self.sample(tool, work, behaviour))
        return samples


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty folder, deleted afterwards."""
    # Not the system's temporary folder: that may be held in memory, and records are large.
    parent = REPOSITORY / "target/bench"
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        yield Path(folder)


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
