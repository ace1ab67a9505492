"""The command line of `benches/run`."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from . import machine, programs
from .bench import Bench
from .errors import BenchError
from .parts import (
    capacity,
    exchange,
    latency,
    protocols,
    scale,
    sizes,
    soak,
    sockets,
    stall,
    start,
    throughput,
    voice,
)
from .tools import K6, Locust, Ringers, Tool

# Each part, and the tools that it measures.
PARTS: dict[str, tuple[Callable[[Bench], str], set[str]]] = {
    "throughput": (throughput.over_http, {"ringers", "k6", "locust"}),
    "tls": (throughput.over_https, {"ringers", "k6"}),
    "sockets": (sockets.measure, {"ringers", "k6"}),
    "protocols": (protocols.measure, {"ringers"}),
    "latency": (latency.measure, {"ringers", "k6", "locust"}),
    "scale": (scale.measure, {"ringers"}),
    "stall": (stall.measure, {"ringers"}),
    "capacity": (capacity.measure, {"ringers"}),
    "start": (start.measure, {"ringers", "k6"}),
    "soak": (soak.measure, {"ringers"}),
    "voice": (voice.measure, {"ringers"}),
    "exchange": (exchange.measure, {"ringers"}),
    "sizes": (sizes.measure, {"ringers"}),
}


def main() -> None:
    args = _parse_arguments()
    # Unwind as for Ctrl-C, so that the server and the tool are stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        bench = _set_up(args)
        print(_heading(bench), flush=True)
        for name in args.parts:
            measure, _ = PARTS[name]
            print(measure(bench), flush=True)
    except BenchError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="benches/run", description="Benchmarks Ringers beside k6 and Locust, as Markdown."
    )
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: throughput)")
    add("--ringers", type=Path, metavar="PATH", help="measure this binary, and do not build one")
    add("--rounds", type=int, default=3, metavar="N", help="runs of each tool (default: 3)")
    add("--skip", action="append", choices=["ringers", "k6", "locust"], help="leave a tool out")
    add("--quick", action="store_true", help="use small sizes, only to see that everything works")
    add("--megabytes", type=int, default=1000, metavar="N", help="exchange's file (default: 1000)")
    parser.set_defaults(parts=["throughput"], skip=[])
    args = parser.parse_args()
    for name in args.parts:
        if name not in PARTS:
            parser.error(f"no part is called {name!r}; choose from {', '.join(PARTS)}")
        if not PARTS[name][1].difference(args.skip):
            parser.error(f"--skip leaves {name} with no tool to measure")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    if args.megabytes < 1:
        parser.error("--megabytes must be at least 1")
    if args.ringers and not (args.ringers.is_file() and os.access(args.ringers, os.X_OK)):
        parser.error(f"{args.ringers} is not an executable file")
    return args


def _set_up(args: argparse.Namespace) -> Bench:
    if sys.platform != "linux":
        raise BenchError("the benchmark needs Linux, to pin processes and to read their cost")
    server_core, tool_core = machine.two_cores()
    machine.raise_open_file_limit()
    wanted = {tool for name in args.parts for tool in PARTS[name][1]}.difference(args.skip)

    # Look for the peers first: a missing one should not be news after a long build.
    if "exchange" in args.parts:
        programs.find("jq")
    tools: list[Tool] = []
    if "k6" in wanted:
        tools.append(K6("k6", programs.find("k6")))
    if "locust" in wanted:
        tools.append(Locust("Locust", programs.find("locust")))
    if "ringers" in wanted:
        binary = args.ringers or programs.build(programs.REPOSITORY, "ringers")
        tools.insert(0, Ringers("Ringers", binary.absolute()))
    return Bench(tools, server_core, tool_core, args.rounds, args.quick, args.megabytes)


def _heading(bench: Bench) -> str:
    lines = [
        f"- Machine: {machine.describe()}",
        f"- Versions: {', '.join(programs.version(tool.program) for tool in bench.tools)}",
        f"- Rounds: {bench.rounds}. Figures are medians, with the range in brackets.",
    ]
    if bench.quick:
        lines.append("- Run with `--quick`: these figures mean nothing.")
    return "\n".join(lines) + "\n"
