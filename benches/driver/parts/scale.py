"""Can Ringers hold ten thousand calls at once, and does its memory grow with a run's length?"""

from ..bench import Bench
from ..errors import BenchError
from ..markdown import ratio, section
from ..workload import Workload
from ..yardstick import Behaviour

LIVE = 10_000
DELAY_MS = 1_000
RAMP_S = 5
RUN_LENGTHS = (50_000, 500_000)
CONCURRENCY = 64


def measure(bench: Bench) -> str:
    return f"{_many_at_once(bench)}\n{_long_runs(bench)}"


def _many_at_once(bench: Bench) -> str:
    live = bench.size(LIVE)
    work = Workload(live, live, ramp_s=RAMP_S)
    sample = bench.sample(bench.ringers(), work, Behaviour(DELAY_MS, DELAY_MS))
    summary = sample.loaded.report.details
    peak_live = summary["load"]["peak_live"]
    if peak_live != live:
        raise BenchError(f"Ringers had at most {peak_live:,} calls live, not {live:,}")
    return section(
        "Calls live at once",
        f"One run. Calls start over {RAMP_S} s; agent and caller each take {DELAY_MS:,} ms.",
        ["Live at once", "Passed", "Dropped", "Peak RSS, MiB", "KiB per live call"],
        [
            [
                f"{peak_live:,}",
                f"{summary['verdicts']['pass']:,}",
                f"{summary['calls']['dropped']:,}",
                f"{sample.loaded.cost.peak_rss_kib / 1024:,.0f}",
                f"{sample.rss_kib / sample.conversations:,.1f}",
            ]
        ],
    )


def _long_runs(bench: Bench) -> str:
    peak_mib = {}
    for calls in map(bench.size, RUN_LENGTHS):
        trial = bench.trial(bench.ringers(), Workload(calls, CONCURRENCY), Behaviour())
        peak_mib[calls] = trial.cost.peak_rss_kib / 1024
    shortest = peak_mib[min(peak_mib)]
    return section(
        "Memory and run length",
        f"One run each, {CONCURRENCY} at once, with no delays.",
        ["Calls", "Peak RSS, MiB", "Ratio to the shorter run"],
        ([f"{n:,}", f"{mib:,.1f}", ratio([mib], [shortest])] for n, mib in peak_mib.items()),
    )
