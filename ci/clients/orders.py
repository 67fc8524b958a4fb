# SPDX-License-Identifier: GPL-2.0-only
"""The cell that loads a server from inside the machine: inmates/net/tests/request-load.c."""

import socket
import subprocess
from dataclasses import dataclass

from machine import BUILD, TOP, Resources
from machine.session import Machine

from .wire import TIMEOUT_S, encode

ADDRESS = "10.0.2.30"
ORDER_PORT = 9
VALUE = b"v" * 1024
DATAGRAM_HEADER = bytes([0, 1, 0, 0, 0, 1, 0, 0])  # memcached's: request 1, part 0 of 1


@dataclass(frozen=True)
class Exchange:
    kind: str
    port: int
    request: bytes
    reply: bytes


MEMCACHED_SET = Exchange("tcp", 11211, b"set key 0 0 1024\r\n%b\r\n" % VALUE, b"STORED\r\n")
MEMCACHED_GET = Exchange("tcp", 11211, b"get key\r\n", b"VALUE key 0 1024\r\n%b\r\nEND\r\n" % VALUE)
MEMCACHED_UDP = Exchange("udp", 11211, DATAGRAM_HEADER + MEMCACHED_GET.request,
                         DATAGRAM_HEADER + MEMCACHED_GET.reply)
REDIS_SET = Exchange("tcp", 6379, encode(["SET", "key", VALUE]), b"+OK\r\n")
REDIS_GET = Exchange("tcp", 6379, encode(["GET", "key"]), b"$1024\r\n%b\r\n" % VALUE)
ECHO = Exchange("udp", 7, VALUE, VALUE)
HTTP = Exchange("tcp", 80, b"GET / HTTP/1.1\r\nhost: web\r\n\r\n",
                b"HTTP/1.1 200 OK\r\ncontent-length: 1024\r\n\r\n" + VALUE)


def forward(port: int) -> list[str]:
    return ["--forward", f"{port}:{ADDRESS}:{ORDER_PORT}"]


def build(name: str) -> bytes:
    """One of NET_BENCH_PROGRAMS."""
    program = BUILD / "bench" / name
    subprocess.run(["make", "-s", program.relative_to(TOP)], cwd=TOP, check=True)
    return program.read_bytes()


class Load(Resources):
    def __init__(self, machine: Machine, port: int) -> None:
        super().__init__()
        self.cell = machine.run_cell(
            "load", f'nic {{ parent = "eth0"; address = "{ADDRESS}/24"; }};', kind="dataplane",
            memory="64M", image=machine.put("request-load", build("request-load")))
        self.cell.wait_for("ready")
        connection = self.enter_context(socket.create_connection(("127.0.0.1", port), TIMEOUT_S))
        self.orders = self.enter_context(connection.makefile("rw"))

    def run(self, server: str, exchange: Exchange, clients: int, count: int) -> None:
        print(exchange.kind, f"{server}:{exchange.port}", clients, count, exchange.request.hex(),
              exchange.reply.hex(), file=self.orders, flush=True)
        answer = self.orders.readline()
        assert answer == "done\n", f"{answer}{self.cell.console()}"

    def hang_up(self) -> None:
        self.run(ADDRESS, HTTP, 0, 0)
