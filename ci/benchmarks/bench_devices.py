# SPDX-License-Identifier: GPL-2.0-only
"""
Devices, in a Linux cell and in root

Each side has one CPU and the same kernel, and is driven from the host over TCP. A figure is the
difference between a long and a short job, so that starting the job's process does not count. Plain
Linux runs with no IOMMU, which is its fastest.
"""

import socket
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from machine.session import Machine

from . import Row, at_most, spread
from .meter import Counts, Meter, metered_machine

ROOT, VF = "10.0.2.15", "10.0.2.21"
SINK_PORT, SHELL_PORT = 9, 23
SERVERS = (f"nc -ll -p {SINK_PORT} -e dd of=/dev/null bs=64k status=none >/dev/null 2>&1 & "
           f"nc -ll -p {SHELL_PORT} -e sh >/dev/null 2>&1 & true")
SEGMENT = 1460
PACKETS, REQUESTS, ROUNDS, TIMEOUT = 8000, 2000, 5, 300
DRIVE = "0000:03:00.0"
DRIVE_OPTIONS = ("-device", "pcie-root-port,id=bench,chassis=9,addr=0x18",
                 "-drive", "if=none,id=bench,driver=null-co,read-zeroes=on,size=64M",
                 "-device", "nvme,bus=bench,drive=bench,serial=bench")


@dataclass
class Side:
    meter: Meter
    cpu: int
    sink: int
    shell: int

    def send(self, port: int, data: bytes) -> tuple[Counts, bytes]:
        with self.meter.measure() as reading:
            with socket.create_connection(("127.0.0.1", port), TIMEOUT) as connection:
                connection.sendall(data)
                connection.shutdown(socket.SHUT_WR)
                answer = connection.makefile("rb").read()
        return reading.cpus[self.cpu], answer

    def receive_packets(self, count: int) -> Counts:
        return self.send(self.sink, bytes(count * SEGMENT))[0]

    def read_blocks(self, count: int) -> Counts:
        job = f"dd if=$(ls /dev/nvme?n1) of=/dev/null bs=4k iflag=direct count={count} 2>&1\n"
        counts, answer = self.send(self.shell, job.encode())
        assert f"{count}+0 records in".encode() in answer, answer
        return counts


def marginal(job: Callable[[int], Counts], count: int) -> list[Counts]:
    """What `count` more operations cost, in each round."""
    job(count)
    pairs = [(job(1), job(1 + count)) for _ in range(ROUNDS)]
    return [Counts(long.exits - short.exits, long.hypervisor - short.hypervisor,
                   long.total - short.total) for short, long in pairs]


def free_ports(count: int) -> list[int]:
    probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return ports


@contextmanager
def sides(*options: str) -> Iterator[tuple[Machine, Side, Side]]:
    """Root is on the first CPU, and the VF's owner on the last."""
    targets = [f"{address}:{port}" for address in (ROOT, VF) for port in (SINK_PORT, SHELL_PORT)]
    ports = free_ports(len(targets))
    forwards = [f"--forward={port}:{target}" for port, target in zip(ports, targets)]
    with metered_machine(*options, *forwards, "--", *DRIVE_OPTIONS) as (machine, meter):
        last = int(machine.check("nproc")) - 1
        machine.check(SERVERS)
        machine.until("ping -c 1 -w 1 10.0.2.2 && ls /dev/nvme?n1")
        yield machine, Side(meter, 0, *ports[:2]), Side(meter, last, *ports[2:])


def plain_linux() -> list[Counts]:
    with sides("--no-hypervisor", "--iommu", "none", "--smp", "1") as (machine, _, side):
        machine.check("modprobe igbvf; echo 7 >/sys/class/net/eth0/device/sriov_numvfs; "
                      "ip address flush eth0; "
                      f"ip address add {VF}/24 dev eth1; ip link set eth1 up")
        machine.until("ping -c 1 -w 1 10.0.2.2")
        return marginal(side.receive_packets, PACKETS)


def exit_row(what: str, rounds: list[Counts], count: int) -> Row:
    exits = [counts.exits / count for counts in rounds]
    return at_most(f"Exits per {what}", statistics.median(exits), 0, shown=spread(exits))


def rows() -> Iterator[Row]:
    with sides("--smp", "2") as (machine, root, side):
        machine.check("cloister pool set --cpu-count 1")
        yield exit_row("packet in root, interrupts included",
                       marginal(root.receive_packets, PACKETS), PACKETS)
        yield exit_row("disk request and interrupt in root",
                       marginal(root.read_blocks, REQUESTS), REQUESTS)
        cell = machine.run_linux("bench", f'nic {{ parent = "eth0"; address = "{VF}/24"; }};',
                                 devices=DRIVE)
        cell.shell(f"{SERVERS}; until ping -c 1 -w 1 10.0.2.2 && ls /dev/nvme?n1; do :; done")
        packets = marginal(side.receive_packets, PACKETS)
        yield exit_row("packet in a cell, interrupts included", packets, PACKETS)
        yield exit_row("disk request and interrupt in a cell",
                       marginal(side.read_blocks, REQUESTS), REQUESTS)

    ours, plain = ([counts.total / (PACKETS * SEGMENT) for counts in rounds]
                   for rounds in (packets, plain_linux()))
    yield Row("Instructions per byte of TCP received over a VF", spread(ours),
              peer=f"plain Linux {spread(plain)}")
    yield Row("  of which in the hypervisor",
              spread([100 * counts.hypervisor / counts.total for counts in packets], "%"))
    yield at_most("  in percent of plain Linux's",
                  100 * statistics.median(ours) / statistics.median(plain), 101)
