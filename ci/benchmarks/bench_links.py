# SPDX-License-Identifier: GPL-2.0-only
"""
Links between two Linux cells of one CPU each, and loopback TCP between two CPUs of root

Times are taken without the meter, and on a CPU without fast strings. QEMU runs those a byte at a
time, which would hide all but the copying, on both sides.
"""

import statistics
from collections.abc import Iterator

from machine.session import Machine

from . import Row, at_least, number, spread
from .meter import Meter, metered_machine

MEBIBYTES = 256
ROUNDS = 9
SLOW_STRINGS = ("--", "-cpu", "max,phys-bits=39,erms=off,fsrm=off")
MTU = 65535  # as near to loopback's as Ethernet's gets
LINK_SIZE = "2100K"  # for the largest rings, of 1 MiB; loopback's buffers grow to several
RECEIVER = "10.9.0.2"
LOOPBACK = "loopback TCP"
# Where link-load sends, and the throughput that it should reach, as a multiple of loopback's.
WAYS = {"A stream, by the library": ("link1", 2.0),
        "A stream, by the device file": ("/dev/cloister-links/link0", 2.0),
        "TCP": (RECEIVER, 1.0)}


def start_cells(machine: Machine) -> None:
    for name, peer, address in ("sender", "receiver", "10.9.0.1"), ("receiver", "sender", RECEIVER):
        link = f'{{ peer = "{peer}"; size = "{LINK_SIZE}"; }};'
        machine.run_linux(name, f'link0 {link} link1 {link}'
                                f'nic {{ peer = "{peer}"; address = "{address}/24"; }};')
    for name in "sender", "receiver":
        machine.until(f"cloister cell exec {name} -- ip link set eth0 mtu {MTU} 2>/dev/null")


def transfer(machine: Machine, way: str) -> float:
    """Returns the seconds."""
    if way == LOOPBACK:
        receive = f"link-load receive 127.0.0.1 {MEBIBYTES} 1"
        send = f"link-load send 127.0.0.1 {MEBIBYTES} 0"
    else:
        receive, send = (f"cloister cell exec {cell} -- link-load {role} {WAYS[way][0]} "
                         f"{MEBIBYTES} 0"
                         for cell, role in (("receiver", "receive"), ("sender", "send")))
    return int(machine.check(f"{receive} & {send}; wait $!")) / 1e9


def throughputs(machine: Machine) -> Iterator[Row]:
    rounds = [{way: transfer(machine, way) for way in (LOOPBACK, *WAYS)}
              for _ in range(ROUNDS + 1)][1:]  # the first warms up
    rate = spread([MEBIBYTES / each[LOOPBACK] for each in rounds], " MiB/s")
    for way, (_, target) in WAYS.items():
        ratios = [each[LOOPBACK] / each[way] for each in rounds]
        yield at_least(f"{way}: throughput over loopback TCP's", statistics.median(ratios), target,
                       f"{LOOPBACK}: {rate}", spread(ratios))


def instructions(machine: Machine, meter: Meter, way: str) -> str:
    with meter.measure() as reading:
        transfer(machine, way)
    assert len(reading.spans) == 2
    return number(sum(span.total for span in reading.spans) / (MEBIBYTES << 10))


def rows() -> Iterator[Row]:
    with Machine(*SLOW_STRINGS) as machine:
        start_cells(machine)
        yield from throughputs(machine)
    with metered_machine(*SLOW_STRINGS) as (machine, meter):
        start_cells(machine)
        peer = f"{LOOPBACK}: {instructions(machine, meter, LOOPBACK)}"
        for way in WAYS:
            yield Row(f"{way}: instructions a KiB, both CPUs", instructions(machine, meter, way),
                      peer=peer)
