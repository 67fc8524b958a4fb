# SPDX-License-Identifier: GPL-2.0-only
"""Echoes from the network stack, and from the same programs on Linux's sockets"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from machine.session import Cell, Machine

from . import Row, at_least, at_most, number
from .echo_load import TcpClients, free_port
from .meter import Counts, Meter, metered_machine

IMAGES = "/usr/lib/cloister/images"
SERVER, CLIENT = "10.0.2.20", "10.0.2.30"
UDP_SIZE, TCP_SIZE = 1024, 16
UDP_TARGET = 8
WARM_UP = 500
# Datagrams in flight or connections, and the requests that are measured.
UDP_LOADS = {1: 3000, 64: 20000}
TCP_LOADS = {1: 3000, 50: 5000}

Server = Callable[[Machine, str], AbstractContextManager[Cell]]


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
        assert f"{count} echoes in" in client.console(), client.console()
        client.do("destroy")
        return counts

    def tcp(self, server: Cell, connections: int, count: int) -> Counts:
        with TcpClients(self.port, connections) as clients:
            clients.echoes(WARM_UP, TCP_SIZE)
            return self.measure(server, lambda: clients.echoes(count, TCP_SIZE))

    def run(self, start: Server) -> tuple[dict[int, Counts], dict[int, Counts]]:
        with start(self.machine, "udp-echo") as server:
            udp = {load: self.udp(server, load, count) for load, count in UDP_LOADS.items()}
        with start(self.machine, "tcp-echo") as server:
            tcp = {load: self.tcp(server, load, count) for load, count in TCP_LOADS.items()}
        return udp, tcp


def ratio_row(what: str, ours: Counts, linux: Counts, count: int, target: int = 0) -> Row:
    work = (ours.total - ours.empty_polls) / count
    peer = (linux.total - linux.hypervisor - linux.empty_polls) / count
    shown = f"{number(peer / work)} times fewer: {number(work)}"
    beside = f"Linux {number(peer)}; ours with empty polls {number(ours.total / count)}"
    return (at_least(what, peer / work, target, beside, shown) if target else
            Row(what, shown, peer=beside))


def rows() -> Iterator[Row]:
    port = free_port()
    with metered_machine("--forward", f"{port}:{SERVER}:7") as (machine, meter):
        machine.check("cd /sys/class/net/eth0/device; echo 0 >sriov_drivers_autoprobe; "
                      "echo 2 >sriov_numvfs")
        bench = Bench(machine, meter, port)
        # Ours first: QEMU keeps the interrupt routes that Linux's driver sets in a function.
        our_udp, our_tcp = bench.run(our_server)
        linux_udp, linux_tcp = bench.run(linux_server)
    for load, count in UDP_LOADS.items():
        yield ratio_row(f"Instructions per UDP echo of 1 KiB, {load} in flight", our_udp[load],
                        linux_udp[load], count, UDP_TARGET)
    for load, count in TCP_LOADS.items():
        yield ratio_row(f"Instructions per TCP echo of 16 bytes, {load} at once", our_tcp[load],
                        linux_tcp[load], count)
    ours = [*our_udp.values(), *our_tcp.values()]
    yield at_most("Exits during all of our echoes", sum(counts.exits for counts in ours), 0)
    yield at_most("Instructions in the cell's kernel", sum(counts.kernel for counts in ours), 0)
