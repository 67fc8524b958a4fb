# SPDX-License-Identifier: GPL-2.0-only
"""The store, beside Redis with `appendfsync always` on ext4, on the same emulated devices"""

import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from clients.cell import CONFIG, forward, run_store
from clients.load import Clients
from clients.servers import REDIS, Server, free_port, start_redis, start_store
from clients.wire import Connection, encode, wait_until
from machine import BUILD
from machine.disks import NAMESPACE_SIZE, make_blank

from . import Row, at_least, number
from .meter import Meter, Reading, metered_machine

FULL = bool(os.environ.get("BENCH_FULL"))
KIB = 1024
PAPER_KEYS = 65536
# How many keys there are for each size of value
KEYS = {KIB: PAPER_KEYS, 16: PAPER_KEYS, 64 * KIB: 256} if FULL else {KIB: 4096}
CLIENT_COUNTS = (1, 50, 1000) if FULL else (1, 1000)
TARGETS = {("GET", 1): 4, ("GET", 50): 4, ("GET", 1000): 4, ("SET", 1): 18, ("SET", 1000): 9}
IDLE_SECONDS = 2
CELL_CPU = 1
# No snapshot and no rewrite of its log, so that none is counted against it.
REDIS_OPTIONS = ("--dir /mnt --appendonly yes --appendfsync always --save '' --protected-mode no "
                 "--auto-aof-rewrite-percentage 0 --latency-tracking no --daemonize yes")


@dataclass(frozen=True)
class Case:
    command: str
    size: int
    clients: int

    def __str__(self) -> str:
        return f"{self.command} of {size_text(self.size)}, {self.clients:,} client(s)"

    @property
    def requests(self) -> int:
        return max(100, self.clients) if self.size > KIB else max(1000, 5 * self.clients)


@dataclass
class Figures:
    instructions: float  # for each request, as the next three
    with_idling: float
    exits: float
    kernel: float
    rate: float
    latencies: list[float]

    def timing(self) -> str:
        median = statistics.median(self.latencies)
        tail = statistics.quantiles(self.latencies, n=100)[-1]
        return f"{number(self.rate)}/s, {number(median * 1e3)} ms, {number(tail * 1e3)} ms"


def size_text(size: int) -> str:
    return f"{size // KIB} KiB" if size >= KIB else f"{size} B"


def key(index: int) -> str:
    return f"key:{index:012}"


def fill(client: Connection, keys: int, size: int) -> None:
    batch = min(keys, 1024)
    for first in range(0, keys, batch):
        replies = client.pipeline(("SET", key(first + n), b"v" * size) for n in range(batch))
        assert set(replies) == {"OK"}, replies[-1]


def working(reading: Reading) -> int:
    return sum(cpu.total - cpu.empty_polls for cpu in reading.cpus)


def idle_rate(meter: Meter) -> float:
    start = time.monotonic()
    with meter.measure() as reading:
        time.sleep(IDLE_SECONDS)
    return working(reading) / (time.monotonic() - start)


def measure(meter: Meter, clients: Clients, case: Case, idle: float) -> Figures:
    chance, value = random.Random(1), b"v" * case.size
    operands, reply = ([value], b"+OK\r\n") if case.command == "SET" else ([], encode([value])[4:])
    requests = [encode([case.command, key(chance.randrange(KEYS[case.size])), *operands])
                for _ in range(case.requests)]
    clients.exchange(case.clients, iter(requests[:max(case.clients, 20)]), reply)
    start = time.monotonic()
    with meter.measure() as reading:
        latencies = clients.exchange(case.clients, iter(requests), reply)
    seconds, count = time.monotonic() - start, len(requests)
    return Figures((working(reading) - idle * seconds) / count,
                   sum(cpu.total for cpu in reading.cpus) / count,
                   reading.cpus[CELL_CPU].exits / count, reading.cpus[CELL_CPU].kernel / count,
                   count / seconds, latencies)


def measure_all(meter: Meter, port: int) -> dict[Case, Figures]:
    figures = {}
    for size, keys in KEYS.items():
        with Clients(port) as clients:
            clients.grow_to(1)
            clients.connections[0]("FLUSHALL")
            fill(clients.connections[0], keys, size)
            for count in CLIENT_COUNTS:
                clients.grow_to(count)
                idle = idle_rate(meter)
                for case in Case("GET", size, count), Case("SET", size, count):
                    figures[case] = measure(meter, clients, case, idle)
    return figures


@contextmanager
def store_in_a_cell(port: int) -> Iterator[Meter]:
    with metered_machine("--smp", "2", *forward(port)) as (machine, meter):
        # The example has no room for 64 KiB on its way to or from each of 1,000 clients.
        machine.check(f"sed 's/memory = .*/memory = \"1G\";/' {CONFIG} >store.dts")
        run_store(machine, "store.dts")
        yield meter


@contextmanager
def redis_on_linux(port: int, disk: Path) -> Iterator[Meter]:
    """With one CPU, as the cell has. A second would add instructions, for waking each other."""
    make_blank(disk, NAMESPACE_SIZE)
    subprocess.run(["/sbin/mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0", disk],
                   check=True)
    with metered_machine("--no-hypervisor", "--smp", "1", "--disk", str(disk),
                         *forward(port, "10.0.2.15"),
                         "--", "-set", "device.ns1.detached=off") as (machine, meter):
        machine.until("[ -b /dev/nvme0n1 ]")
        server = machine.put(REDIS.name, REDIS)
        machine.check(f"modprobe -a crc32c_generic ext4; mount -o noatime /dev/nvme0n1 /mnt; "
                      f"cp {server} /tmp; /tmp/{REDIS.name} {REDIS_OPTIONS}")
        machine.until("redis-cli ping | grep -q PONG")
        yield meter


def request_rows(folder: Path) -> Iterator[Row]:
    with redis_on_linux(port := free_port(), folder / "disk") as meter:
        theirs = measure_all(meter, port)
    with store_in_a_cell(port := free_port()) as meter:
        ours = measure_all(meter, port)
    for case, figures in ours.items():
        peer = theirs[case]
        ratio = peer.instructions / figures.instructions
        target = TARGETS.get((case.command, case.clients)) if case.size == KIB else None
        what = f"{case}: times fewer instructions"
        yield at_least(what, ratio, target) if target else Row(what, number(ratio))
        yield Row("  instructions (with empty polls and idling)",
                  f"{number(figures.instructions)} ({number(figures.with_idling)})",
                  peer=f"{number(peer.instructions)} ({number(peer.with_idling)})")
        yield Row("  rate, median and 99th percentile", figures.timing(), peer=peer.timing())
        yield Row("  exits, and its kernel's instructions, per request",
                  f"{number(figures.exits)}, {number(figures.kernel)}")


def resident_bytes(server: Server) -> int:
    pages = Path(f"/proc/{server.process.pid}/statm").read_text().split()[1]
    return int(pages) * os.sysconf("SC_PAGE_SIZE")


def bytes_per_key(server: Server, size: int) -> float:
    """Its growth from the paper's keys to four times as many, which leaves out fixed buffers."""
    try:
        client, sizes = server.connect(), []
        for keys in PAPER_KEYS, 4 * PAPER_KEYS:
            fill(client, keys, size)
            wait_until(lambda: not client.info("aof_rewrite_in_progress"))
            sizes.append(resident_bytes(server))
        return (sizes[1] - sizes[0]) / (3 * PAPER_KEYS)
    finally:
        server.stop()


def memory_rows(folder: Path) -> Iterator[Row]:
    for size in 16, KIB:
        store = start_store(folder / f"data{size}", "--open", "--memory", "1G", "--file-size", "2G",
                            program=BUILD / "bin/cloister-store-server")
        ours, theirs = bytes_per_key(store, size), bytes_per_key(start_redis(folder), size)
        yield Row(f"Bytes of memory for a 16 B key with {size_text(size)}, on the host",
                  number(ours), "< Redis", ours < theirs, number(theirs))


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="cloister-store-") as folder:
        yield from request_rows(Path(folder))
        yield from memory_rows(Path(folder))
