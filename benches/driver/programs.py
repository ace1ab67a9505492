"""Builds or finds the programs that the benchmark runs."""

import json
import shutil
import subprocess
from functools import cache
from pathlib import Path

from .errors import BenchError

BENCHES = Path(__file__).resolve().parent.parent
REPOSITORY = BENCHES.parent

HOW_TO_INSTALL = {
    "cargo": "see https://rustup.rs",
    "jq": "`apt install jq`, or see https://jqlang.org",
    "k6": "`micromamba install -c conda-forge k6`, or see https://k6.io",
    "locust": "`pip install locust`",
    "taskset": "it is part of util-linux",
}


def find(name: str) -> Path:
    found = shutil.which(name)
    if found is None:
        raise BenchError(f"{name} is not on PATH. To install it: {HOW_TO_INSTALL[name]}")
    return Path(found).absolute()


@cache
def build(package: Path, binary: str) -> Path:
    """Builds a release binary, and asks cargo where it is, since the target folder can be moved."""
    flags = ["--release", "--locked", "--message-format=json-render-diagnostics"]
    command = [str(find("cargo")), "build", "--bin", binary, *flags]
    built = subprocess.run(command, cwd=package, stdout=subprocess.PIPE, text=True, check=False)
    if built.returncode != 0:
        raise BenchError(f"could not build {binary}")
    messages = map(json.loads, built.stdout.splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


def version(program: Path) -> str:
    """The program's name and version number, without the build details that follow them."""
    printed = subprocess.check_output([program, "--version"], text=True)
    return " ".join(printed.split()[:2])
