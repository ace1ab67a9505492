"""The computer that the benchmark runs on."""

import os
import platform
import re
import resource
import socket
from pathlib import Path

from .errors import BenchError


def two_cores() -> tuple[int, int]:
    """Two CPUs that we may use, on different physical cores where the machine has them."""
    first, *others = sorted(os.sched_getaffinity(0))
    if not others:
        raise BenchError("the benchmark needs two cores: one for the server, one for the tool")
    return first, next((cpu for cpu in others if _siblings(cpu) != _siblings(first)), others[0])


def _siblings(cpu: int) -> str:
    listing = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
    return listing.read_text() if listing.exists() else str(cpu)


def raise_open_file_limit() -> None:
    """Every child inherits this, so no tool runs out of sockets before another would."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def describe() -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    open_files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory_gib:.0f} GiB, Linux {platform.release()}, {open_files:,} open files"
    )
