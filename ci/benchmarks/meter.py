# SPDX-License-Identifier: GPL-2.0-only
"""A machine under ci/emulator/exit-meter.c, whose counts can be read at any time."""

import ctypes
import mmap
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from machine import BUILD
from machine.qemu import quoted
from machine.session import Machine

MAX_CPUS = 256
MAX_SPANS = 1024


class CountsRecord(ctypes.Structure):
    _fields_ = [(name, ctypes.c_uint64) for name in ("exits", "hypervisor", "total")]


class CpuRecord(ctypes.Structure):
    _fields_ = [("counts", CountsRecord),
                *((name, ctypes.c_uint64) for name in ("longest_stay", "longest_gap", "probes")),
                ("empty_polls", ctypes.c_uint64), ("kernel", ctypes.c_uint64),
                ("private", ctypes.c_uint64 * 8)]


class Record(ctypes.Structure):
    _fields_ = [("cpus", CpuRecord * MAX_CPUS), ("span_count", ctypes.c_uint64),
                ("spans", CountsRecord * MAX_SPANS)]


@dataclass
class Counts:
    """All but `exits` and `probes` are numbers of instructions."""
    exits: int
    hypervisor: int
    total: int
    longest_stay: int = 0  # in the hypervisor
    longest_gap: int = 0  # between two passes of the program `probe`
    probes: int = 0
    empty_polls: int = 0  # the part of `total` in rounds of the network's loop that found nothing
    kernel: int = 0  # the part in the upper half of the address space


@dataclass
class Reading:
    cpus: list[Counts]  # by QEMU's index, which is Linux's number too
    spans: list[Counts]


class Meter:
    def __init__(self, path: Path) -> None:
        with open(path, "r+b") as file:
            self.live = Record.from_buffer(mmap.mmap(file.fileno(), ctypes.sizeof(Record)))

    @contextmanager
    def measure(self) -> Iterator[Reading]:
        """The reading is filled in when the block ends, with what happened during it."""
        for cpu in self.live.cpus:
            cpu.longest_stay = cpu.longest_gap = 0
        reading = Reading([], [])
        before = Record.from_buffer_copy(self.live)
        yield reading
        after = Record.from_buffer_copy(self.live)
        for old, new in zip(before.cpus, after.cpus):
            reading.cpus.append(Counts(
                new.counts.exits - old.counts.exits, new.counts.hypervisor - old.counts.hypervisor,
                new.counts.total - old.counts.total, new.longest_stay, new.longest_gap,
                new.probes - old.probes, new.empty_polls - old.empty_polls,
                new.kernel - old.kernel))
        reading.spans = self.spans_since(before.span_count)

    def spans_since(self, first: int) -> list[Counts]:
        numbers = range(first, self.live.span_count)
        assert len(numbers) <= MAX_SPANS, "too many spans for one reading"
        spans = (self.live.spans[number % MAX_SPANS] for number in numbers)
        return [Counts(span.exits, span.hypervisor, span.total) for span in spans]


@contextmanager
def meter_plugin() -> Iterator[tuple[list[str], Path]]:
    """QEMU's arguments, and the file that it will make for a Meter."""
    with tempfile.TemporaryDirectory(prefix="cloister-meter-") as folder:
        path = Path(folder) / "counts"
        yield ["-plugin", f"{quoted(BUILD / 'vm/exit-meter.so')},counts={quoted(path)}"], path


@contextmanager
def metered_machine(*options: str) -> Iterator[tuple[Machine, Meter]]:
    with meter_plugin() as (plugin, path):
        with Machine(*options, *([] if "--" in options else ["--"]), *plugin) as machine:
            yield machine, Meter(path)
