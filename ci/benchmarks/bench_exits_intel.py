# SPDX-License-Identifier: GPL-2.0-only
"""What an exit costs a bare-metal cell on Intel's VMX, under Bochs"""

import os
import struct
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from machine.session import Cell, Machine

from . import Row, at_most
from .bench_exits import PATHS, ROUNDS

# As in ci/emulator/bochs-meter.c.
REASONS = 128
COUNTS = struct.Struct("<QQ")
REASON_OF = {"cpuid": 10, "hypercall": 18, "ipi": 32}

Reading = Counter[tuple[str, int]]  # "exits" and "instructions", by reason


def read_meter(path: Path, cpu: int) -> Reading:
    size = REASONS * COUNTS.size
    reading: Reading = Counter()
    for reason, counts in enumerate(COUNTS.iter_unpack(path.read_bytes()[cpu * size:][:size])):
        reading["exits", reason], reading["instructions", reason] = counts
    return reading


def one_run(cell: Cell, meter: Path, rounds: int) -> Reading:
    cpu = cell.show()["cpus"][0]
    cell.machine.check(f"cloister cell load {cell.name} --arguments rounds={rounds}")
    before = read_meter(meter, cpu)
    cell.do("start")
    assert cell.wait() == 0, cell.console()
    return read_meter(meter, cpu) - before


def measure() -> Reading:
    """What ROUNDS more of each loop add to a run, on the CPU that runs the loops."""
    with tempfile.TemporaryDirectory(prefix="cloister-meter-") as folder:
        meter = Path(folder) / "counts"
        with patch.dict(os.environ, BOCHS_METER=str(meter)), \
             Machine("--vendor", "intel", "--smp", "3", "--memory", "1G") as machine:
            cell = machine.run_cell("exit-cost", image="exit-cost", cpu_count=2)
            cell.wait()
            return one_run(cell, meter, 2 * ROUNDS) - one_run(cell, meter, ROUNDS)


def rows() -> Iterator[Row]:
    more = measure()
    # Any exit that the other three loops do not account for would be the timer's.
    exits = sum(more["exits", reason] for reason in range(REASONS))
    yield at_most("Exits per timer interrupt, with EOI and re-arm", exits / ROUNDS - len(PATHS), 0)
    for span, name, target, _ in PATHS:
        reason = REASON_OF[span]
        assert more["exits", reason] >= ROUNDS, f"the meter missed exits: {more}"
        yield at_most(f"Hypervisor instructions for {name}", more["instructions", reason] / ROUNDS,
                      target)
