"""Projects that grow in one way or another, and the commands that need no record."""

import json
from collections.abc import Iterator
from random import Random

from ...machine import free_port
from . import inputs
from .calls import RUN, read
from .desk import DIRECT, Desk, Row, expect
from .stand_in import speech

TURNS = 8


def many_scenarios(desk: Desk) -> Iterator[Row]:
    count = desk.grown(100)
    size = f"**{count:,}** scenarios, a call each"
    desk.starter()
    for number in range(count):
        name = f"visit-{number}x" if number else "visit"
        own = f'{{name="own-{number}", kind="says", never=\'(?i)\\bcode \\w+ {number}\\b\'}},\n]'
        text = inputs.scripted(TURNS, number).removesuffix("]\n") + own
        desk.write(f"scenarios/{name}.toml", f'tags = ["team-{number // 10}"]\n{text}')
    yield "`check`", size, desk.saying("check", f"{count:,} scenarios")
    yield "`run`", size, desk.place(RUN, count, TURNS)
    yield from read(desk, size, count, "show", "grade", "report", "compare", "promote")


def _small_run(desk: Desk, size: str) -> Iterator[Row]:
    calls = desk.fixed(100)
    yield f"`run`, {calls} calls", size, desk.place(RUN, calls, TURNS)


def many_tools(desk: Desk) -> Iterator[Row]:
    count, random = desk.grown(50), Random(1)
    size = f"**{count}** tools, 10 mocks each"
    schema = {"type": "object", "properties": {"id": {"type": "integer"}}}
    functions = [
        {"name": f"getThing{n}", "description": speech(random, 20), "parameters": schema}
        for n in range(count)
    ]
    tools = [{"type": "function", "function": function} for function in functions]
    desk.starter()
    desk.write("scenarios/visit.toml", inputs.scripted(TURNS))
    desk.write("tools.json", json.dumps(tools))
    yield "`init --tools`", size, desk.saying("init drafted --tools tools.json", f"{count} tools")
    own = json.loads((desk.folder / "agent/tools.json").read_text())
    desk.write("agent/tools.json", json.dumps(own + tools))
    mock = '[[mocks]]\ntool = "getThing{}"\nwhen.id = {}\nreturns.owner = "{{{{ caller.name }}}}"\n'
    mocks = "".join(mock.format(n, key) for n in range(count) for key in range(10))
    reads = "".join(f'tools.getThing{n}.access = "read"\n' for n in range(count))
    desk.write("mocks/things.toml", reads + mocks)
    yield "`check`", size, desk.saying("check", "1 scenario")
    yield from _small_run(desk, size)

    requests = desk.fixed(1000)

    def call_tools() -> None:
        url = desk.await_output(r"http://127\.0\.0\.1:\d+")
        for n in range(requests):
            with DIRECT.open(f"{url}/tools/getThing{n % count}", b'{"id": 9}') as reply:
                expect("a mock's answer", list(json.load(reply)), ["owner"])

    listen = f"--set gateway.listen=127.0.0.1:{free_port()}"
    cost = desk.ringers(f"gateway {listen}", client=call_tools, exit_codes=(130,))
    yield f"`gateway`, {requests:,} requests", size, cost


def many_people(desk: Desk) -> Iterator[Row]:
    personas, accounts, random = desk.grown(50), desk.grown(5000), Random(1)
    size = f"**{personas}** personas, **{accounts:,}** accounts"
    desk.starter()
    for number in range(personas):
        desk.write(f"personas/kind-{number}.toml", f"manner = {json.dumps(speech(random, 20))}")
    rows = "".join(",".join(inputs.person(n).values()) + ",gold\n" for n in range(accounts))
    desk.write("accounts.csv", f"name,phone,email,plan\n{rows}")
    for number in range(10):
        text = f'identity.csv = "accounts.csv"\n{inputs.scripted(TURNS, number)}'
        desk.write(f"scenarios/visit-{number}x.toml", text)
    yield "`check`", size, desk.saying("check", "10 scenarios")
    yield from _small_run(desk, size)


def large_files(desk: Desk) -> Iterator[Row]:
    """At ten times the size, each is near its limit."""

    def megabytes(name: str, text: str) -> str:
        return f"**{desk.write(name, text).stat().st_size / 1e6:.0f}** MB"

    desk.starter()
    desk.write("scenarios/visit.toml", inputs.scripted(TURNS))
    size = megabytes("data/orders.json", inputs.orders(desk.grown(6000)))
    yield "`check`", f"{size} in `data/`", desk.saying("check", "1 scenario")
    desk.write("data/orders.json", "{}")

    people = (inputs.person(n).values() for n in range(desk.grown(100_000)))
    rows = "".join(",".join(person) + ",gold\n" for person in people)
    size = megabytes("accounts.csv", f"name,phone,email,plan\n{rows}")
    desk.write("scenarios/visit.toml", f'identity.csv = "accounts.csv"\n{inputs.scripted(TURNS)}')
    yield "`check`", f"{size} of accounts", desk.saying("check", "1 scenario")
    desk.write("scenarios/visit.toml", inputs.scripted(TURNS))

    calls, random = desk.grown(20_000), Random(1)
    lines = [f'{("caller", "agent")[n % 2]},"{speech(random, 15)}"\n' for n in range(10)]
    rows = "".join(f"c{call},{line}" for call in range(calls) for line in lines)
    size = megabytes("calls.csv", f"call,role,text\n{rows}")
    yield "`import`", f"{size} of CSV", desk.counting("import calls.csv --out sheet", calls)


def starting_out(desk: Desk) -> Iterator[Row]:
    count, random = desk.grown(100), Random(1)
    tasks = [
        {
            "id": f"task-{n}",
            "user_scenario": {"instructions": speech(random, 80)},
            "evaluation_criteria": {
                "actions": [{"name": f"change_order_{n % 20}", "arguments": {"id": n}}],
                "communicate_info": [f"{n}.50"],
            },
        }
        for n in range(count)
    ]
    desk.write("tasks.json", json.dumps(tasks))
    cost = desk.ringers("import --scenarios tasks.json --out tasks")
    expect("imported scenarios", len(list(desk.folder.glob("tasks/scenarios/*"))), count)
    yield "`import --scenarios`", f"**{count}** tasks", cost
    calls = desk.grown(500)
    demo = f"demo --profile mended --seed 1 --calls {calls} --concurrency 500 --out demo"
    yield "`demo`, built-in caller", f"**{calls}** calls", desk.counting(demo, calls)
    yield "`init`", "fixed", desk.saying("init", "Wrote a starter")
    cost = desk.ringers("schemas")
    expect("a schema", (desk.folder / ".schemas/scenario.json").exists(), True)
    yield "`schemas`", "fixed", cost


CASES = (many_scenarios, many_tools, many_people, large_files, starting_out)
