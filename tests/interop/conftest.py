"""Runs the real binary and third-party servers as processes, on loopback and with time limits."""

import json
import os
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

SERVERS = Path(__file__).parent / "servers"
READERS = Path(__file__).parent / "readers"
VENVS = Path(__file__).parents[2] / "target/interop"
STARTUP_SECONDS = 120
COMMAND_SECONDS = 90

# Set before any SDK is imported, and inherited by every server.
os.environ.update(
    DEEPEVAL_DISABLE_DOTENV="1",
    DEEPEVAL_TELEMETRY_OPT_OUT="1",
    DEEPEVAL_UPDATE_WARNING_OPT_IN="0",
    DO_NOT_TRACK="1",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_TELEMETRY="False",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    OTEL_SDK_DISABLED="true",
    PROMPTFOO_DISABLE_REMOTE_GENERATION="1",
    PROMPTFOO_DISABLE_SHARING="1",
    PROMPTFOO_DISABLE_TELEMETRY="1",
    PROMPTFOO_DISABLE_UPDATE="1",
    TAC_ANALYTICS_DISABLED="true",
)

MOCKS = """
[tools.findCustomer]
access = "read"

[tools.book]

[tools.getSlots]
access = "read"

[[mocks]]
tool = "findCustomer"
returns = { name = "{{ caller.name }}" }

[[mocks]]
tool = "book"
returns = { booked = "{{ args.day }}" }

[[mocks]]
tool = "getSlots"
error = "the calendar is down"
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def said(call):
    return [event["text"] for event in call["events"] if event["type"] == "agent"]


def tools(call):
    return [event for event in call["events"] if event["type"] == "tool"]


def heard(call):
    return [event["text"] for event in call["events"] if event["type"] == "caller"]


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@dataclass
class Project:
    folder: Path

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def scenario(self, *script):
        """Writes the one scenario. A line is a string, or a table of strings."""

        def toml(line):
            if isinstance(line, str):
                return json.dumps(line)
            return "{" + ", ".join(f"{key} = {toml(value)}" for key, value in line.items()) + "}"

        self.write("scenarios/call.toml", f"script = [{', '.join(map(toml, script))}]")

    def command(self, *args):
        return [os.environ["RINGERS"], "-C", self.folder, *args]

    def execute(self, command, code=0, **env):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | env,
            check=False,
            capture_output=True,
            text=True,
            timeout=COMMAND_SECONDS,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def ringers(self, *args, code=0):
        done = self.execute(self.command(*args), code)
        return done.stdout + done.stderr

    def records(self):
        return json_lines((self.folder / "run/calls.jsonl").read_text())

    def demo(self):
        """Places each of the demo's calls once, and returns their records."""
        self.ringers("demo", "--seed=1", "--repeat=1", "--out=run")
        return self.records()

    def imported(self, *records):
        """Imports outside records, and returns ours."""
        self.write("outside.jsonl", "".join(json.dumps(record) + "\n" for record in records))
        self.ringers("import", "outside.jsonl", "--out=run")
        return self.records()

    def export(self, to):
        """Writes the run to calls.jsonl, and returns its lines."""
        text = self.execute(self.command("export", "run", f"--to={to}")).stdout
        self.write("calls.jsonl", text)
        return json_lines(text)

    def run(self, *args, calls=1, code=0):
        """Places calls, and returns their records."""
        out = self.folder / "run"
        self.ringers("run", "--seed=1", f"--repeat={calls}", f"--out={out}", *args, code=code)
        records = self.records()
        assert len(records) == calls
        if code == 0:
            assert [fault for call in records for fault in call["faults"]] == []
        return records


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """Starts a command, waits for its port, and stops it after the module's tests."""
    started = []

    def start(command, port):
        folder = tmp_path_factory.mktemp("server")
        log = folder / "server.log"
        with log.open("w") as output:
            process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        started.append(process)
        deadline = time.monotonic() + STARTUP_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return f"127.0.0.1:{port}"
            time.sleep(0.1)
        pytest.fail(f"{command} did not start:\n{log.read_text()}")

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def serve(start):
    """Starts a script in servers/ on a free port, and returns its address."""

    def serve(script, *args, venv="sdks"):
        port = free_port()
        return start([VENVS / venv / "bin/python", SERVERS / script, str(port), *args], port)

    return serve
