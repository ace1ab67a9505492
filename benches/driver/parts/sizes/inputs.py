"""Seeded scenarios and records."""

import json
from random import Random

from .stand_in import speech

BYTES_PER_ORDER = 200
LINES = (
    "My number is {{ caller.phone }}.",
    "It is {{ caller.street }}, {{ caller.zip }}.",
    "Could you come on Thursday, or on the 27th of March?",
    "You can write to {{ caller.email }}.",
)
# Those of the starter's `happy-path`. Its `checks/` adds eight more.
CHECKS = """checks = [
{name="looks-up", kind="tool", tool="findCustomer", args={phone="{{ caller.phone }}"}},
{name="books", kind="tool", tool="bookAppointment", after="checkAvailabilities"},
{name="confirms", kind="confirmation", tool="bookAppointment", needs=["date", "time"]},
{name="states-the-fee", kind="says", mentions="$89", before_tool="bookAppointment"},
]
"""


def script(turns: int, seed: int = 0) -> list[str]:
    """A caller's lines, of which one in four gives a detail."""
    random = Random(seed)
    later = (
        speech(random, 15) if turn % 4 else f"{random.choice(LINES)} {speech(random, 8)}"
        for turn in range(1, turns)
    )
    return ["Hi, this is {{ caller.name }}, on {{ caller.phone }}.", *later]


def scripted(turns: int, seed: int = 0) -> str:
    return f"script = {json.dumps(script(turns, seed))}\n{CHECKS}"


def modelled(turns: int) -> str:
    return f'goal = "Get a plumber out for a leak."\nmax_turns = {turns}\n{CHECKS}'


def person(number: int) -> dict[str, str]:
    """Someone with a name, phone and email that no other number gives."""
    surname = "Mar" + "".join("aelinorstu"[int(digit)] for digit in f"{number:05}")
    phone = f"{201 + number // 10_000}-555-{number % 10_000:04}"
    return {"name": f"Dana {surname}", "phone": phone, "email": f"{surname.lower()}@example.com"}


def orders(kilobytes: int) -> str:
    """A search result, as JSON."""
    random = Random(1)
    rows = [
        {"id": f"A{n}", **person(n), "date": f"2026-03-{1 + n % 28:02}", "note": speech(random, 11)}
        for n in range(kilobytes * 1000 // BYTES_PER_ORDER)
    ]
    return json.dumps({"orders": rows})
