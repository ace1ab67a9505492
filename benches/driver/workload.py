"""The work that every tool is given, and the proof that it was done."""

from dataclasses import dataclass
from typing import Any

from .errors import BenchError

TURNS = 6
TOOL_CALLS = 2
PROBE_TURNS = 2


@dataclass(frozen=True)
class Workload:
    conversations: int
    concurrency: int
    tools: bool = True
    ramp_s: int = 0
    scripted: bool = False
    gateway: bool = False

    def verify(self, who: str, stats: dict[str, Any], preflights: int) -> None:
        """Fails unless the server saw these conversations, whole, and nothing else."""
        turns = TURNS * self.conversations
        tool_results = TOOL_CALLS * self.conversations if self.tools else 0
        expected = {
            "agent_requests": turns + tool_results + preflights,
            "caller_requests": 0 if self.scripted else turns + preflights,
            "tool_results": tool_results,
            "backend_hits": {},
        }
        if self.gateway:
            # The agent calls tools within a turn. The probe replaces the preflight, and reads once.
            expected |= {"agent_requests": turns + PROBE_TURNS, "tool_results": tool_results + 1}
        wrong = [f"{key} {stats[key]}, not {n}" for key, n in expected.items() if stats[key] != n]
        if wrong:
            raise BenchError(f"{who} did not do the workload: /stats has {'; '.join(wrong)}")
