"""Calls that grow in one way or another, and the commands that read their record."""

import json
import re
import shutil
from collections.abc import Callable, Iterator

from ...process import Finished
from ...programs import BENCHES
from ..exchange import FORMATS
from ..protocols import PROTOCOLS
from . import inputs
from .desk import DIRECT, Desk, Row, expect

RUN = "run"
SHARDS = 5
JUDGED = 'checks = [{name="open", kind="judge", requirement="The agent said that it is an AI."}]'


def read(desk: Desk, size: str, calls: int, *names: str) -> Iterator[Row]:
    """Measures these readers, or all, on the desk's run."""
    for name in names or READERS:
        yield f"`{name}`", size, READERS[name](desk, calls)


def _last_call(desk: Desk) -> str:
    """The one that takes longest to find."""
    *_, grade = desk.lines(f"{RUN}/grades.jsonl")
    return str(grade["call"])


def _export(name: str) -> Callable[[Desk, int], Finished]:
    return lambda desk, calls: desk.saying(f"export {RUN} --to {name}", f"Exported {calls:,} call")


def _exported(desk: Desk, calls: int) -> str:
    """The run as production calls, which `monitor` does not leave out."""
    records = [json.loads(line) for line in _export("openai")(desk, calls).stdout.splitlines()]
    lines = (json.dumps({"messages": each["messages"], "tools": each["tools"]}) for each in records)
    return desk.write("calls.jsonl", "".join(f"{line}\n" for line in lines)).name


def _import(desk: Desk, calls: int) -> Finished:
    return desk.counting(f"import {_exported(desk, calls)} --out imported", calls)


def _monitor(desk: Desk, calls: int) -> Finished:
    cost = desk.ringers("monitor --out monitored", stdin=desk.folder / _exported(desk, calls))
    expect("calls that monitor graded", len(list(desk.lines("monitored/grades.jsonl"))), calls)
    return cost


def _compare(desk: Desk, calls: int) -> Finished:
    shutil.copytree(desk.folder / RUN, desk.folder / "again")
    cost = desk.ringers(f"compare {RUN} again")
    expect("compare's page", (desk.folder / "again/compare.html").exists(), True)
    return cost


def _calibrate(desk: Desk, calls: int) -> Finished:
    rows = (f"{grade['call']},books,pass\n" for grade in desk.lines(f"{RUN}/grades.jsonl"))
    desk.write("labels.csv", "call,check,label\n" + "".join(rows))
    return desk.saying(f"calibrate {RUN} --labels labels.csv", rf"\b({calls}|{calls:,})\b")


def _review(desk: Desk, calls: int) -> Finished:
    def open_page() -> None:
        with DIRECT.open(desk.await_output(r"http://127\.0\.0\.1:\d+/\w+/")) as page:
            expect("a call on review's page", b"visit" in page.read(), True)

    return desk.ringers(f"review {RUN}", client=open_page)


def _judged(desk: Desk, calls: int) -> Finished:
    shutil.copytree(desk.folder / RUN, desk.folder / "judged")
    check = desk.write("checks/judged.toml", JUDGED)
    cost = desk.counting("grade judged", calls)
    check.unlink()
    grades = desk.lines("judged/grades.jsonl")
    results = [c["result"] for grade in grades for c in grade["checks"] if c["name"] == "open"]
    expect("calls that the judge passed", results.count("pass"), calls)
    return cost


def _drafting(words: str, file: str) -> Callable[[Desk, int], Finished]:
    """A command that must add `file` to the project. What it adds is then taken out."""

    def measure(desk: Desk, calls: int) -> Finished:
        before = set(desk.folder.glob("*/*.toml"))
        cost = desk.ringers(words)
        expect(f"{file} after {words}", (desk.folder / file).exists(), True)
        for added in set(desk.folder.glob("*/*.toml")) - before:
            added.unlink()
        return cost

    return measure


def _promote(desk: Desk, calls: int) -> Finished:
    call = _last_call(desk)
    return _drafting(f"promote {RUN} {call}", f"scenarios/regression-{call}.toml")(desk, calls)


READERS: dict[str, Callable[[Desk, int], Finished]] = {
    "show": lambda desk, calls: desk.counting(f"show {RUN}", calls),
    "show CALL": lambda desk, _: desk.saying(f"show {RUN} {_last_call(desk)}", "is recorded"),
    "grade": lambda desk, calls: desk.counting(f"grade {RUN}", calls),
    "grade, judged": _judged,
    "report": lambda desk, _: desk.saying(f"report {RUN}", r"report\.html"),
    "compare": _compare,
    "calibrate": _calibrate,
    "review": _review,
    **{f"export --to {name}": _export(name) for name in FORMATS},
    "import": _import,
    "monitor": _monitor,
    "promote": _promote,
    "synthesize": _drafting(f"synthesize {RUN}", "scenarios/visit-1.toml"),
    "suggest": _drafting(f"suggest {RUN}", "checks/suggested.toml"),
}
# These look inside each call, so its length matters to them.
CLOSE_READERS = ("grade", "report", "export --to otlp", "import", "promote", "synthesize")


def many_calls(desk: Desk) -> Iterator[Row]:
    calls, turns = desk.grown(500), 8
    size = f"**{calls:,}** calls of {turns} turns"
    desk.starter()
    desk.write("scenarios/visit.toml", inputs.scripted(turns))
    shards = [f"shard-{number}" for number in range(SHARDS)]
    for number, shard in enumerate(shards):
        desk.ringers(f"run --seed 1 --calls {calls} --shard {number}/{SHARDS} --out {shard}")
    yield "`merge`", size, desk.counting(f"merge {' '.join(shards)} --out {RUN}", calls)
    desk.verify(RUN, calls, turns)
    yield from read(desk, size, calls)
    kept = calls - calls // SHARDS
    desk.counting(f"merge {' '.join(shards[1:])} --out cut", kept, exit_codes=(3,))
    yield "`run --resume`, for a fifth", size, desk.counting("run --resume cut", calls)
    desk.verify("cut", calls, turns)


def long_calls(desk: Desk) -> Iterator[Row]:
    calls, turns = desk.fixed(30), 20 * desk.scale
    size = f"{calls} calls of **{turns}** turns"
    desk.starter()
    desk.write("scenarios/visit.toml", inputs.scripted(turns))
    yield "`run`, scripted", size, desk.place(RUN, calls, turns)
    yield from read(desk, size, calls, *CLOSE_READERS, "compare", "suggest")
    desk.write("scenarios/visit.toml", inputs.modelled(turns))
    yield "`run`, model caller", size, desk.place("modelled", calls, turns, "--profile modelled")
    replay = "--profile modelled --caller replay:modelled"
    yield "`run --caller replay:`", size, desk.place("replayed", calls, turns, replay)
    typed = desk.write("typed", re.sub(r"\{\{.*?\}\}", "Dana", "\n".join(inputs.script(turns))))
    cost = desk.ringers("talk --out talked", stdin=typed)
    desk.verify("talked", 1, turns)
    yield "`talk`", f"**{turns}** turns", cost


def big_results(desk: Desk) -> Iterator[Row]:
    calls, turns, kilobytes = desk.fixed(50), 8, desk.grown(50)
    size = f"{calls} calls, a **{kilobytes}** KB result"
    desk.starter()
    desk.write("scenarios/visit.toml", inputs.scripted(turns))
    desk.write("data/search.json", inputs.orders(kilobytes))
    desk.write("mocks/big.toml", 'mocks = [{tool="findCustomer", returns="{{ data.search }}"}]')
    yield "`run`", size, desk.place(RUN, calls, turns)
    yield from read(desk, size, calls, *CLOSE_READERS, "suggest")


def long_replies(desk: Desk) -> Iterator[Row]:
    calls, turns, words = desk.fixed(50), 8, desk.grown(300)
    size = f"{calls} calls, **{words}**-word replies"
    desk.starter(words)
    desk.write("scenarios/visit.toml", inputs.scripted(turns))
    yield "`run`", size, desk.place(RUN, calls, turns)
    yield from read(desk, size, calls, "grade", "promote", "synthesize")


def each_protocol(desk: Desk) -> Iterator[Row]:
    calls, turns = desk.fixed(40), 20 * desk.scale
    size = f"{calls} calls of **{turns}** turns"
    desk.starter()
    desk.write("scenarios/visit.toml", f"script = {json.dumps(inputs.script(turns))}")
    settings = (BENCHES / "protocols/ringers.toml").read_text()
    address = desk.stage.server.url.removeprefix("http://")
    desk.write("ringers.toml", settings.replace("127.0.0.1:8700", address))
    for name in PROTOCOLS:
        options = f"--profile {name} --set gate.pass_rate=0"
        yield f"`run`, `{name}`", size, desk.place(name, calls, turns, options)


CASES = (long_calls, big_results, long_replies, each_protocol, many_calls)
