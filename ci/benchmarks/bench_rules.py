# SPDX-License-Identifier: GPL-2.0-only
"""A Linux cell that is limited to 100 Mbit/s on its link to root, and sends all that it can"""

from collections.abc import Iterator

from clients import flood
from machine.session import Machine

from . import Row, number

LIMIT = 100
TOLERANCE = 5
MEBIBYTES = 64


def nic(rules: str) -> str:
    return f'nic {{ address = "{flood.CELL}/24"; {rules} }};'


def rows() -> Iterator[Row]:
    with Machine() as machine:
        cell = machine.run_linux("sender", nic(""))
        machine.until(f"cloister cell exec sender -- ping -c 1 -W 1 {flood.ROOT}")
        free = {way: flood.measure(cell, way, MEBIBYTES) / 1e6 for way in flood.WAYS}
        limited = machine.cell_file("limited", nic(f'rate = "{LIMIT}Mbit";'))
        machine.check(f"cloister cell rules sender {limited}")
        for way in flood.WAYS:
            rate = flood.measure(cell, way, MEBIBYTES) / 1e6
            yield Row(f"{way}: Mbit/s", number(rate), f"{LIMIT - TOLERANCE} to {LIMIT + TOLERANCE}",
                      abs(rate - LIMIT) <= TOLERANCE, f"with no limit: {number(free[way])}")
