"""What does a call over a WebSocket cost, in CPU and in memory?"""

from statistics import median

from ..bench import Bench
from ..errors import BenchError
from ..markdown import ratio, section, spread
from ..tools import K6, K6Socket, Ringers, RingersOver, Tool
from ..workload import TURNS, Workload
from ..yardstick import Behaviour

CONVERSATIONS = 4_000
CONCURRENCY = 64
K6_MODULES = ("k6/ws", "k6/experimental/websockets")
LIVE = 5_000
# The ramp is shorter than a call, so every call is still live when the last one starts.
DELAY_MS = 1_500
RAMP_S = 5


def measure(bench: Bench) -> str:
    sections = [_throughput(bench)]
    if any(isinstance(tool, Ringers) for tool in bench.tools):
        sections.append(_memory(bench))
    return "\n".join(sections)


def _throughput(bench: Bench) -> str:
    tools: list[Tool] = []
    for tool in bench.tools:
        if isinstance(tool, Ringers):
            tools.append(RingersOver(tool.name, tool.program, profile="websocket"))
        elif isinstance(tool, K6):
            tools += [K6Socket(module, tool.program) for module in K6_MODULES]
    work = Workload(bench.size(CONVERSATIONS), CONCURRENCY, tools=False)
    samples = bench.compare(tools, work, Behaviour())
    rates = {name: [s.turns_per_cpu_s for s in rounds] for name, rounds in samples.items()}
    better_k6 = max((rates[name] for name in K6_MODULES if name in rates), key=median, default=None)
    return section(
        "Throughput over a WebSocket",
        f"{work.conversations:,} calls of {TURNS} turns, {CONCURRENCY} at once, with no delays and "
        "no tools. Each call opens a socket, and asks the caller's model over HTTP each turn.",
        ["Tool", "Turns per CPU-second", "Ratio to the better k6 module"],
        ([name, spread(rounds), ratio(rounds, better_k6)] for name, rounds in rates.items()),
    )


def _memory(bench: Bench) -> str:
    live = bench.size(LIVE)
    ringers = RingersOver("Ringers", bench.ringers().program, profile="websocket")
    work = Workload(live, live, tools=False, ramp_s=RAMP_S, scripted=True)
    samples = bench.compare([ringers], work, Behaviour(DELAY_MS))[ringers.name]
    fewest = min(sample.loaded.server_stats["peak_open_sockets"] for sample in samples)
    if fewest < live:
        raise BenchError(f"Ringers had at most {fewest:,} sockets open, not {live:,}")
    return section(
        "Memory per open socket",
        f"Ringers, with scripted callers. Calls start over {RAMP_S} s; "
        f"the agent takes {DELAY_MS:,} ms.",
        ["Open at once", "Peak RSS, MiB", "KiB per live call"],
        [
            [
                f"{live:,}",
                spread([sample.loaded.cost.peak_rss_kib / 1024 for sample in samples]),
                spread([sample.rss_kib / sample.conversations for sample in samples], decimals=1),
            ]
        ],
    )
