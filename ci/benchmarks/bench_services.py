# SPDX-License-Identifier: GPL-2.0-only
"""
A Linux cell's served disk and shared folder, both in root's memory

Instructions on all CPUs, with the daemon's 50 microseconds of polling after each request. What
`cell exec` and an idle dd take is measured first, and left out.
"""

from collections.abc import Iterator

from machine.session import Cell

from . import Row
from .meter import Meter, metered_machine

NODES = 'storage { file = "/tmp/disk"; }; share { path = "/tmp/share"; };'
SMALL, LARGE = 1000, 32
DISK, FILE = "/dev/cld0", "/run/shares/share/file"
JOBS = [
    ("Disk, a direct read of 4 KiB", SMALL, f"if={DISK} of=/dev/null bs=4k iflag=direct"),
    ("Disk, a direct write of 4 KiB", SMALL, f"if=/dev/zero of={DISK} bs=4k oflag=direct"),
    ("Disk, a direct read of 1 MiB", LARGE, f"if={DISK} of=/dev/null bs=1M iflag=direct"),
    ("Share, a direct read of 4 KiB", SMALL, f"if={FILE} of=/dev/null bs=4k iflag=direct"),
    ("Share, a read of 1 MiB", LARGE, f"if={FILE} of=/dev/null bs=1M"),
    ("Share, a write of 1 MiB", LARGE, f"if=/dev/zero of={FILE} bs=1M conv=notrunc"),
]


def cost(cell: Cell, meter: Meter, script: str) -> tuple[int, int, int]:
    """Instructions on root's CPU and on the cell's, and the cell's exits."""
    with meter.measure() as reading:
        cell.run(script)
    root, own = reading.cpus[:2]
    return root.total, own.total, own.exits


def rows() -> Iterator[Row]:
    with metered_machine("--smp", "2") as (machine, meter):
        machine.check(f"mkdir /tmp/share; dd if=/dev/zero of=/tmp/disk bs=1M count={LARGE}; "
                      "cp /tmp/disk /tmp/share/file")
        cell = machine.run_linux("guest", NODES)
        cell.run("true")
        for what, count, operands in JOBS:
            idle = cost(cell, meter, f"dd {operands} count=0")
            busy = cost(cell, meter, f"dd {operands} count={count}")
            root, own, exits = ((more - less) / count for more, less in zip(busy, idle))
            yield Row(f"{what}: root, cell, exits", f"{root:,.0f}, {own:,.0f}, {exits:.1f}")
