# SPDX-License-Identifier: GPL-2.0-only
"""Debian's own servers in a cell: times fewer instructions for each request than on Linux"""

import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from clients import orders
from clients.orders import Exchange, Load
from clients.servers import REDIS, free_port
from machine import BUILD
from machine.session import Cell, Machine

from . import Row, at_least, number
from .bench_network import IMAGES
from .meter import Meter, metered_machine

OURS, LINUX = "10.0.2.20", "10.0.2.21"
CORES = (1, 2)
CLIENTS = {"tcp": (1, 50, 1000), "udp": (1, 64)}
RUNS = 3  # the cheapest counts, on both sides: a stalled emulator adds timers' work to each request
NEAR_CEILING = 0.8
MEMORY = "384M"
# It closes idle connections to its back end once a fifth of its descriptors are in use.
HAPROXY_CONFIG = f"""global
    maxconn 8000
defaults
    mode http
    timeout connect 1m
    timeout client 10m
    timeout server 10m
listen web
    bind :80
    server back {orders.ADDRESS}:80
"""


@dataclass(frozen=True)
class Server:
    program: str
    arguments: str
    ready: str  # what it prints then
    loads: tuple[tuple[str, Exchange, float], ...]  # with a name and a target
    preparation: Exchange | None = None
    native: str = ""  # the image that takes its place in a cell


SERVERS = (
    Server("socket-echo", "", "echoing", (("UDP echo", orders.ECHO, 5),)),
    Server("memcached", "-u nobody -t {cores} -c 4096 -U 11211 -l 0.0.0.0", "",
           (("memcached on TCP", orders.MEMCACHED_GET, 3.4),
            ("memcached on UDP", orders.MEMCACHED_UDP, 3.4)), orders.MEMCACHED_SET),
    Server("redis-server", "--protected-mode no --save '' --latency-tracking no", "Ready to accept",
           (("Redis GET", orders.REDIS_GET, 3.4),), orders.REDIS_SET),
    Server("haproxy", "-f /share/haproxy.cfg", "", (("haproxy", orders.HTTP, 4.4),)),
    Server("middlebox-linux", orders.ADDRESS, "balancing", (("Middlebox", orders.HTTP, 5.2),),
           native="middlebox"),
)
DEBIAN = {"memcached": BUILD / "deps/memcached/usr/bin/memcached", "redis-server": REDIS,
          "haproxy": BUILD / "deps/haproxy/usr/sbin/haproxy"}


@dataclass(frozen=True)
class Case:
    name: str
    target: float
    cores: int
    clients: int

    @property
    def requests(self) -> int:
        return min(200 + 25 * self.clients, 4000)


@dataclass
class Cost:
    """For each request, on the server's CPUs."""
    work: float  # instructions, less empty polls
    hypervisor: float
    kernel: float


def share_programs(machine: Machine) -> None:
    """Puts them in /share, and in /tmp/initrd with their libraries, after the example Linux's."""
    machine.put("haproxy.cfg", HAPROXY_CONFIG)
    for server in SERVERS:
        machine.put(server.program, DEBIAN.get(server.program) or orders.build(server.program))
        Path(machine.share, server.program).chmod(0o755)
    needs = subprocess.check_output(["ldd", *DEBIAN.values()], text=True)
    libraries = " ".join(f"usr{path}" for path in set(re.findall(r"(/lib\S+) \(0x", needs)))
    files = " ".join(f"share/{server.program}" for server in SERVERS)
    machine.check(f"cp {IMAGES}/initrd /tmp; cd /; "
                  "truncate -s $((($(stat -c %s /tmp/initrd) + 3) / 4 * 4)) /tmp/initrd; "
                  f"ls -d share share/haproxy.cfg {files} usr/lib/*-gnu {libraries} | "
                  "cpio -o -H newc >>/tmp/initrd")


def nic(address: str, more: str = "") -> str:
    return f'nic {{ parent = "eth0"; address = "{address}/24"; {more} }};'


class Bench:
    def __init__(self, machine: Machine, meter: Meter, load: Load) -> None:
        self.machine, self.meter, self.load = machine, meter, load

    def await_server(self, cell: Cell, address: str, server: Server) -> None:
        if server.ready:
            cell.wait_for(server.ready)
        self.machine.until(f"ip neigh flush dev eth0; ping -c 1 -W 1 {address} >/dev/null")
        if not server.ready:
            self.machine.until(f"nc {address} {server.loads[0][1].port} -e true 2>/dev/null")

    def cost(self, cpus: list[int], address: str, exchange: Exchange, case: Case) -> Cost:
        with self.meter.measure() as reading:
            self.load.run(address, exchange, case.clients, case.requests)
        counts = [(cpu.total - cpu.empty_polls, cpu.hypervisor, cpu.kernel)
                  for cpu in (reading.cpus[index] for index in cpus)]
        return Cost(*(sum(column) / case.requests for column in zip(*counts)))

    def measure(self, cell: Cell, address: str, server: Server) -> dict[Case, Cost]:
        cpus, costs = cell.show()["cpus"], {}
        self.await_server(cell, address, server)
        if server.preparation:
            self.load.run(address, server.preparation, 1, 1)
        for name, exchange, target in server.loads:
            for clients in CLIENTS[exchange.kind]:
                case = Case(name, target, len(cpus), clients)
                self.load.run(address, exchange, clients, max(200, 2 * clients))
                costs[case] = min((self.cost(cpus, address, exchange, case) for _ in range(RUNS)),
                                  key=lambda cost: cost.work)
            self.load.hang_up()
        return costs

    def ours(self, server: Server, cores: int) -> dict[Case, Cost]:
        """It polls through the pauses that a busy host makes in the load."""
        cell = self.machine.run_cell(
            "server", nic(OURS, 'poll-time = "100ms";'), kind="dataplane", memory=MEMORY,
            cpu_count=cores, image=server.native or f"/share/{server.program}",
            arguments=server.arguments.format(cores=cores), files="/share/haproxy.cfg")
        costs = self.measure(cell, OURS, server)
        cell.do("destroy")
        return costs

    @contextmanager
    def linux_cell(self, cores: int) -> Iterator[Cell]:
        """A cell too, so that no other work is on its CPUs, and it has the same kind of NIC."""
        cell = self.machine.run_linux("linux", nic(LINUX), initrd="/tmp/initrd", memory=MEMORY,
                                      cpu_count=cores,
                                      arguments="quiet cryptomgr.notests mitigations=off")
        yield cell
        cell.do("destroy")

    def linux(self, cell: Cell, server: Server, cores: int) -> dict[Case, Cost]:
        if server.native:  # or Linux would answer its packets too
            cell.shell(f"ip address flush dev eth0; export CLOISTER_NIC_ADDRESS={LINUX}/24")
        cell.type(f"ulimit -n 16384; /share/{server.program} "
                  f"{server.arguments.format(cores=cores)} &")
        costs = self.measure(cell, LINUX, server)
        cell.shell("kill -9 $!; wait")
        return costs


def row(case: Case, ours: Cost, linux: Cost) -> Row:
    peer = linux.work - linux.hypervisor
    ratio, ceiling = peer / ours.work, peer / (peer - linux.kernel)
    goal = min(case.target, NEAR_CEILING * ceiling)
    return at_least(f"{case.name}, {case.cores} core(s), {case.clients:,} at once", ratio, goal,
                    f"{number(peer)} to our {number(ours.work)}",
                    f"{number(ratio)} (ceiling {number(ceiling)})")


def rows() -> Iterator[Row]:
    port = free_port()
    ours: dict[Case, Cost] = {}
    linux: dict[Case, Cost] = {}
    with metered_machine(*orders.forward(port)) as (machine, meter):
        machine.check("cd /sys/class/net/eth0/device; echo 0 >sriov_drivers_autoprobe; "
                      "echo 2 >sriov_numvfs")
        share_programs(machine)
        with Load(machine, port) as load:
            bench = Bench(machine, meter, load)
            # Ours first: QEMU keeps the interrupt routes that Linux's driver sets in a function.
            for cores in CORES:
                for server in SERVERS:
                    ours |= bench.ours(server, cores)
            for cores in CORES:
                with bench.linux_cell(cores) as cell:
                    for server in SERVERS:
                        linux |= bench.linux(cell, server, cores)
    for case, cost in ours.items():
        yield row(case, cost, linux[case])
