"""A seeded file of conversations as OpenAI messages, shaped like a support line's logs."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

SEED = 1
MOST_TURNS = 60
TOOL_SHARE = 0.35
START = datetime(2025, 1, 6, tzinfo=UTC)
SPAN_S = timedelta(weeks=12).total_seconds()
SCENARIOS = ("billing", "booking", "cancellation", "delivery", "returns")
TOOLS = ("find_customer", "get_order", "list_slots", "book_visit", "cancel_order")
# Some of these need escaping, and some are not ASCII.
SPEECH = """the a my your I we can could will please order visit refund account address Tuesday
morning afternoon technician invoice delivery is was has not for to on at and that it check
change cancel confirm thanks sorry number 14 230 $89.50 it's "urgent" café Muñoz"""
WORDS = SPEECH.split()
SCHEMAS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": name.replace("_", " "),
            "parameters": {"type": "object", "properties": {"id": {"type": "integer"}}},
        },
    }
    for name in TOOLS
]
PROMPT = "You answer a home-services company's phone. Be brief, and confirm each change. " * 6

Json = dict[str, Any]


def write(path: Path, size: int) -> int:
    """Writes whole lines until there are `size` bytes, and gives their number.

    A smaller file is the start of a larger one.
    """
    random, count = Random(SEED), 0
    with path.open("wb") as file:
        while file.tell() < size:
            record = _conversation(random, count)
            file.write(json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode())
            file.write(b"\n")
            count += 1
    return count


def _conversation(random: Random, number: int) -> Json:
    turns = min(MOST_TURNS, 1 + int(random.lognormvariate(1.7, 0.8)))
    messages = [message for turn in range(turns) for message in _turn(random, turn)]
    began = START + timedelta(seconds=int(random.uniform(0, SPAN_S)))
    return {
        "messages": [{"role": "system", "content": PROMPT}, *messages],
        "tools": SCHEMAS,
        "metadata": {
            "id": f"call-{number}",
            "scenario": random.choice(SCENARIOS),
            "began": began.isoformat(),
        },
    }


def _turn(random: Random, turn: int) -> Iterator[Json]:
    yield {"role": "user", "content": _words(random, 2, 30)}
    if random.random() < TOOL_SHARE:
        call_id, arguments = f"tool-{turn}", json.dumps({"id": random.randrange(10**6)})
        function = {"name": random.choice(TOOLS), "arguments": arguments}
        call = {"id": call_id, "type": "function", "function": function}
        rows = [
            {"id": random.randrange(10**6), "open": True, "note": _words(random, 3, 12)}
            for _ in range(random.randint(1, 8))
        ]
        yield {"role": "assistant", "content": None, "tool_calls": [call]}
        yield {"role": "tool", "tool_call_id": call_id, "content": json.dumps({"rows": rows})}
    yield {"role": "assistant", "content": _words(random, 5, 60)}


def _words(random: Random, fewest: int, most: int) -> str:
    return " ".join(random.choices(WORDS, k=random.randint(fewest, most))) + "."
