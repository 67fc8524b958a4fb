# SPDX-License-Identifier: GPL-2.0-only
"""
A polled 64-byte message on a link, sent and received, in instructions

Each span is one link_receive() and one link_send(), called as functions, against a peer that polls
and sends the message back. The waiting between spans is left out.
"""

from collections.abc import Iterator

from . import Row, at_most
from .meter import metered_machine

TARGET = 80
PLACES: dict[str, dict[str, str]] = {
    "A bare inmate": {"image": "link-bare"},
    "A core program": {"image": "link-core", "kind": "core"},
    "A Linux program on the library OS": {"image": "link-linux", "kind": "dataplane"},
}


def rows() -> Iterator[Row]:
    exits = 0
    with metered_machine() as (machine, meter):
        for what, place in PLACES.items():
            machine.run_cell("peer", image="link-bare", arguments="poll")
            with meter.measure() as reading:
                cell = machine.run_cell("sender", 'link { peer = "peer"; };', memory="32M",
                                        arguments="cost", **place)
                assert cell.wait() == 0, cell.console()
            machine.destroy_cells()
            exits += sum(span.exits for span in reading.spans)
            yield at_most(what, sum(span.total for span in reading.spans) / len(reading.spans),
                          TARGET)
    yield at_most("Exits, in all of them together", exits, 0)
