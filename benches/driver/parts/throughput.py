"""How many turns does a tool get from a second of CPU?"""

from collections.abc import Sequence
from dataclasses import replace

from ..bench import Bench
from ..markdown import ratio, section, spread
from ..tools import Locust, Ringers, Tool
from ..workload import TURNS, Workload
from ..yardstick import Behaviour

CONVERSATIONS = 5_000
CONCURRENCY = 64


def over_http(bench: Bench) -> str:
    streamed = [
        replace(tool, name=f"{tool.name}, streamed", streamed=True)
        for tool in bench.tools
        if isinstance(tool, Ringers)
    ]
    return _measure(bench, "Throughput", [*bench.tools, *streamed], Behaviour())


def over_https(bench: Bench) -> str:
    # Locust's fast client verifies no certificate by default, so it would do less work.
    tools = [tool for tool in bench.tools if not isinstance(tool, Locust)]
    return _measure(bench, "Throughput over TLS", tools, Behaviour(tls=True))


def _measure(bench: Bench, title: str, tools: Sequence[Tool], behaviour: Behaviour) -> str:
    work = Workload(bench.size(CONVERSATIONS), CONCURRENCY)
    samples = bench.compare(tools, work, behaviour)
    rates = {name: [s.turns_per_cpu_s for s in rounds] for name, rounds in samples.items()}
    return section(
        title,
        f"{work.conversations:,} calls of {TURNS} turns, {CONCURRENCY} at once, with no delays.",
        ["Tool", "Turns per CPU-second", "Ratio to k6", "Peak RSS, MiB"],
        (
            [
                name,
                spread(rates[name]),
                ratio(rates[name], rates.get("k6")),
                spread([sample.loaded.cost.peak_rss_kib / 1024 for sample in rounds]),
            ]
            for name, rounds in samples.items()
        ),
    )
