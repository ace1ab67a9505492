#!/usr/bin/env python3
"""Runs docs/recipes/eva.md on EVA's traces, with a stand-in judge, and checks calibrate's figures.

Needs jq, and eva/faithfulness.jsonl in the folder named by RINGERS_OUTSIDE_DATA.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
import unittest
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import sqrt
from pathlib import Path
from statistics import NormalDist
from typing import Any, ClassVar

REPOSITORY = Path(__file__).resolve().parents[2]
RECIPES = REPOSITORY / "docs/recipes"
POLICY = "A placeholder for the airline's policy."
VOTES = 3
# The stand-in fails a call that used the first. Its second vote dissents if the other was used.
FAILS, SPLITS = "rebook_flight", "transfer_to_agent"

Json = dict[str, Any]


def transcript_in(prompt: str) -> list[Json]:
    lines = prompt.rpartition("<transcript>\n")[2].partition("\n</transcript>")[0]
    return [json.loads(line) for line in lines.split("\n")]


class Judge(BaseHTTPRequestHandler):
    prompts: ClassVar[list[str]] = []

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = "\n".join(message["content"] for message in request["messages"])
        self.prompts.append(prompt)
        lines = transcript_in(prompt)
        tools = {line.get("tool") for line in lines}
        dissents = SPLITS in tools and "reading number 2" in prompt
        vote = {
            "reasoning": "By rule.",
            "quotes": [next(line["agent"] for line in lines if line.get("agent"))],
            "answer": "no" if (FAILS in tools) != dissents else "yes",
        }
        body = json.dumps({"choices": [{"message": {"content": json.dumps(vote)}}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


def binary() -> Path:
    if named := os.environ.get("RINGERS"):
        return Path(shutil.which(named) or named).resolve(strict=True)
    build = ["cargo", "build", "--locked", "--bin", "ringers", "--target-dir", "target"]
    subprocess.run(build, cwd=REPOSITORY, check=True)
    return REPOSITORY / "target/debug/ringers"


def lay_out(folder: Path, traces: Path, port: int) -> None:
    """What the reader has before the page's last block of steps."""
    links = {
        "eva/docs/metrics/judge_validation_datasets/faithfulness.jsonl": traces,
        "bin/ringers": binary(),
    }
    files = {
        "eva/configs/agents/airline_agent.yaml": POLICY,
        "ringers.toml": f'judge = {{ url = "http://127.0.0.1:{port}/v1", votes = {VOTES} }}',
    }
    for name in [*links, *files]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for name, target in links.items():
        (folder / name).symlink_to(target)
    for name, text in files.items():
        (folder / name).write_text(text)


def used(row: Json, tool: str) -> bool:
    return any(event.get("tool_name") == tool for event in row["trace"])


def wilson(share: float, count: int) -> tuple[float, float]:
    z = NormalDist().inv_cdf(0.975)
    middle = share + z**2 / (2 * count)
    half = z * sqrt(share * (1 - share) / count + z**2 / (4 * count**2))
    return (middle - half) / (1 + z**2 / count), (middle + half) / (1 + z**2 / count)


class Recipe(unittest.TestCase):
    folder: ClassVar[Path]
    rows: ClassVar[list[Json]]

    @classmethod
    def setUpClass(cls) -> None:
        traces = Path(os.environ["RINGERS_OUTSIDE_DATA"], "eva/faithfulness.jsonl").resolve()
        cls.rows = [json.loads(line) for line in traces.read_bytes().splitlines()]
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        server = cls.enterClassContext(Server(("127.0.0.1", 0), Judge))
        threading.Thread(target=server.serve_forever).start()
        cls.addClassCleanup(server.shutdown)
        lay_out(cls.folder, traces, server.server_port)
        blocks = re.findall(r"```sh\n(.*?)```", (RECIPES / "eva.md").read_text(), re.DOTALL)
        (steps,) = (block for block in blocks if "ringers import" in block)
        cls.shell(steps)

    @classmethod
    def shell(cls, script: str) -> str:
        path = f"{cls.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        env = {**os.environ, "PATH": path, "recipes": str(RECIPES)}
        return subprocess.check_output(["sh", "-euc", script], cwd=cls.folder, env=env, text=True)

    def test_the_data_is_as_the_page_says(self) -> None:
        ratings = Counter(row["expected_rating"] for row in self.rows)
        self.assertEqual(ratings, {1: 57, 2: 28, 3: 52})
        self.assertEqual(sum("current_date_time" not in row for row in self.rows), 69)

    def test_the_judge_sees_each_call_whole_and_no_answer(self) -> None:
        self.assertEqual(len(Judge.prompts), VOTES * len(self.rows))
        seen = [(prompt, transcript_in(prompt)) for prompt in Judge.prompts]
        for row in self.rows:
            with self.subTest(row["id"]):
                trace = row["trace"]
                tools = [
                    (call["tool_name"], call["params"], trace[at + 1]["response"])
                    for at, call in enumerate(trace)
                    if call["event_type"] == "tool_call"
                ]
                words = " ".join(event.get("utterance", "") for event in trace).split()
                own = [(prompt, lines) for prompt, lines in seen if self.words_in(lines) == words]
                own = [(prompt, lines) for prompt, lines in own if self.tools_in(lines) == tools]
                self.assertEqual(len(own), VOTES)
                prompt, lines = own[0]
                self.assertIn(POLICY, prompt)
                if row["description"]:
                    self.assertNotIn(row["description"][:60], prompt)
                if "current_date_time" in row:
                    self.assertEqual(lines[0], {"date": row["current_date_time"][:10]})

    @staticmethod
    def words_in(lines: list[Json]) -> list[str]:
        return " ".join(line.get("caller") or line.get("agent") or "" for line in lines).split()

    @staticmethod
    def tools_in(lines: list[Json]) -> list[tuple[str, Any, Any]]:
        return [(one["tool"], one["arguments"], one["result"]) for one in lines if "tool" in one]

    def test_figures_on_every_call(self) -> None:
        self.check_figures("labels.jsonl", self.rows)

    def test_figures_on_the_clear_calls(self) -> None:
        self.check_figures("clear.jsonl", [row for row in self.rows if row["expected_rating"] != 2])

    def check_figures(self, labels: str, rows: list[Json]) -> None:
        printed = self.shell(f"ringers calibrate runs/eva --labels {labels} --json")
        found = json.loads(printed)["checks"]["faithful"]
        pairs = {
            f"eva-{row['id']}": (
                "pass" if row["expected_rating"] == 3 else "fail",
                "fail" if used(row, FAILS) else "pass",
            )
            for row in rows
        }
        table, count = Counter(pairs.values()), len(rows)
        cells = {
            (label, result): calls
            for label, results in found["confusion"].items()
            for result, calls in results.items()
        }
        self.assertEqual(cells, table)
        self.assertCountEqual(
            (one["call"] for one in found["disagreements"]),
            (call for call, (label, result) in pairs.items() if label != result),
        )
        a, b, c, d = (table[x, y] for x in ("pass", "fail") for y in ("pass", "fail"))
        low, high = wilson((a + d) / count, count)
        expected = {
            "value": (a + d) / count,
            "low": low,
            "high": high,
            "kappa": 2 * (a * d - b * c) / ((a + b) * (b + d) + (a + c) * (c + d)),
            "stability": sum(not used(row, SPLITS) for row in rows) / count,
        }
        for name, figure in expected.items():
            self.assertAlmostEqual((found | found["agreement"])[name], figure, places=3, msg=name)


if __name__ == "__main__":
    if "RINGERS_OUTSIDE_DATA" not in os.environ:
        raise SystemExit("error: set RINGERS_OUTSIDE_DATA to the folder that holds eva/")
    unittest.main()
