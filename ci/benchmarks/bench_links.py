# SPDX-License-Identifier: GPL-2.0-only
"""Links between two Linux cells of one CPU each, and loopback TCP between two CPUs of root"""

import statistics
from collections.abc import Iterator

from machine.session import Machine

from . import Row, number, spread
from .meter import Meter, metered_machine

MEBIBYTES = 64
ROUNDS = 5
MTU = 65535  # as near to loopback's as Ethernet's gets
RECEIVER = "10.9.0.2"
LOOPBACK = "loopback TCP"
# Where link-load sends, and the throughput that it should reach, as a multiple of loopback's.
WAYS = {"A stream": ("/dev/cloister-links/link", 2.0), "TCP": (RECEIVER, 1.0)}


def start_cells(machine: Machine) -> None:
    for name, peer, address in ("sender", "receiver", "10.9.0.1"), ("receiver", "sender", RECEIVER):
        machine.run_linux(name, f'link {{ peer = "{peer}"; }};'
                                f'nic {{ peer = "{peer}"; address = "{address}/24"; }};')
    for name in "sender", "receiver":
        machine.until(f"cloister cell exec {name} -- ip link set eth0 mtu {MTU} 2>/dev/null")


def transfer(machine: Machine, meter: Meter, way: str) -> tuple[float, float]:
    """Returns the seconds, and the instructions of both CPUs for each KiB."""
    if way == LOOPBACK:
        receive = f"link-load receive 127.0.0.1 {MEBIBYTES} 1"
        send = f"link-load send 127.0.0.1 {MEBIBYTES} 0"
    else:
        receive, send = (f"cloister cell exec {cell} -- link-load {role} {WAYS[way][0]} "
                         f"{MEBIBYTES} 0"
                         for cell, role in (("receiver", "receive"), ("sender", "send")))
    with meter.measure() as reading:
        nanoseconds = int(machine.check(f"{receive} & {send}; wait $!"))
    assert len(reading.spans) == 2
    return nanoseconds / 1e9, sum(span.total for span in reading.spans) / (MEBIBYTES << 10)


def compare(machine: Machine, meter: Meter) -> Iterator[Row]:
    rounds = [{way: transfer(machine, meter, way) for way in (LOOPBACK, *WAYS)}
              for _ in range(ROUNDS + 1)][1:]  # the first warms up

    def instructions(way: str) -> str:
        return number(statistics.median(each[way][1] for each in rounds))

    rate = spread([MEBIBYTES / each[LOOPBACK][0] for each in rounds], " MiB/s")
    for way, (_, target) in WAYS.items():
        ratios = [each[LOOPBACK][0] / each[way][0] for each in rounds]
        yield Row(f"{way}: throughput over loopback TCP's", spread(ratios), f">= {number(target)}",
                  statistics.median(ratios) >= target, f"{LOOPBACK}: {rate}")
        yield Row(f"{way}: instructions a KiB, both CPUs", instructions(way),
                  peer=f"{LOOPBACK}: {instructions(LOOPBACK)}")


def rows() -> Iterator[Row]:
    with metered_machine() as (machine, meter):
        start_cells(machine)
        yield from compare(machine, meter)
