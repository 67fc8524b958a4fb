# SPDX-License-Identifier: GPL-2.0-only
"""A plain client of the Redis protocol, which shows replies exactly as they were sent."""

import socket
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

Word = bytes | str | int | float
Command = Sequence[Word]
TIMEOUT_S = 120


class Status(str):
    pass


class Error(str):
    pass


NULL_ARRAY = Status("(null array)")


def encode(command: Command) -> bytes:
    words = [word if isinstance(word, bytes) else str(word).encode() for word in command]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(w), w) for w in words)


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the server never got there")
        time.sleep(0.005)


class Connection:
    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), TIMEOUT_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.input = self.socket.makefile("rb")

    def close(self) -> None:
        self.input.close()
        self.socket.close()

    def send(self, *command: Word) -> None:
        self.socket.sendall(encode(command))

    def receive(self) -> Any:
        line = self.input.readline()
        if not line.endswith(b"\r\n"):
            raise ConnectionError("the server closed the connection")
        kind, text = line[:1], line[1:-2].decode("latin-1")
        if kind in b"+-":
            return Status(text) if kind == b"+" else Error(text)
        number = int(text)
        if kind == b":":
            return number
        if kind == b"*":
            return [self.receive() for _ in range(number)] if number >= 0 else NULL_ARRAY
        return self.input.read(number + 2)[:-2] if number >= 0 else None

    def __call__(self, *command: Word) -> Any:
        self.send(*command)
        return self.receive()

    def pipeline(self, commands: Iterable[Command]) -> list[Any]:
        requests = [encode(command) for command in commands]
        self.socket.sendall(b"".join(requests))
        return [self.receive() for _ in requests]

    def info(self, name: str) -> int:
        lines = self("INFO").decode().splitlines()
        return int(dict(line.split(":", 1) for line in lines if ":" in line)[name])

    def contents(self) -> dict[tuple[int, bytes], Any]:
        """Every key's type, value and time of expiry. It leaves database 0 selected."""
        reads: dict[str, tuple[Word, ...]] = {
            "string": ("GET",), "list": ("LRANGE", 0, -1), "hash": ("HGETALL",),
            "set": ("SMEMBERS",), "zset": ("ZRANGE", 0, -1, "WITHSCORES")}
        found = {}
        for database in reversed(range(16)):
            keys = self.pipeline([("SELECT", database), ("KEYS", "*")])[1]
            kinds = self.pipeline(("TYPE", key) for key in keys)
            expiries = self.pipeline(("PEXPIRETIME", key) for key in keys)
            values = self.pipeline((reads[kind][0], key, *reads[kind][1:])
                                   for key, kind in zip(keys, kinds))
            for key, kind, value, expiry in zip(keys, kinds, values, expiries):
                if kind == "hash":
                    value = dict(zip(value[::2], value[1::2]))
                found[database, key] = kind, set(value) if kind == "set" else value, expiry
        return found
