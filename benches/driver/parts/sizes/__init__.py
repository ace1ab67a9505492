"""What does each command cost on an input of a usual size, and on ten times that?"""

from ...bench import Bench, progress
from ...markdown import ratio, section
from ...yardstick import Behaviour
from . import calls, projects, stand_in
from .desk import Desk, Row

FACTOR = 10
CASES = (*calls.CASES, *projects.CASES)


def measure(bench: Bench) -> str:
    rows = []
    with stand_in.serve() as url:
        for case in CASES:
            costs = []
            for scale in (1, FACTOR):
                progress(f"{case.__name__.replace('_', ' ')}, at {scale}x")
                with bench.stage(Behaviour()) as stage:
                    costs.append(list(case(Desk(bench, stage, url, scale))))
            rows += [_cells(*pair) for pair in zip(*costs, strict=True)]
    return section(
        "Sizes",
        f"One run of each on one core, start-up included. The bold number grows {FACTOR} times.",
        ["What", "Usual size", "CPU-seconds", f"At {FACTOR}x", "Ratio", f"Peak MiB at {FACTOR}x"],
        rows,
    )


def _cells(usual: Row, large: Row) -> list[str]:
    (what, size, small), (_, _, big) = usual, large
    seconds = [f"{cost.cpu_s:.2f}" for cost in (small, big)]
    peak = f"{big.peak_rss_kib / 1024:,.0f}"
    return [what, size, *seconds, ratio([big.cpu_s], [small.cpu_s]), peak]
