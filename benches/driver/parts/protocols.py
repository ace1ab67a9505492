"""How many turns does Ringers get from a second of CPU in each protocol?"""

from ..bench import Bench
from ..machine import free_port
from ..markdown import section, spread
from ..tools import RingersOver
from ..workload import TOOL_CALLS, TURNS, Workload
from ..yardstick import Behaviour

CONVERSATIONS = 8_000
CONCURRENCY = 64
PROTOCOLS = (
    "openai",
    "responses",
    "anthropic",
    "http",
    "websocket",
    "conversation-relay",
    "retell",
    "elevenlabs",
    "realtime",
)


def measure(bench: Bench) -> str:
    program, calls = bench.ringers().program, bench.size(CONVERSATIONS)
    tools = [RingersOver(name, program, profile=name) for name in PROTOCOLS]
    work = Workload(calls, CONCURRENCY, tools=False, scripted=True)
    samples = bench.compare(tools, work, Behaviour())

    port = free_port()
    gateway = RingersOver("http, with the gateway", program, profile="gateway", gateway_port=port)
    work = Workload(calls, CONCURRENCY, scripted=True, gateway=True)
    samples |= bench.compare([gateway], work, Behaviour(gateway_port=port))
    return section(
        "Protocols",
        f"Ringers, with {calls:,} scripted calls of {TURNS} turns, {CONCURRENCY} at once, and no "
        f"delays. Only the last row has tools: {TOOL_CALLS} requests to the gateway in each call.",
        ["Protocol", "Turns per CPU-second"],
        ([name, spread([s.turns_per_cpu_s for s in rounds])] for name, rounds in samples.items()),
    )
