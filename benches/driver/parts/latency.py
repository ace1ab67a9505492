"""With thousands of calls live, how much of the latency that a tool reports is its own?"""

from collections.abc import Iterator
from statistics import median

from ..bench import Bench, Sample
from ..markdown import ratio, section, spread
from ..tools import Peer
from ..workload import Workload
from ..yardstick import Behaviour

DELAY_MS = 500
CONCURRENCIES = (1_000, 5_000)
# The ramp is shorter than a call, so every call is still live when the last one starts.
RAMPS_S = (0, 5)


def measure(bench: Bench) -> str:
    # Ringers times turns and the peers time requests. Without tools these are the same thing.
    workloads = [
        Workload(live, live, tools=False, ramp_s=ramp_s)
        for live in map(bench.size, CONCURRENCIES)
        for ramp_s in RAMPS_S
    ]
    return section(
        "Latency error and memory",
        f"Agent and caller each take {DELAY_MS} ms, and no tools are called. "
        "The error is the tool's p99 agent latency less the server's own.",
        ["Tool", "At once", "Start", "p99 error, ms", "Ratio to better peer", "KiB per live call"],
        (row for work in workloads for row in _rows(bench, work)),
    )


def _rows(bench: Bench, work: Workload) -> Iterator[list[str]]:
    samples = bench.compare(bench.tools, work, Behaviour(DELAY_MS, DELAY_MS))
    errors = {name: [_p99_error_ms(s) for s in rounds] for name, rounds in samples.items()}
    peer_errors = [errors[tool.name] for tool in bench.tools if isinstance(tool, Peer)]
    better_peer = min(peer_errors, key=median) if peer_errors else None
    for name, rounds in samples.items():
        yield [
            name,
            f"{work.concurrency:,}",
            f"over {work.ramp_s} s" if work.ramp_s else "together",
            spread(errors[name], decimals=1),
            ratio(errors[name], better_peer),
            spread([sample.rss_kib / sample.conversations for sample in rounds], decimals=1),
        ]


def _p99_error_ms(sample: Sample) -> float:
    true_p99_ms: float = sample.loaded.server_stats["ttft_ms"]["p99"]
    return sample.loaded.report.agent_p99_ms - true_p99_ms
