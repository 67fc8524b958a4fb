# SPDX-License-Identifier: GPL-2.0-only
"""
The store and Caladan on the build machine, at two sizes (microseconds of CPU time)

A figure is the server's own CPU time for one call, with its threads' and children's. The files are
in memory, so that no disk is waited for. Redis has `appendfsync always`, and compacts only when it
is told to. Larger data misses the caches more, which the target allows for; work that grows with
the data would be 10 times as much, and with the connections 100 times.
"""

import os
import random
import resource
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from clients.servers import Server, start_redis, start_store
from clients.wire import Command, Connection, Word, encode, wait_until
from machine import BUILD, TOP

from . import Row, at_most, number

KEYS = (100_000, 1_000_000)
CONNECTIONS = (100, 10_000)
MOST_GROWTH = 4
SAMPLES = 50_000
TURNS = 1000  # of requests that each wait for their reply
BATCH = 100  # members that one command adds
NUMBER = "########"
VALUE = b"v" * 64
END = b"the end of the batch"
STORE, TOOL = "bin/cloister-store-server", "bin/cloister-store"
CALADAN = "test-images/caladan-scale"

Figures = dict[str, float]


class Subject:
    """One server on its files, and what has been measured of it."""

    def __init__(self, folder: Path, is_store: bool) -> None:
        self.folder, self.is_store = folder, is_store
        self.figures: Figures = {}
        self.start()

    def start(self) -> None:
        clients = str(CONNECTIONS[-1] + 100)
        self.server: Server = (
            start_store(self.folder / "data", "--open", "--file-size", "1G", "--memory", "2G",
                        "--max-clients", clients, program=BUILD / STORE) if self.is_store else
            start_redis(self.folder, "--appendonly", "yes", "--appendfsync", "always",
                        "--auto-aof-rewrite-percentage", "0", "--maxclients", clients))
        self.client = self.server.connect()

    def cpu_seconds(self) -> float:
        process = Path(f"/proc/{self.server.process.pid}")
        children = (process / "stat").read_text().rpartition(")")[2].split()[13:15]
        return (sum(int(task.read_text().split()[0]) for task in process.glob("task/*/schedstat"))
                / 1e9 + sum(map(int, children)) / os.sysconf("SC_CLK_TCK"))

    @contextmanager
    def timing(self, what: str, calls: int) -> Iterator[None]:
        before = self.cpu_seconds()
        yield
        self.figures[what] = (self.cpu_seconds() - before) / calls * 1e6

    def pour(self, text: bytes) -> None:
        """Sends a pipeline of any length, and looks at its replies only for errors."""
        sender = threading.Thread(target=self.client.socket.sendall,
                                  args=(text + encode(("ECHO", END)),))
        sender.start()
        last = b"\r\n"
        while not last.endswith(END + b"\r\n"):
            part = self.client.socket.recv(1 << 20)
            last = last[-2 * len(END):] + part
            if not part or b"\r\n-" in last:
                raise RuntimeError(f"the server refused a request: {last[:200]!r}")
        sender.join()

    def time(self, what: str, commands: Iterable[Command]) -> None:
        requests = [encode(command) for command in commands]
        with self.timing(what, len(requests)):
            self.pour(b"".join(requests))

    def wait_for(self, name: str, condition: Callable[[int], bool]) -> None:
        while not condition(self.client.info(name)):
            time.sleep(0.02)


def template(*command: Word) -> bytes:
    """For the operator %, which is far quicker than encoding a million commands."""
    return encode(command).replace(NUMBER.encode(), b"%08d")


def time_keys(subject: Subject, count: int) -> None:
    client, some = subject.client, random.Random(1).sample(range(count), SAMPLES)
    text = template("SET", f"key:{NUMBER}", VALUE)
    keys = [f"key:{n:08}" for n in some]
    with subject.timing("SET of a new key", count):
        subject.pour(b"".join(text % n for n in range(count)))
    subject.time("GET", (("GET", key) for key in keys))
    subject.time("SET of an old key", (("SET", key, VALUE) for key in keys))
    subject.time("EXPIRE", (("EXPIRE", key, 10000 + n) for n, key in zip(some, keys)))
    subject.time("RANDOMKEY", [("RANDOMKEY",)] * SAMPLES)
    subject.time("INFO", [("INFO",)] * TURNS)
    with subject.timing("SCAN, for each key", count):
        cursor = None
        while cursor != b"0":
            cursor = client("SCAN", cursor or 0, "MATCH", "*x", "COUNT", 1000)[0]
    with subject.timing("KEYS, for each key", count):
        client("KEYS", "*x")


def time_upkeep(subject: Subject, count: int) -> None:
    subject.server.kill()
    subject.start()
    subject.figures["Recovery after a kill, for each key"] = subject.cpu_seconds() / count * 1e6
    assert subject.client("DBSIZE") == count
    subject.wait_for("aof_rewrite_in_progress", lambda running: not running)
    with subject.timing("Compaction, for each key", count):
        subject.client("BGREWRITEAOF")
        subject.wait_for("aof_rewrite_in_progress", lambda running: not running)
    subject.server.kill()
    subject.start()
    subject.figures["Recovery after compaction, for each key"] = subject.cpu_seconds() / count * 1e6
    with subject.timing("A backup (Redis: SAVE), for each key", count):
        if subject.is_store:
            subprocess.run([BUILD / TOOL, "backup", subject.server.address,
                            subject.folder / "backup"], check=True)
        else:
            subject.client("SAVE")
    subject.time("DEL", (("DEL", f"key:{n:08}") for n in range(SAMPLES)))
    with subject.timing("FLUSHALL, for each key", count - SAMPLES):
        subject.client("FLUSHALL")
        subject.wait_for("used_memory_dataset", lambda size: size < 1 << 20)


def time_collections(subject: Subject, count: int) -> None:
    some = random.Random(2).sample(range(count), SAMPLES)
    calls: dict[str, dict[str, Callable[[int], Command]]] = {
        "RPUSH": {"LINDEX": lambda n: (n,), "LPOP": lambda n: ()},
        "HSET": {"HGET": lambda n: (f"{n:08}",), "HDEL": lambda n: (f"{n:08}",)},
        "SADD": {"SISMEMBER": lambda n: (f"{n:08}",), "SPOP": lambda n: ()},
        "ZADD": {"ZRANK": lambda n: (f"{n:08}",), "ZRANGE": lambda n: (n, n + 9),
                 "ZINCRBY": lambda n: (n, f"{n:08}"), "ZPOPMIN": lambda n: ()}}
    for fill, others in calls.items():
        words = 2 if fill in ("HSET", "ZADD") else 1  # for a member
        text = template(fill, "large", *[NUMBER] * (BATCH * words))
        with subject.timing(f"{fill}, for each member", count):
            subject.pour(b"".join(text % tuple(sorted([*range(first, first + BATCH)] * words))
                                  for first in range(0, count, BATCH)))
        for name, arguments in others.items():
            subject.time(name, ((name, "large", *arguments(n)) for n in some))
        subject.client("DEL", "large")
        subject.wait_for("used_memory_dataset", lambda size: size < 1 << 20)


def time_data(subject: Subject, count: int) -> None:
    for step in (time_keys, time_upkeep, time_collections):
        step(subject, count)


def time_blocked(subject: Subject, clients: list[Connection], what: str, keys: list[str]) -> None:
    """Each that is served blocks again, behind the others."""
    for index, (client, key) in enumerate(zip(clients, keys)):
        client.send("BLPOP", key, 600)
        if index % 100 == 99 or index < 100:
            wait_until(lambda: subject.client.info("blocked_clients") > index)
    with subject.timing(f"RPUSH to a client that is blocked on {what}", TURNS):
        for turn in range(TURNS):
            subject.client("RPUSH", keys[turn % len(keys)], VALUE)
            clients[turn % len(keys)].receive()
            clients[turn % len(keys)].send("BLPOP", keys[turn % len(keys)], 600)
    with subject.timing("An idle millisecond while all are blocked", 1000):
        time.sleep(1)
    subject.pour(b"".join(encode(("RPUSH", key, VALUE)) for key in keys))
    for client in clients:
        client.receive()


def time_connections(subject: Subject, count: int) -> None:
    subject.client("SET", "key", VALUE)
    with subject.timing("Accepting a connection, and its PING", count):
        clients = []
        for _ in range(count):
            clients.append(subject.server.connect())
            clients[-1]("PING")
    with subject.timing("GET, from one client at a time", TURNS):
        for turn in range(TURNS):
            clients[turn % count]("GET", "key")
    commands: list[Command] = [("GET", "key"), ("SET", "key", VALUE)]
    for command in commands:
        with subject.timing(f"{command[0]!s}, from all clients at once", CONNECTIONS[-1]):
            for _ in range(CONNECTIONS[-1] // count):
                for client in clients:
                    client.send(*command)
                for client in clients:
                    client.receive()
    time_blocked(subject, clients, "its own key", [f"jobs{n}" for n in range(count)])
    time_blocked(subject, clients, "a shared key", ["jobs"] * count)
    with subject.timing("Closing a connection", count):
        for client in clients:
            client.close()
        subject.wait_for("connected_clients", lambda connected: connected == 1)


def measure(step: Callable[[Subject, int], None], count: int, is_store: bool) -> Figures:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        subject = Subject(Path(folder), is_store)
        try:
            step(subject, count)
        finally:
            subject.server.kill()
    return subject.figures


def measure_caladan(count: int) -> Figures:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        output = subprocess.check_output([BUILD / CALADAN, f"{folder}/area", str(count)], text=True)
    return {f"Caladan: {what}": float(ns) / 1000
            for ns, what in (line.split(" ", 1) for line in output.splitlines())}


def growth_rows(heading: str, ours: list[Figures], theirs: list[Figures]) -> Iterator[Row]:
    yield Row(heading, "")
    for what, small in ours[0].items():
        large = ours[1][what]
        peer = f"Redis {', '.join(number(each[what]) for each in theirs)}" if theirs else ""
        yield at_most(what, large / small, MOST_GROWTH, peer,
                      f"{number(small)}, {number(large)}: {large / small:.1f} times")


def time_tracing(subject: Subject, count: int) -> None:
    file = subject.folder / "trace"
    subject.client("SET", "key", VALUE)
    subject.time("off", [("GET", "key")] * count)
    with subprocess.Popen([BUILD / TOOL, "record", subject.server.address, file],
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as recorder:
        subject.wait_for("tracing", bool)
        with subject.timing("on", count):
            subject.pour(encode(("GET", "key")) * count)
            recorder.send_signal(signal.SIGINT)
            if recorder.wait():
                raise RuntimeError("the trace was not recorded whole")


def rows() -> Iterator[Row]:
    subprocess.run(["make", "-s", "-C", TOP, "build/redis/redis-server",
                    *(f"build/{program}" for program in (STORE, TOOL, CALADAN))],
                   check=True, stdout=subprocess.DEVNULL)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    for step, sizes, unit in ((time_data, KEYS, "keys or members"),
                              (time_connections, CONNECTIONS, "connections")):
        yield from growth_rows(
            f"With {sizes[0]:,} and {sizes[1]:,} {unit}:",
            *([measure(step, size, is_store) for size in sizes] for is_store in (True, False)))
    yield from growth_rows(f"With {KEYS[0]:,} and {KEYS[1]:,} entries, or files in a folder:",
                           [measure_caladan(count) for count in KEYS], [])
    tracing = measure(time_tracing, KEYS[1], is_store=True)
    yield Row("A pipelined GET, without and with a trace",
              f"{number(tracing['off'])}, {number(tracing['on'])}")
