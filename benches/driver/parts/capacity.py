"""Does `ringers capacity` find the rate at which an agent of known capacity starts to queue?"""

import json

from ..bench import Bench, progress
from ..errors import BenchError
from ..markdown import ratio, section, spread
from ..workload import TOOL_CALLS, TURNS
from ..yardstick import Behaviour

SLOTS = 100
AGENT_MS = 200
# A turn with a tool call is two requests, so with no queue the p95 is twice the agent's delay.
GATE_MS = round(2 * AGENT_MS * 1.25)


def measure(bench: Bench) -> str:
    slots = bench.size(SLOTS)
    knee = slots / ((TURNS + TOOL_CALLS) * AGENT_MS / 1000)
    found = [_search(bench, slots) for _ in range(bench.rounds)]
    return section(
        "Capacity search",
        f"The agent serves {slots} requests at once, in {AGENT_MS} ms each, and a call makes "
        f"{TURNS + TOOL_CALLS}. The gate is a p95 of {GATE_MS} ms, a quarter above that at rest.",
        ["True knee, calls/s", "Found, calls/s", "Ratio"],
        [[f"{knee:.1f}", spread(found, decimals=1), ratio(found, [knee])]],
    )


def _search(bench: Bench, slots: int) -> float:
    ringers = bench.ringers()
    progress(f"{ringers.name}: searching for the capacity of {slots} slots")
    with bench.stage(Behaviour(AGENT_MS, extra_flags=[f"--capacity={slots}"])) as stage:
        command = ringers.subcommand("capacity", stage.server.url)
        command += ["--set", f"gate.first_p95={GATE_MS}ms", "--out", str(stage.folder / "search")]
        search = stage.run([*command, "--json"], env={})
        if hits := stage.server.stats()["backend_hits"]:
            raise BenchError(f"Ringers reached the backend: {hits}")
    return float(json.loads(search.stdout)["rate"])
