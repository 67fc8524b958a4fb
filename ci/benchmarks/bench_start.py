# SPDX-License-Identifier: GPL-2.0-only
"""
`cell run` of hello, against Linux taking one CPU offline in the same run

The command is timed whole, from the start of its process. Of the peer, only the write to sysfs is.
The two take turns, and the meter is off.
"""

import statistics
from collections.abc import Iterator

from machine.session import Machine

from . import Row, at_most, spread

ROUNDS = 15
NS_PER_MS = 1e6
TARGET = 0.5
HELLO = "/usr/share/cloister/configs/hello.dts"
ONLINE = "/sys/devices/system/cpu/cpu1/online"


def time_rounds(machine: Machine, file: str, before: str) -> tuple[list[float], list[float]]:
    """Milliseconds for the command and for the peer. A first round warms the emulator up."""
    output = machine.check(f"""for round in $(seq 0 {ROUNDS}); do
        {before}
        stopwatch run cloister cell run {file}
        cloister cell wait hello >/dev/null
        cloister cell destroy hello >/dev/null
        stopwatch write {ONLINE} 0
        echo 1 >{ONLINE}
    done""")
    times = [int(line) / NS_PER_MS for line in output.split()][2:]
    return times[0::2], times[1::2]


def compare(machine: Machine, what: str, file: str, judged: bool = False,
            before: str = "") -> Iterator[Row]:
    runs, offlines = time_rounds(machine, file, before)
    ratios = [run / offline for run, offline in zip(runs, offlines)]
    shown = spread(ratios, " times")
    yield (at_most(what, statistics.median(ratios), TARGET, "Jailhouse 1.6", shown) if judged else
           Row(what, shown))
    yield Row("  the command", spread(runs, " ms"))
    yield Row("  one CPU offline", spread(offlines, " ms"))


def rows() -> Iterator[Row]:
    with Machine() as machine:
        machine.check(f"dtc -q -o hello.dtb {HELLO}; cloister pool set --cpu-count 1 --memory 64M")
        yield from compare(machine, "From the pool, a file that has been used", HELLO, judged=True)
        yield from compare(machine, "From the pool, a file's first use", HELLO, judged=True,
                           before="rm -r /run/cloister-trees")
        yield from compare(machine, "From the pool, with the file compiled beforehand", "hello.dtb")
        machine.destroy_cells()
        yield from compare(machine, "Without the pool", HELLO)
