# SPDX-License-Identifier: GPL-2.0-only
"""A machine that stays up while tests or benchmarks run commands in its root cell."""

import json
import os
import selectors
import shlex
import shutil
import subprocess
import tempfile
import time
import unittest
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import TOP, Failure, Resources, bochs
from .children import child
from .disks import BOCHS_ARGUMENTS
from .main import end_of_log
from .options import SLOWNESS, parse

VENDOR = os.environ.get("VENDOR", "amd")  # of machines that name none
BOOT_TIMEOUT = 900  # with a first build and its downloads
COMMAND_TIMEOUT = 300
WAIT_TIMEOUT = 240
LIFETIME = 3 * 3600
CHUNK = 1 << 16
PATIENT = "--timeout 60"  # for a swap: an emulator can stall for longer than the default


def repeats(quick: int, full: int) -> int:
    """How often a test marked `long` does its thing: in `make test`, and in `make test-long`."""
    return full if os.environ.get("FULL_COUNTS") else quick


class MachineLost(Exception):
    """The machine hung, reset or stopped."""


class NeedsQemu(unittest.SkipTest):
    """The test asks for what Bochs lacks, and so is skipped."""


def vendor_for(arguments: list[str]) -> str:
    """A machine that names no vendor is described in QEMU's terms, which Bochs may not meet."""
    if "--vendor" in arguments:
        return parse(arguments).vendor
    if VENDOR == "intel":
        if "--" in arguments:
            raise NeedsQemu("the machine takes QEMU's arguments")
        try:
            bochs.check(parse(["--vendor", VENDOR, *arguments]))
        except Failure as failure:
            raise NeedsQemu(str(failure)) from None
    return VENDOR


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str


class Machine(Resources):
    """Takes ci/vm's options. The host's folder `share` is /share in the root cell."""

    def __init__(self, *options: str) -> None:
        super().__init__()
        self.vendor = vendor_for(list(options))
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="cloister-session-")))
        self.share = folder / "share"
        self.share.mkdir()
        self.log = folder / "boot.log"
        self.process = self.enter_context(child(
            [TOP / "ci/vm", "--share", self.share, "--log", self.log, "--timeout", str(LIFETIME),
             "--vendor", self.vendor, *options],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        self.run("true", timeout=BOOT_TIMEOUT)

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def lost(self, what: str, output: list[bytearray]) -> MachineLost:
        said = b"".join(output).decode(errors="replace")
        error = MachineLost(f"{what}\n{said}\nThe boot log ends:\n{end_of_log(self.log)}")
        self.close()
        return error

    def collect(self, command: str, mark: bytes, timeout: float) -> list[bytearray]:
        """Reads standard output and error until each has shown the mark."""
        output = [bytearray(), bytearray()]
        timeout *= SLOWNESS[self.vendor]
        deadline = time.monotonic() + timeout
        with selectors.DefaultSelector() as selector:
            for stream, text in zip((self.process.stdout, self.process.stderr), output):
                assert stream
                selector.register(stream, selectors.EVENT_READ, text)
            while selector.get_map():
                events = selector.select(deadline - time.monotonic())
                if not events or time.monotonic() > deadline:
                    raise self.lost(f"no end after {timeout} s to: {command}", output)
                for key, _ in events:
                    data = os.read(key.fd, CHUNK)
                    key.data.extend(data)
                    if not data or mark in key.data[-len(data) - len(mark):]:
                        selector.unregister(key.fileobj)
        if not all(mark in text for text in output):
            raise self.lost(f"the machine ended during: {command}", output)
        return output

    def run(self, command: str, timeout: float = COMMAND_TIMEOUT) -> Result:
        """Runs shell text in a subshell in /root. A time-out ends the machine."""
        mark = uuid.uuid4().hex
        assert self.process.stdin
        with suppress(BrokenPipeError):
            self.process.stdin.write(f"(eval {shlex.quote(command)}) </dev/null; "
                                     f"printf '%03d{mark}' $?; printf {mark} >&2\n".encode())
            self.process.stdin.flush()
        stdout, stderr = (text.decode(errors="replace").partition(mark)[0]
                          for text in self.collect(command, mark.encode(), timeout))
        return Result(int(stdout[-3:]), stdout[:-3], stderr)

    def check(self, command: str, timeout: float = COMMAND_TIMEOUT) -> str:
        """Runs shell text under `set -e`, insists that it succeeds, and returns its output."""
        result = self.run(f"set -e; {command}", timeout)
        assert result.status == 0, (f"status {result.status} from: {command}\n"
                                    f"{result.stdout}{result.stderr}")
        return result.stdout

    def json(self, arguments: str) -> Any:
        """What `cloister ARGUMENTS --json` prints."""
        return json.loads(self.check(f"cloister {arguments} --json"))

    def until(self, condition: str, timeout: int = WAIT_TIMEOUT) -> None:
        """Waits for a shell condition to hold."""
        loop = f"until {condition}; do usleep 100000; done"
        self.check(f"timeout {timeout} sh -c {shlex.quote(loop)}", timeout + COMMAND_TIMEOUT)

    def put(self, name: str, content: str | bytes | Path) -> str:
        """Makes a file in /share, and returns its path there."""
        target = self.share / name
        target.unlink(missing_ok=True)
        if isinstance(content, Path):
            shutil.copy(content, target)
        else:
            target.write_bytes(content.encode() if isinstance(content, str) else content)
        return f"/share/{name}"

    def cell_file(self, name: str, body: str = "", **properties: str | int | bool) -> str:
        """Writes NAME.dts. cpu_count=2 becomes `cpu-count = <2>;`, and `body` is added as it is."""
        if self.vendor == "intel" and ("parent" in body or "devices" in properties):
            raise NeedsQemu("the cell has a device, and Bochs has no IOMMU")
        defaults: dict[str, str | int | bool] = {"memory": "16M"}
        if "cpu_list" not in properties:
            defaults["cpu_count"] = 1
        lines = [dts_property(key, value) for key, value in (defaults | properties).items()]
        return self.put(f"{name}.dts", "\n".join(["/dts-v1/;", "/ {", *lines, body, "};\n"]))

    def run_cell(self, name: str, body: str = "", **properties: str | int | bool) -> "Cell":
        self.check(f"cloister cell run {self.cell_file(name, body, **properties)}")
        return Cell(self, name)

    def run_linux(self, name: str, body: str = "", **properties: str | int | bool) -> "Cell":
        """Runs the example Linux in a cell, up to its shell."""
        linux: dict[str, str | int | bool] = {
            "kind": "linux", "image": "vmlinuz", "initrd": "initrd", "memory": "256M",
            "arguments": "quiet cryptomgr.notests"}
        if self.vendor == "intel":
            linux["arguments"] = f"{linux['arguments']} {BOCHS_ARGUMENTS}"
        cell = self.run_cell(name, body, **(linux | properties))
        cell.wait_for(Cell.PROMPT)
        return cell

    def kill_daemon(self) -> None:
        """With its workers, and with no chance to clear up."""
        self.check("kill -9 $(pidof cloisterd) 2>/dev/null || true")

    def start_daemon(self) -> None:
        self.check("rm -f /run/cloister/daemon; "
                   "setsid setsid cloisterd >/dev/null 2>>/run/cloisterd.log &")
        self.until("[ -e /run/cloister/daemon ]")

    def restart_daemon(self) -> None:
        self.kill_daemon()
        self.start_daemon()

    def destroy_cells(self) -> None:
        """Gives everything back to root."""
        self.check("[ -e /dev/cloister ] || exit 0; cloister cell list --json >/run/cells.json; "
                   "jq -r '.[].name | select(. != \"root\")' /run/cells.json | "
                   "while read -r name; do cloister cell destroy \"$name\"; done; "
                   "cloister pool set --cpu-count 0 --memory 0")


def dts_property(key: str, value: str | int | bool) -> str:
    name = key.replace("_", "-")
    if isinstance(value, bool):
        return f"\t{name};" if value else ""
    text = f"<{value}>" if isinstance(value, int) else json.dumps(value)
    return f"\t{name} = {text};"


@dataclass
class Cell:
    PROMPT = ":~# "

    machine: Machine
    name: str

    def do(self, verb: str) -> str:
        """`cloister cell VERB NAME`"""
        return self.machine.check(f"cloister cell {verb} {self.name}")

    def show(self) -> Any:
        return self.machine.json(f"cell show {self.name}")

    def exits(self) -> Any:
        return self.machine.json(f"cell stats {self.name}")["exits"]

    def console(self) -> str:
        return self.do("console").replace("\r", "")

    def wait(self) -> int:
        """Waits until it has stopped or failed, and returns the status of `cell wait`."""
        return self.machine.run(f"cloister cell wait {self.name} --timeout {WAIT_TIMEOUT}").status

    def wait_for(self, text: str) -> None:
        result = self.machine.run(
            f"cloister cell wait {self.name} --for {shlex.quote(text)} --timeout {WAIT_TIMEOUT}")
        assert result.status == 0, f"no {text!r}: {result.stderr}{self.show()}\n{self.console()}"

    def type(self, line: str) -> None:
        """Types a line on its console."""
        self.machine.check(f"printf '%s\\n\\035' {shlex.quote(line)} | "
                           f"cloister cell console {self.name} --attach >/dev/null")

    def run(self, script: str) -> str:
        """Runs shell text under `set -e` by a Linux cell's agent, and returns its output."""
        result = self.machine.run(f"cloister cell exec {self.name} -- sh -ec {shlex.quote(script)}")
        assert result.status == 0, f"{script}\n{result}\n{self.show()}\n{self.console()}"
        return result.stdout

    def shell(self, command: str) -> str:
        """Runs one line in a Linux cell's shell, and returns its output."""
        mark = uuid.uuid4().hex[:8]
        # The quotes keep the echo of what is typed from matching.
        self.type(f"echo {mark}'<'; {command}; echo {mark}'>'")
        self.wait_for(f"{mark}>")
        return self.console().partition(f"{mark}<\n")[2].partition(f"{mark}>")[0]
