# SPDX-License-Identifier: GPL-2.0-only
"""The hypervisor's memory"""

from collections.abc import Iterator

from machine.session import Machine

from . import Row, number

KIB, MIB = 1 << 10, 1 << 20
TARGET = 8 * MIB
CPUS, GIB = 4, 2  # the default machine


def reserved(cpus: int = CPUS, gib: int = GIB) -> int:
    with Machine("--smp", str(cpus), "--memory", f"{gib}G") as machine:
        return int(machine.json("info")["hypervisor_memory"])


def growth(what: str, extra: int, units: int) -> Row:
    return Row(what, f"{number(extra / units / KIB)} KiB")


def rows() -> Iterator[Row]:
    base = reserved()
    yield Row("On the default machine", f"{number(base / MIB)} MiB", f"< {TARGET // MIB} MiB",
              base < TARGET)
    for cpus in (8, 16):
        yield growth(f"For each further CPU, up to {cpus}", reserved(cpus=cpus) - base, cpus - CPUS)
    for gib in (16, 64):
        yield growth(f"For each further GiB, up to {gib}", reserved(gib=gib) - base, gib - GIB)
