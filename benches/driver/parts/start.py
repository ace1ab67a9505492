"""How long does a user wait for the small things?"""

from collections import defaultdict

from .. import process
from ..bench import Bench, scratch
from ..markdown import section, spread
from ..workload import Workload
from ..yardstick import Behaviour

REPEATS = 5
MANY = 1000


def measure(bench: Bench) -> str:
    seconds: dict[str, list[float]] = defaultdict(list)
    with scratch() as folder:

        def ringers(words: str) -> float:
            command = [str(bench.ringers().program), *words.split()]
            return process.run(command, {}, bench.tool_core, folder).wall_s

        ringers("init starter")
        ringers("init large")
        starter = sorted((folder / "starter/scenarios").iterdir())
        for number in range(len(starter), MANY):
            text = starter[number % len(starter)].read_text()
            (folder / f"large/scenarios/copy-{number}.toml").write_text(text)
        for _ in range(bench.rounds * REPEATS):
            seconds["`--help`"].append(ringers("--help"))
            seconds["`check`, on the starter suite"].append(ringers("check -C starter"))
            seconds[f"`check`, on {MANY:,} scenarios"].append(ringers("check -C large"))
            for tool in bench.tools:
                trial = bench.trial(tool, Workload(1, 1), Behaviour())
                seconds[f"One call, by {tool.name}"].append(trial.cost.wall_s)
    return section(
        "Starting",
        "By the clock, on one core, with the shell that starts each command.",
        ["Command", "Milliseconds"],
        ([name, spread([1000 * each for each in all_], 1)] for name, all_ in seconds.items()),
    )
