"""Draws each call's sound under the times in its record. Arguments: run folders."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from record import SAMPLES_PER_MS, Call, read_calls


def draw(call: Call, path: Path) -> None:
    figure = Figure(figsize=(20, 6), layout="constrained")
    figure.suptitle(call.fields["id"])
    caller, agent = figure.subplots(2, sharex=True)
    for axes, name, track in (caller, "caller", call.caller), (agent, "agent", call.agent):
        axes.plot(np.arange(len(track)) / SAMPLES_PER_MS, track, linewidth=0.3, color="black")
        axes.set(ylabel=name, ylim=(-1, 1.3))
    agent.set_xlabel("ms")
    spans = [(caller, e["at_ms"], e.get("until_ms"), e["text"]) for e in call.events("caller")]
    for turn in call.events("agent"):
        if sound := turn.get("sound"):
            label = f"raw_ms {sound['raw_ms']}, stop_ms {sound.get('stop_ms')}\n{turn['text']}"
            spans.append((agent, sound["from_ms"], sound["to_ms"], label))
    for axes, start, end, label in spans:
        axes.axvspan(start, end or start, alpha=0.25)
        axes.text(start, 1.05, label[:110], fontsize=8, parse_math=False, clip_on=True)
    for tool in call.events("tool"):
        agent.axvline(tool["at_ms"], color="red")
    figure.savefig(path)


if __name__ == "__main__":
    for run in map(Path, sys.argv[1:]):
        for call in read_calls(run):
            draw(call, run / "audio" / f"{call.fields['id']}.png")
