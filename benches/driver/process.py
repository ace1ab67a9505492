"""Runs a command on one core, and reads what it cost from the kernel."""

import ctypes
import os
import shlex
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import programs
from .errors import BenchError

PR_SET_CHILD_SUBREAPER = 36
SHOWN_ON_FAILURE = 2_000


@dataclass(frozen=True)
class Finished:
    cpu_s: float
    peak_rss_kib: int
    stdout: str


def pinned(core: int, command: Sequence[str]) -> list[str]:
    return [str(programs.find("taskset")), "--cpu-list", str(core), *command]


def run(command: Sequence[str], env: Mapping[str, str], core: int, folder: Path) -> Finished:
    """Runs `command` in `folder` to its end, which must be a success."""
    pid = _start_as_grandchild(pinned(core, command), env, folder)
    try:
        _, status, usage = os.wait4(pid, 0)
    except KeyboardInterrupt:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        raise
    stdout, stderr = ((folder / name).read_text(errors="replace") for name in ("stdout", "stderr"))
    if code := os.waitstatus_to_exitcode(status):
        output = f"{stdout[-SHOWN_ON_FAILURE:]}\n{stderr[-SHOWN_ON_FAILURE:]}".strip()
        raise BenchError(f"exit code {code} from {shlex.join(command)}\n{output}")
    return Finished(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, stdout)


def _start_as_grandchild(command: Sequence[str], env: Mapping[str, str], folder: Path) -> int:
    """Has a shell start the command and leave it to us to wait for.

    Peak RSS survives exec, so a direct child would never report less than this interpreter's.
    That would inflate a small tool's start-up figure, and so understate its memory per call.
    """
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1)) != 0:
        raise BenchError("the kernel will not let us wait for a grandchild process")
    shell = ["sh", "-c", '"$@" >stdout 2>stderr & echo $!', "sh", *command]
    return int(subprocess.check_output(shell, cwd=folder, env={**os.environ, **env}))
