# SPDX-License-Identifier: GPL-2.0-only
"""Echoes from the network stack, and from the same programs on Linux's sockets"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from machine.session import Cell, Machine

from . import Row, at_most, number
from .echo_load import TcpClients, free_port
from .meter import Counts, Meter, metered_machine

IMAGES = "/usr/lib/cloister/images"
SERVER, CLIENT = "10.0.2.20", "10.0.2.30"
UDP_SIZE, TCP_SIZE = 1024, 16
UDP_TARGET = 8
# Datagrams in flight or connections, and the requests that are measured.
UDP_LOADS = {1: 3000, 64: 20000}
TCP_LOADS = {1: 3000, 50: 5000}


def nic(address: str) -> str:
    return f'nic {{ parent = "eth0"; address = "{address}/24"; }};'


@contextmanager
def our_server(machine: Machine, program: str) -> Iterator[Cell]:
    cell = machine.run_cell("server", nic(SERVER), kind="dataplane", memory="64M", image=program,
                            arguments="--poll")
    cell.wait_for("echoing")
    yield cell
    cell.do("destroy")


@contextmanager
def linux_server(machine: Machine, program: str) -> Iterator[Cell]:
    """In a cell too, so that one CPU does all of Linux's work, on the same kind of function."""
    machine.check(f"cd /tmp; cp {IMAGES}/{program}-linux server; cp {IMAGES}/initrd .; "
                  "chmod +x server; "
                  "truncate -s $((($(stat -c %s initrd) + 3) / 4 * 4)) initrd; "
                  "echo server | cpio -o -H newc >>initrd")
    cell = machine.run_linux("server", nic(SERVER), initrd="/tmp/initrd")
    cell.type("/server")
    cell.wait_for("echoing")
    machine.until(f"ip neigh flush dev eth0; ping -c 1 {SERVER} >/dev/null")
    yield cell
    cell.do("destroy")


class Bench:
    def __init__(self, machine: Machine, meter: Meter, port: int) -> None:
        self.machine, self.meter, self.port = machine, meter, port

    def measure(self, server: Cell, load: Callable[[], object]) -> Counts:
        cpu = int(server.show()["cpus"][0])
        with self.meter.measure() as reading:
            load()
        return reading.cpus[cpu]

    def udp(self, server: Cell, in_flight: int, count: int) -> Counts:
        """The client is a cell too: Linux could not keep either server busy."""
        file = self.machine.cell_file(
            "client", nic(CLIENT), kind="dataplane", memory="64M", image="udp-load",
            arguments=f"{SERVER} {count} {in_flight} {UDP_SIZE}")
        self.machine.check(f"cloister cell create {file}; cloister cell load client")
        client = Cell(self.machine, "client")
        counts = self.measure(server, lambda: (client.do("start"), client.wait()))
        assert re.search(f"{count} echoes in", client.console()), client.console()
        client.do("destroy")
        return counts

    def tcp(self, server: Cell, connections: int, count: int) -> Counts:
        with TcpClients(self.port, connections) as clients:
            return self.measure(server, lambda: clients.echoes(count, TCP_SIZE))

    def compare(self, program: str, loads: dict[int, int],
                run: Callable[[Cell, int, int], Counts]) -> Iterator[tuple[int, Counts, Counts]]:
        counts = []
        for start in our_server, linux_server:
            with start(self.machine, program) as server:
                counts.append([run(server, load, count) for load, count in loads.items()])
        return zip(loads, counts[0], counts[1])


def ratio_row(what: str, ours: Counts, linux: Counts, count: int, target: int = 0) -> Row:
    work = (ours.total - ours.empty_polls) / count
    peer = (linux.total - linux.hypervisor - linux.empty_polls) / count
    return Row(what, f"{peer / work:.1f} times fewer: {number(work)}",
               f">= {target}" if target else "", peer / work >= target if target else None,
               f"Linux {number(peer)}; ours with empty polls {number(ours.total / count)}")


def rows() -> Iterator[Row]:
    port = free_port()
    with metered_machine("--forward", f"{port}:{SERVER}:7") as (machine, meter):
        machine.check("cd /sys/class/net/eth0/device; echo 0 >sriov_drivers_autoprobe; "
                      "echo 2 >sriov_numvfs")
        bench = Bench(machine, meter, port)
        for load, ours, linux in bench.compare("udp-echo", UDP_LOADS, bench.udp):
            yield ratio_row(f"Instructions per UDP echo of 1 KiB, {load} in flight", ours, linux,
                            UDP_LOADS[load], UDP_TARGET)
            yield at_most("Exits in all that time", ours.exits, 0)
            yield at_most("Instructions in its kernel", ours.kernel, 0)
        for load, ours, linux in bench.compare("tcp-echo", TCP_LOADS, bench.tcp):
            yield ratio_row(f"Instructions per TCP echo of 16 bytes, {load} at once", ours, linux,
                            TCP_LOADS[load])
