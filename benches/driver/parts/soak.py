"""Do memory and descriptors stay flat for 20 minutes, against an agent that misbehaves?"""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path

from .. import process, unruly
from ..bench import Bench, progress, scratch
from ..errors import BenchError
from ..markdown import section

SECONDS = 1200
CALLS_PER_SECOND = 20
STRETCHES = 4
SETTINGS = '[agent]\nurl = "{url}"\ntools = "inline"\ntimeout = "3s"\n'
SCENARIO = """script = ["Hello, I am {{ caller.name }}.", "Book it.", "And another.", "Thanks."]
checks = [{ name = "brief", kind = "talk_ratio", max = 0.9 }]
"""


def measure(bench: Bench) -> str:
    seconds = bench.size(SECONDS)
    progress(f"Ringers: {CALLS_PER_SECOND} calls a second for {seconds:,} s")
    with scratch() as folder, unruly.serve() as url:
        (folder / "scenarios").mkdir()
        (folder / "ringers.toml").write_text(SETTINGS.format(url=url))
        (folder / "scenarios/soak.toml").write_text(SCENARIO)
        words = f"run --rate {CALLS_PER_SECOND}/s --duration {seconds}s --seed 1 --out run"
        command = process.pinned(bench.tool_core, [str(bench.ringers().program), *words.split()])
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as run:
            samples = [_sample(run) for _ in range(seconds - 1)]
        summary = json.loads((folder / "run/summary.json").read_text())
    calls, verdicts = summary["calls"], summary["verdicts"]
    if calls["finished"] != calls["planned"]:
        raise BenchError(f"calls were lost: {calls}")

    def row(stretch: int) -> list[str]:
        start, end = (seconds * edge // STRETCHES for edge in (stretch, stretch + 1))
        memory, descriptors = zip(*samples[start:end], strict=True)
        return [
            f"{start:,} to {end:,}",
            f"{statistics.median(memory):.1f}",
            f"{max(memory):.1f}",
            f"{statistics.median(descriptors):.0f}",
            f"{max(descriptors)}",
        ]

    return section(
        "Soak",
        f"All {calls['finished']:,} calls were recorded: {verdicts}.",
        ["Seconds", "Median RSS, MiB", "Most", "Median descriptors", "Most"],
        map(row, range(STRETCHES)),
    )


def _sample(run: subprocess.Popen[bytes]) -> tuple[float, int]:
    """Resident MiB and open descriptors, a second from now."""
    time.sleep(1)
    if run.poll() is not None:
        raise BenchError(f"Ringers ended early, with exit code {run.returncode}")
    pages = int(Path(f"/proc/{run.pid}/statm").read_text().split()[1])
    descriptors = list(Path(f"/proc/{run.pid}/fd").iterdir())
    return pages * os.sysconf("SC_PAGESIZE") / 2**20, len(descriptors)
