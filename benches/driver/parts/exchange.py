"""How fast are conversations imported, exported and monitored, and does memory grow with them?"""

import json
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .. import conversations, process, programs
from ..bench import Bench, progress, scratch
from ..errors import BenchError
from ..markdown import ratio, section, spread
from ..process import NOWHERE, Finished

MEGABYTE = 10**6
FORMATS = ("openai", "deepeval", "inspect", "promptfoo", "otlp", "csv", "text")
JQ = "jq -c ."
# Both files and one run, with room to spare.
DISK_PER_BYTE = 4


@dataclass(frozen=True)
class Source:
    path: Path
    size: int
    calls: int

    def verify(self, command: str, counted: int) -> None:
        if counted != self.calls:
            raise BenchError(f"{command} counted {counted:,} of {self.calls:,} conversations")


Costs = dict[str, list[Finished]]


def measure(bench: Bench) -> str:
    size = bench.size(bench.megabytes * MEGABYTE)
    with scratch() as folder:
        needed, free = DISK_PER_BYTE * size, shutil.disk_usage(folder).free
        if free < needed:
            raise BenchError(
                f"exchange needs {needed / MEGABYTE:,.0f} MB in {folder.parent}, and "
                f"{free / MEGABYTE:,.0f} MB are free; lower --megabytes"
            )
        small = _generate(folder / "small.jsonl", size // 10)
        large = _generate(folder / "large.jsonl", size)
        costs: dict[Source, Costs] = {small: defaultdict(list), large: defaultdict(list)}
        for _ in range(bench.rounds):
            for source, by_command in costs.items():
                for command, cost in _round(bench, source, monitor=source is small):
                    by_command[command].append(cost)
    return f"{_table(small, costs[small], {})}\n{_table(large, costs[large], costs[small])}"


def _generate(path: Path, size: int) -> Source:
    progress(f"writing {size / MEGABYTE:,.1f} MB of conversations")
    calls = conversations.write(path, size)
    return Source(path, path.stat().st_size, calls)


def _round(bench: Bench, source: Source, monitor: bool) -> Iterator[tuple[str, Finished]]:
    jq, ringers, file = programs.find("jq"), bench.ringers().program, str(source.path)
    with scratch() as folder:

        def run(program: Path, *words: str, stdin: Path = NOWHERE, keep: bool = False) -> Finished:
            progress(f"{program.name} {' '.join(words)}")
            # So that no command waits on the writes of the one before.
            os.sync()
            command = [str(program), *words]
            return process.run(command, {}, bench.tool_core, folder, stdin=stdin, keep_stdout=keep)

        yield JQ, run(jq, "-c", ".", file)

        cost = run(ringers, "import", file, "--out", "run", "--json", keep=True)
        source.verify("import", json.loads(cost.stdout)["calls"]["finished"])
        yield "import", cost

        for name in FORMATS:
            command = f"export --to {name}"
            cost = run(ringers, *command.split(), "run")
            said = re.search(r"Exported ([\d,]+) call", cost.stderr)
            source.verify(command, int(said[1].replace(",", "")) if said else 0)
            yield command, cost

        if monitor:
            (folder / "ringers.toml").touch()
            cost = run(ringers, "monitor", stdin=source.path, keep=True)
            receipts = map(json.loads, cost.stdout.splitlines())
            source.verify("monitor", sum(receipt["status"] == "recorded" for receipt in receipts))
            yield "monitor", cost


def _table(source: Source, costs: Costs, smaller: Costs) -> str:
    def row(command: str, rounds: list[Finished]) -> list[str]:
        seconds = [cost.wall_s for cost in rounds]
        return [
            f"`{command}`",
            spread(seconds, 2),
            spread([cost.cpu_s for cost in rounds], 2),
            spread([source.size / MEGABYTE / taken for taken in seconds], 1),
            ratio(seconds, [cost.wall_s for cost in costs[JQ]]),
            spread(_peak_mib(rounds), 1),
            *([ratio(_peak_mib(rounds), _peak_mib(smaller[command]))] if smaller else []),
        ]

    header = ["Command", "Seconds", "CPU-seconds", "MB/s", "Time, to jq's", "Peak RSS, MiB"]
    return section(
        f"Exchanging {source.size / MEGABYTE:,.1f} MB",
        f"{source.calls:,} conversations, on one core, beside "
        f"{programs.version(programs.find('jq'))}. MB/s is of that file, in every row.",
        [*header, *(["RSS, to the smaller file's"] if smaller else [])],
        (row(command, rounds) for command, rounds in costs.items()),
    )


def _peak_mib(rounds: list[Finished]) -> list[float]:
    return [cost.peak_rss_kib / 1024 for cost in rounds]
