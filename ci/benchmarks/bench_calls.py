# SPDX-License-Identifier: GPL-2.0-only
"""A call and its reply between two programs on one CPU, in instructions"""

from collections.abc import Iterator

from . import Row, at_most, number
from .meter import metered_machine


def rounds(output: str) -> int:
    return int(output.split()[0])


def rows() -> Iterator[Row]:
    with metered_machine() as (machine, meter):
        with meter.measure() as reading:
            pipe_rounds = rounds(machine.check("pipe-cost"))
            cell = machine.run_cell("calls", kind="core", image="core-call-cost", memory="32M")
            assert cell.wait() == 0, cell.console()
        call_rounds = rounds(cell.console())
    pipes, calls = reading.spans
    pipe, call = pipes.total / pipe_rounds, calls.total / call_rounds
    yield Row("On the core kernel, with both programs' own", number(call),
              peer=f"Linux pipes {number(pipe)}")
    yield at_most("Against a Linux pipe round trip", call / pipe, 0.1)
    yield at_most("Exits", calls.exits / call_rounds, 0)
