# SPDX-License-Identifier: GPL-2.0-only
"""The way into the library OS and back, in instructions"""

from collections.abc import Iterator

from . import Row, number
from .meter import metered_machine

CALLS = 200_000
PROBE = "/usr/lib/cloister/images/libos-probe"


def rows() -> Iterator[Row]:
    with metered_machine() as (machine, meter):
        cell = machine.run_cell("calls", kind="dataplane", image=PROBE, arguments="calls",
                                memory="32M")
        cell.wait_for("ready")
        cpu = cell.show()["cpus"][0]
        with meter.measure() as in_cell:
            cell.type(str(CALLS))
            cell.wait_for(f"made {CALLS}")
        machine.destroy_cells()
        machine.check(f"cp {PROBE} /tmp/probe; chmod +x /tmp/probe")
        with meter.measure() as on_linux:
            machine.check(f"echo {CALLS} | taskset -c {cpu} /tmp/probe calls")
    yield Row("gettid(), with the caller's loop and the C library",
              number(in_cell.cpus[cpu].total / CALLS),
              peer=f"Linux {number(on_linux.cpus[cpu].total / CALLS)}")
