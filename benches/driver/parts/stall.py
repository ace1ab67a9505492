"""When the agent freezes, does Ringers report the whole freeze and keep starting calls on time?"""

import json
from pathlib import Path

from ..bench import Bench, progress
from ..errors import BenchError
from ..markdown import section, spread
from ..tools import RUN_FOLDER, passing_summary
from ..workload import Workload
from ..yardstick import Behaviour

RATE = 100
DURATION_S = 20
STALL_AT_S = 8
STALL_S = 3
DELAY_MS = 100


def measure(bench: Bench) -> str:
    rate = bench.size(RATE)
    rounds = [_one_round(bench, rate) for _ in range(bench.rounds)]
    return section(
        "A stalled agent",
        f"{rate} calls a second, evenly, for {DURATION_S} s, with no tools. Agent and caller each "
        f"take {DELAY_MS} ms, and after {STALL_AT_S} s the agent freezes for {STALL_S} s.",
        ["Figure", "ms"],
        ([name, spread([figures[name] for figures in rounds], decimals=1)] for name in rounds[0]),
    )


def _one_round(bench: Bench, rate: int) -> dict[str, float]:
    ringers = bench.ringers()
    progress(f"{ringers.name}: {rate} calls a second through a stall")
    stall = [f"--stall-at-s={STALL_AT_S}", f"--stall-for-s={STALL_S}"]
    load = ["--rate", f"{rate}/s", "--duration", f"{DURATION_S}s", "--arrivals", "even"]
    with bench.stage(Behaviour(DELAY_MS, DELAY_MS, extra_flags=stall)) as stage:
        stage.run(ringers.run_command(stage.server.url, stage.folder, load, tools=False), env={})
        stats = stage.server.stats()
        summary = passing_summary(stage.folder)
        latest_start_ms = _latest_start_ms(stage.folder / RUN_FOLDER / "calls.jsonl")

    calls = summary["calls"]["finished"]
    # An arrival at the very first or last instant may fall either side of the run.
    if abs(calls - rate * DURATION_S) > 1:
        raise BenchError(f"Ringers placed {calls:,} calls, not {rate * DURATION_S:,}")
    Workload(calls, calls, tools=False).verify(ringers.name, stats, ringers.preflights)
    reported, true = summary["latency"]["first_ms"], stats["ttft_ms"]
    return {
        "p99, Ringers": reported["p99"],
        "p99, server": true["p99"],
        "Maximum, Ringers": reported["max"],
        "Maximum, server": true["max"],
        "Longest delay in starting a call": latest_start_ms,
    }


def _latest_start_ms(record: Path) -> float:
    with record.open("rb") as lines:
        return float(max(c["started_ms"] - c["planned_ms"] for c in map(json.loads, lines)))
