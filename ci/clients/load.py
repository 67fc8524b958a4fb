# SPDX-License-Identifier: GPL-2.0-only
"""Many clients in one thread, each of which waits for a reply before its next request."""

import select
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing

from .wire import TIMEOUT_S, Connection


class Clients(ExitStack):
    def __init__(self, port: int) -> None:
        super().__init__()
        self.port = port
        self.connections: list[Connection] = []

    def grow_to(self, count: int) -> None:
        """One at a time, since the emulator's forwarded port has a backlog of one."""
        while len(self.connections) < count:
            self.connections.append(self.enter_context(closing(Connection(self.port))))
            assert self.connections[-1]("PING") == "PONG"

    def exchange(self, count: int, requests: Iterator[bytes], reply: bytes) -> list[float]:
        """Has that many clients send the requests, and returns each one's latency in seconds."""
        sockets = {each.socket.fileno(): each.socket for each in self.connections[:count]}
        waiting: dict[int, tuple[float, bytearray]] = {}
        latencies = []

        def send_next(number: int) -> None:
            if request := next(requests, None):
                waiting[number] = time.monotonic(), bytearray()
                sockets[number].sendall(request)

        with select.epoll() as poll:
            for number in sockets:
                poll.register(number, select.EPOLLIN)
                send_next(number)
            while waiting:
                events = poll.poll(TIMEOUT_S)
                assert events, f"{len(waiting)} clients got no reply"
                for number, _ in events:
                    start, received = waiting[number]
                    part = sockets[number].recv(len(reply))
                    received += part
                    assert part and reply.startswith(received), bytes(received[:200])
                    if len(received) == len(reply):
                        latencies.append(time.monotonic() - start)
                        del waiting[number]
                        send_next(number)
        return latencies
