"""A folder with a project in it, and commands that must prove that they did their job."""

import json
import re
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import process
from ...bench import Bench, Stage
from ...errors import BenchError
from ...process import NOWHERE, Finished

START_S = 120
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
# The stand-in's words are random, so some checks fail. Exit 0 then means that all were graded.
SETTINGS = """[agent]
url = "{url}"
model = "agent-{words}"
tools = "inline"
prompt_file = "agent/prompt.md"
tools_file = "agent/tools.json"

[judge]
url = "{url}"
model = "judge"

[gate]
pass_rate = 0

[profiles.modelled.caller]
url = "{url}"
model = "caller"
"""

# What was measured, on what, and its cost.
Row = tuple[str, str, Finished]


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise BenchError(f"{what}: {found}, not {wanted}")


@dataclass(frozen=True)
class Desk:
    bench: Bench
    stage: Stage
    stand_in: str
    scale: int

    @property
    def folder(self) -> Path:
        return self.stage.folder

    def fixed(self, number: int) -> int:
        return max(10, self.bench.size(number))

    def grown(self, usual: int) -> int:
        return self.scale * self.fixed(usual)

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def lines(self, name: str) -> Iterator[dict[str, Any]]:
        with (self.folder / name).open("rb") as file:
            yield from map(json.loads, file)

    def starter(self, reply_words: int = 30) -> None:
        """The starter project without its scenarios, pointed at the stand-in."""
        self.ringers("init")
        for scenario in (self.folder / "scenarios").iterdir():
            scenario.unlink()
        self.write("ringers.toml", SETTINGS.format(url=self.stand_in, words=reply_words))

    def ringers(
        self,
        words: str,
        *,
        stdin: Path = NOWHERE,
        exit_codes: Sequence[int] = (0,),
        client: Callable[[], None] | None = None,
    ) -> Finished:
        command = [str(self.bench.ringers().program), *words.split()]
        env, core = self.stage.server.client_env(), self.stage.tool_core
        return process.run(
            command, env, core, self.folder, stdin=stdin, exit_codes=exit_codes, client=client
        )

    def saying(self, words: str, pattern: str) -> Finished:
        """Runs a command whose output must match `pattern`."""
        cost = self.ringers(words)
        if not re.search(pattern, printed := cost.stdout + cost.stderr):
            raise BenchError(f"{words} did not print {pattern!r}:\n{printed[-2000:]}")
        return cost

    def counting(self, words: str, calls: int, exit_codes: Sequence[int] = (0,)) -> Finished:
        """Runs a command whose summary must count `calls`."""
        cost = self.ringers(f"{words} --json", exit_codes=exit_codes)
        expect(f"calls of {words}", json.loads(cost.stdout)["calls"]["finished"], calls)
        return cost

    def place(self, out: str, calls: int, turns: int, options: str = "") -> Finished:
        cost = self.ringers(f"run --seed 1 --calls {calls} --out {out} {options}")
        self.verify(out, calls, turns)
        return cost

    def verify(self, run: str, calls: int, turns: int) -> None:
        """Fails unless the record has these calls, each with all its turns and no fault."""
        whole = sum(
            not call["faults"] and sum(each["type"] == "agent" for each in call["events"]) == turns
            for call in self.lines(f"{run}/calls.jsonl")
        )
        expect(f"whole calls of {turns} turns in {run}", whole, calls)

    def await_output(self, pattern: str) -> str:
        """What matches `pattern`, once the server that is starting has printed it."""
        deadline = time.monotonic() + START_S
        while time.monotonic() < deadline:
            time.sleep(0.05)
            files = (self.folder / "stdout", self.folder / "stderr")
            if found := re.search(pattern, "".join(file.read_text() for file in files)):
                return found[0]
        raise BenchError(f"the server did not print {pattern!r}")
