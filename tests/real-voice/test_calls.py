"""Places spoken calls to the bot, and holds each record against the sound and the bot's lines."""

import os
import re
import shutil
import subprocess
import unittest
from difflib import SequenceMatcher
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

import lines
from record import SAMPLES_PER_MS, Call, Track, read_calls

OUT = Path(os.environ["OUT"])
FOUND = lines.FOUND.format(day="Tuesday")
# Ringers goes by the level of a block over the line's noise, and this test by single samples.
AUDIBLE = 0.03
TOLERANCE_MS = 100


def place(name: str, *arguments: str) -> dict[str, Call]:
    """Gives the calls by scenario. Exit 0 also shows that the probe passed."""
    project = OUT / "project"
    shutil.copytree(Path(__file__).parent / "project", project, dirs_exist_ok=True)
    speech = f"http://127.0.0.1:{os.environ['SPEECH_PORT']}/v1"
    settings = {
        "agent.url": f"http://127.0.0.1:{os.environ['BOT_PORT']}/voice",
        "gateway.listen": f"127.0.0.1:{os.environ['GATEWAY_PORT']}",
        "caller.url": os.environ["MODEL_URL"],
        "speech.speak.url": speech,
        "speech.listen.url": speech,
    }
    command = [os.environ["RINGERS"], "-C", str(project), "run", *arguments]
    command += ["--seed=1", f"--out={OUT / name}"]
    command += [f"--set={key}={value}" for key, value in settings.items()]
    subprocess.run(command, check=True, timeout=600)
    return {call.fields["scenario"]: call for call in read_calls(OUT / name)}


@cache
def calls() -> dict[str, Call]:
    # A run's first call goes alone, so it takes three for two to overlap.
    scripted = place(
        "scripted", "clear", "interrupts", "noisy", "--caller=builtin", "--concurrency=2"
    )
    return scripted | place("improvised", "improvised", "--caller=llm")


def audible_ms(track: Track) -> Track:
    return np.flatnonzero(np.abs(track) > AUDIBLE) / SAMPLES_PER_MS


def stretches(track: Track, pause_ms: float) -> list[tuple[float, float]]:
    times = audible_ms(track)
    parts = np.split(times, np.flatnonzero(np.diff(times) > pause_ms) + 1)
    return [(part[0], part[-1]) for part in parts]


def likeness(said: str, heard: str) -> float:
    said_words, heard_words = (re.findall(r"\w+", text.lower()) for text in (said, heard))
    return SequenceMatcher(None, said_words, heard_words).ratio()


class SpokenCalls(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        calls()

    def test_no_call_has_a_fault(self) -> None:
        for name, call in calls().items():
            self.assertFalse(call.fields.get("faults"), name)

    def test_each_tool_call_lands_in_its_own_call(self) -> None:
        for name, word in ("clear", "broken"), ("interrupts", "look"), ("noisy", "leak"):
            with self.subTest(name):
                [tool] = calls()[name].events("tool")
                self.assertIn(word, tool["args"]["heard"])
                self.assertTrue(tool["ok"])

    def test_two_calls_were_live_at_once(self) -> None:
        scripted = [call.fields for name, call in calls().items() if name != "improvised"]
        spans = sorted((f["started_ms"], f["started_ms"] + f["duration_ms"]) for f in scripted)
        self.assertTrue(any(start < end for (_, end), (start, _) in pairwise(spans)), spans)

    def test_recognised_words_are_roughly_what_the_bot_said(self) -> None:
        turns = calls()["clear"].events("agent")
        for said, turn in zip([lines.GREETING, FOUND, lines.FAREWELL], turns, strict=True):
            self.assertGreater(likeness(said, turn["text"]), 0.7, turn["text"])

    def test_mouth_to_ear_agrees_with_the_sound(self) -> None:
        for name in "clear", "interrupts":
            call = calls()[name]
            agent = audible_ms(call.agent)
            ends = [end for _, end in stretches(call.caller, pause_ms=1000) if end < agent[-1]]
            self.assertTrue(ends, name)
            measured = [agent[agent > end][0] - end for end in ends]
            sounds = [turn["sound"] for turn in call.events("agent")[1:]]
            for sound, wait in zip(sounds, measured, strict=True):
                with self.subTest(name, from_ms=sound["from_ms"]):
                    self.assertAlmostEqual(sound["raw_ms"], wait, delta=TOLERANCE_MS)

    def test_an_interruption_stops_the_bot(self) -> None:
        call = calls()["interrupts"]
        [turn] = [turn for turn in call.events("agent") if turn.get("interrupted")]
        _, (cut_in, finished) = stretches(call.caller, pause_ms=1000)
        # The bot may be cut off in a pause between words, which is faint but not silent.
        agent = np.flatnonzero(call.agent) / SAMPLES_PER_MS
        measured = agent[agent < finished][-1] - cut_in
        self.assertAlmostEqual(turn["sound"]["stop_ms"], measured, delta=TOLERANCE_MS)
        self.assertNotIn("warranty", turn["text"])

    def test_a_noisy_caller_is_understood(self) -> None:
        call = calls()["noisy"]
        before_speaking = call.caller[: int(call.events("caller")[0]["at_ms"]) * SAMPLES_PER_MS]
        # Speech is at -20 dBFS, and the persona's `snr` is 15.
        self.assertAlmostEqual(20 * np.log10(before_speaking.std()), -35, delta=2)
        self.assertEqual(len(call.events("caller")), 2)
        self.assertGreater(likeness(FOUND, call.events("agent")[1]["text"]), 0.7)

    def test_the_model_plays_the_caller(self) -> None:
        call = calls()["improvised"]
        self.assertIn("model", [line["by"] for line in call.events("caller")])
        self.assertTrue(call.events("agent")[1]["text"])
