# SPDX-License-Identifier: GPL-2.0-only
"""Child processes that cannot outlive us."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from . import BUILD, Failure

PR_SET_PDEATHSIG = 1
GRACE_SECONDS = 5

Command = Sequence[str | Path]


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


@contextmanager
def child(command: Command, **arguments: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Runs a command for as long as the block lasts."""
    process = subprocess.Popen(command, preexec_fn=die_with_parent, **arguments)
    try:
        yield process
    finally:
        if process.poll() is None:
            end(process)


def preloading(*libraries: str) -> dict[str, str]:
    """Our environment, with these libraries of ci/emulator/."""
    # LD_PRELOAD cannot name a path with a space in it, but LD_LIBRARY_PATH can.
    def prepend(name: str, value: str) -> str:
        return ":".join(filter(None, (value, os.environ.get(name))))

    return {**os.environ, "LD_LIBRARY_PATH": prepend("LD_LIBRARY_PATH", str(BUILD / "vm")),
            "LD_PRELOAD": prepend("LD_PRELOAD", ":".join(libraries))}


def family(pid: int) -> list[int]:
    members = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for number in children.read_text().split():
                members += family(int(number))
    return members


def end(process: "subprocess.Popen[bytes]") -> None:
    # By descent, not by process group: in a group of its own, sudo could not ask for a password.
    for pid in family(process.pid):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, signal.SIGTERM)
    try:
        process.wait(GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def run(command: Command, stdin: bytes = b"", **arguments: Any) -> None:
    """Runs a command to its end. Standard output is the script's alone, so it gets the other."""
    with child(command, stdin=subprocess.PIPE, stdout=sys.stderr, **arguments) as process:
        process.communicate(stdin)
    if process.returncode:
        raise Failure(f"{Path(command[0]).name} failed, so no machine was started")
