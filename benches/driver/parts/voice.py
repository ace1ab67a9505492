"""How many spoken calls can one core keep in real time, and are their latencies reported truly?"""

import json
import math
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..bench import Bench, Stage, progress
from ..errors import BenchError
from ..markdown import section
from ..process import Finished
from ..programs import BENCHES
from ..tools import RUN_FOLDER
from ..yardstick import Behaviour

LIVE = 500
GOAL = 1_000
FEWEST, MOST = 125, 4_000
PRECISION = 1.1
DELAY_MS = 1_000
FRAME_S = 0.02
ON_TIME = 0.99
MOST_KB = 200
# An overloaded run may fail its gate, or have no verdict. That is a result here.
EXIT_CODES = (0, 1, 3)
LAST_CLOSE_S = 10


@dataclass(frozen=True)
class Script:
    scenario: str
    turns: int
    ramp_s: int


WHOLE = Script("whole", turns=4, ramp_s=4)
ONE_LINE = Script("one-line", turns=1, ramp_s=1)


@dataclass(frozen=True)
class Run:
    """Some calls, all live at once, as Ringers and the yardstick each saw them."""

    calls: int
    script: Script
    cost: Finished
    summary: dict[str, Any]
    server: dict[str, Any]

    @property
    def sent(self) -> dict[str, Any]:
        totals: dict[str, Any] = self.summary["voice"]["totals"]
        return totals

    @property
    def lost(self) -> int:
        """Calls that did not pass, were not live with the rest, or may lack an answer."""
        passed: int = self.summary["verdicts"]["pass"]
        live: int = self.summary["load"]["peak_live"]
        answered: int = self.server["delay_ms"]["count"] // self.script.turns
        return self.calls - min(passed, live, answered)

    @property
    def sent_on_time(self) -> float:
        return _share_on_time(self.sent["late_frames"], self.sent["frames"])

    @property
    def came_on_time(self) -> float:
        timed = self.server["frames"] - self.server["untimed_frames"]
        return _share_on_time(self.server["late_frames"], timed)

    @property
    def yardstick_on_time(self) -> float:
        return _share_on_time(self.server["late_agent_frames"], self.server["agent_frames"])

    @property
    def core_share(self) -> float:
        """CPU time over the length of a call, which is the load while all are live."""
        frames: int = self.sent["frames"]
        return self.cost.cpu_s / (FRAME_S * max(frames, 1) / self.calls)

    @property
    def holds(self) -> bool:
        return not self.lost and min(self.sent_on_time, self.came_on_time) >= ON_TIME


def _share_on_time(late: int, frames: int) -> float:
    return 1 - late / frames if frames else 0.0


def measure(bench: Bench) -> str:
    script = ONE_LINE if bench.quick else WHOLE
    start_up = _run(bench, 1, ONE_LINE)
    if start_up.lost:
        raise BenchError(f"Ringers could not hold one spoken call: {start_up.summary['verdicts']}")
    first = _run(bench, bench.size(LIVE), script)
    runs = _search(
        first, lambda calls: _run(bench, calls, script), bench.size(FEWEST), bench.size(MOST)
    )
    return f"{_figures(first, start_up)}\n{_capacity(runs)}"


def _run(bench: Bench, calls: int, script: Script) -> Run:
    progress(f"Ringers: spoken calls, {calls:,} at once")
    with bench.stage(Behaviour(DELAY_MS, extra_flags=["--voice"])) as stage:
        # A copy, so that the speech cache starts empty and is deleted afterwards.
        project = shutil.copytree(BENCHES / "voice", stage.folder / "project")
        url = stage.server.url
        command = [str(bench.ringers().program), "run", script.scenario, "-C", str(project)]
        command += [f"--set=agent.url={url}/voice"]
        command += [f"--set=speech.{table}.url={url}/speech/v1" for table in ("speak", "listen")]
        command += ["--seed", "1", "--out", str(stage.folder / RUN_FOLDER)]
        command += [f"--repeat={calls}", f"--concurrency={calls}", f"--ramp={script.ramp_s}s"]
        cost = stage.run(command, {}, exit_codes=EXIT_CODES)
        written = stage.folder / RUN_FOLDER / "summary.json"
        summary = json.loads(written.read_bytes()) if written.exists() else {}
        if not summary.get("voice"):
            raise BenchError(f"Ringers placed no spoken call\n{cost.stderr}")
        return Run(calls, script, cost, summary, _server_figures(stage))


def _server_figures(stage: Stage) -> dict[str, Any]:
    """The yardstick counts a call when it reads the close, which may be after Ringers has gone."""
    deadline = time.monotonic() + LAST_CLOSE_S
    while (stats := stage.server.stats())["open_sockets"]:
        if time.monotonic() > deadline:
            raise BenchError(f"the yardstick still has {stats['open_sockets']:,} sockets open")
        time.sleep(0.05)
    figures: dict[str, Any] = stats["voice"]
    return figures


def _search(first: Run, run: Callable[[int], Run], fewest: int, most: int) -> list[Run]:
    """Doubles or halves until one size holds and another does not, then closes in between them."""
    runs = [first]
    while True:
        held = max((one.calls for one in runs if one.holds), default=None)
        failed = min((one.calls for one in runs if not one.holds), default=None)
        if held and failed and failed > max(held * PRECISION, held + 1):
            calls = round(math.sqrt(held * failed))
        elif held and not failed and held < most:
            calls = held * 2
        elif failed and not held and failed > fewest:
            calls = failed // 2
        else:
            return sorted(runs, key=lambda one: one.calls)
        runs.append(run(calls))


def _figures(run: Run, start_up: Run) -> str:
    kib = (run.cost.peak_rss_kib - start_up.cost.peak_rss_kib) / (run.calls - 1)
    reported, true = run.summary["voice"]["raw_ms"], run.server["delay_ms"]
    both = (run.sent, run.server)
    on_time = (run.sent_on_time, run.came_on_time)
    rows = [
        ["Calls lost", f"{run.lost:,}", "", "0"],
        ["Frames", *(f"{side['frames']:,}" for side in both), ""],
        ["Frames within 5 ms", *(f"{share:.2%}" for share in on_time), f"{ON_TIME:.0%}"],
        ["Latest frame, ms", *(f"{side['latest_frame_ms']:,.1f}" for side in both), ""],
        ["Frames not timed", "", f"{run.server['untimed_frames']:,}", ""],
        [
            "KiB per live call",
            f"{kib:,.1f}",
            "",
            f"under {MOST_KB * 1000 / 1024:.0f} ({MOST_KB} KB)",
        ],
        ["Share of a core", f"{run.core_share:.1%}", "", ""],
    ]
    for rank in ("p50", "p99"):
        errors = (_error_ms(side[rank]) for side in (reported, true))
        rows.append([f"Mouth to ear, {rank} less {DELAY_MS:,} ms", *errors, ""])
    return section(
        "Spoken calls",
        f"One run of {run.calls:,} scripted calls, each of "
        f"{FRAME_S * run.sent['frames'] / run.calls:.0f} s, started over {run.script.ramp_s} s. "
        f"The agent answers {DELAY_MS:,} ms after the caller's last sound. "
        "The yardstick times the caller's frames by the kernel's receive stamps.",
        ["Figure", "Ringers", "As the yardstick saw it", "Target"],
        rows,
    )


def _error_ms(measured_ms: float | None) -> str:
    return "n/a" if measured_ms is None else f"{measured_ms - DELAY_MS:+,.1f}"


def _capacity(runs: list[Run]) -> str:
    return section(
        "Most spoken calls on one core",
        f"A size holds if no call is lost, and {ON_TIME:.0%} of frames are within 5 ms by both "
        f"counts. The goal is {GOAL:,} calls. {_finding(runs)}",
        [
            "Calls",
            "Holds",
            "Lost",
            "Sent on time",
            "Came on time",
            "Share of a core",
            "Yardstick's own frames on time",
        ],
        (
            [
                f"{run.calls:,}",
                "yes" if run.holds else "no",
                f"{run.lost:,}",
                f"{run.sent_on_time:.2%}",
                f"{run.came_on_time:.2%}",
                f"{run.core_share:.0%}",
                f"{run.yardstick_on_time:.2%}",
            ]
            for run in runs
        ),
    )


def _finding(runs: list[Run]) -> str:
    held = [run.calls for run in runs if run.holds]
    most = f"The most that held is **{max(held):,}**." if held else "**No size held.**"
    failed = next((run for run in runs if not run.holds), None)
    if failed is None:
        return f"{most} The search goes no higher."
    if failed.yardstick_on_time >= ON_TIME:
        return f"{most} At {failed.calls:,} the yardstick kept time, so Ringers was the limit."
    if failed.sent_on_time >= ON_TIME:
        return f"{most} At {failed.calls:,} **the yardstick was the limit**, and not Ringers."
    return (
        f"{most} At {failed.calls:,} both fell behind, "
        "so **the limit may be the yardstick's or the machine's**."
    )
