# SPDX-License-Identifier: GPL-2.0-only
"""The hypervisor's memory, which it reserves in whole pages of 2 MiB"""

from collections.abc import Iterator

from machine.session import Machine

from . import Row, number

MIB = 1 << 20
TARGET_MIB = 8


def reserved_mib(*options: str) -> float:
    with Machine(*options) as machine:
        return int(machine.json("info")["hypervisor_memory"]) / MIB


def rows() -> Iterator[Row]:
    default = reserved_mib()
    yield Row("On the default machine: 4 CPUs, 2 GiB", f"{number(default)} MiB",
              f"< {TARGET_MIB} MiB", default < TARGET_MIB)
    for cpus in (8, 16):
        yield Row(f"With {cpus} CPUs", f"{number(reserved_mib('--smp', str(cpus)))} MiB")
    for gib in (16, 64):
        yield Row(f"With {gib} GiB", f"{number(reserved_mib('--memory', f'{gib}G'))} MiB")
