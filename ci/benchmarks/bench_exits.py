# SPDX-License-Identifier: GPL-2.0-only
"""What an exit costs a bare-metal cell"""

import re
from collections.abc import Iterator

from machine.session import Machine

from . import Row, at_most
from .meter import Counts, Meter, metered_machine

ROUNDS = 1000
# The span, its name here, the target, and Jailhouse's figure.
PATHS = (("cpuid", "CPUID", 60, 123), ("hypercall", "a null hypercall", 55, 159),
         ("ipi", "an IPI", 75, 221))


def measure_spans(machine: Machine, meter: Meter) -> dict[str, Counts]:
    with meter.measure() as reading:
        cell = machine.run_cell("exit-cost", image="exit-cost", cpu_count=2,
                                arguments=f"rounds={ROUNDS}")
        assert cell.wait() == 0, cell.console()
    names = re.findall(r"^span (\w+):", cell.console(), re.MULTILINE)
    return dict(zip(names, reading.spans, strict=True))


def rows() -> Iterator[Row]:
    with metered_machine() as (machine, meter):
        spans = measure_spans(machine, meter)
    yield at_most("Exits per timer interrupt, with EOI and re-arm", spans["timer"].exits / ROUNDS,
                  0, "Jailhouse 0")
    for span, name, target, jailhouse in PATHS:
        assert spans[span].exits >= ROUNDS, f"the meter missed exits: {spans[span]}"
        yield at_most(f"Hypervisor instructions for {name}", spans[span].hypervisor / ROUNDS,
                      target, f"Jailhouse {jailhouse}")
