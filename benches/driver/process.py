"""Runs a command on one core, and reads what it cost from the kernel."""

import ctypes
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import programs
from .errors import BenchError

PR_SET_CHILD_SUBREAPER = 36
SHOWN_ON_FAILURE = 2_000
NOWHERE = Path(os.devnull)


@dataclass(frozen=True)
class Finished:
    wall_s: float
    cpu_s: float
    peak_rss_kib: int
    stdout: str
    stderr: str


def pinned(core: int, command: Sequence[str]) -> list[str]:
    return [str(programs.find("taskset")), "--cpu-list", str(core), *command]


def run(
    command: Sequence[str],
    env: Mapping[str, str],
    core: int,
    folder: Path,
    *,
    stdin: Path = NOWHERE,
    keep_stdout: bool = True,
    exit_codes: Sequence[int] = (0,),
    client: Callable[[], None] | None = None,
) -> Finished:
    """Runs `command` in `folder` to its end, which must be with one of `exit_codes`.

    With a `client`, the command is a server, and gets a Ctrl-C when that returns.
    """
    output = folder / "stdout" if keep_stdout else NOWHERE
    started = time.monotonic()
    pid = _start_as_grandchild(pinned(core, command), env, folder, stdin, output)
    try:
        if client:
            client()
            os.kill(pid, signal.SIGINT)
        _, status, usage = os.wait4(pid, 0)
    except BaseException:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        raise
    wall_s = time.monotonic() - started
    stdout, stderr = (path.read_text(errors="replace") for path in (output, folder / "stderr"))
    if (code := os.waitstatus_to_exitcode(status)) not in exit_codes:
        printed = f"{stdout[-SHOWN_ON_FAILURE:]}\n{stderr[-SHOWN_ON_FAILURE:]}".strip()
        raise BenchError(f"exit code {code} from {shlex.join(command)}\n{printed}")
    return Finished(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, stdout, stderr)


def _start_as_grandchild(
    command: Sequence[str], env: Mapping[str, str], folder: Path, stdin: Path, stdout: Path
) -> int:
    """Has a shell start the command and leave it to us to wait for.

    Peak RSS survives exec, so a direct child would never report less than this interpreter's.
    That would inflate a small tool's start-up figure, and so understate its memory per call.
    """
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1)) != 0:
        raise BenchError("the kernel will not let us wait for a grandchild process")
    redirections = f"<{shlex.quote(str(stdin))} >{shlex.quote(str(stdout))} 2>stderr"
    shell = ["sh", "-c", f'"$@" {redirections} & echo $!', "sh", *command]
    return int(subprocess.check_output(shell, cwd=folder, env={**os.environ, **env}))
