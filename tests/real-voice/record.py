"""Reads a run folder's calls, with their sound."""

import json
import wave
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

SAMPLES_PER_MS = 8
Track = NDArray[np.float64]


@dataclass
class Call:
    fields: dict[str, Any]
    caller: Track
    agent: Track

    def events(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in self.fields["events"] if event["type"] == kind]


def read_calls(run: Path) -> list[Call]:
    calls = []
    for line in (run / "calls.jsonl").read_bytes().splitlines():
        fields = json.loads(line)
        with wave.open(str(run / "audio" / f"{fields['id']}.wav")) as wav:
            samples = np.frombuffer(wav.readframes(wav.getnframes()), "<i2") / 32768
        calls.append(Call(fields, caller=samples[0::2], agent=samples[1::2]))
    return calls
