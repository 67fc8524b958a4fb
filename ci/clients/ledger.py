# SPDX-License-Identifier: GPL-2.0-only
"""Writers that remember what was acknowledged, so that a store can be held to it later."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from .wire import Command, Connection, wait_until

WRITERS = 4
SLOTS = 50


def value_of(writer: int, number: int) -> bytes:
    return b"%d/%d," % (writer, number) * (number * 37 % 400 + 1)


def transaction(writer: int, number: int) -> list[Command]:
    """The first writer also keeps compaction going."""
    commands: list[Command] = [
        ("MULTI",), ("INCR", f"count{writer}"), ("RPUSH", f"numbers{writer}", number),
        ("SET", f"slot{writer}/{number % SLOTS}", value_of(writer, number)), ("EXEC",)]
    return [("BGREWRITEAOF",)] * (writer == 0 and number % 10 == 0) + commands


class Ledger:
    def __init__(self) -> None:
        self.acknowledged = [0] * WRITERS
        self.errors: list[Exception] = []
        self.stopping = False

    def write(self, writer: int, client: Connection) -> None:
        try:
            with closing(client):
                while not self.stopping:
                    number = self.acknowledged[writer] + 1
                    reply = client.pipeline(transaction(writer, number))[-1]
                    assert reply == [number, number, "OK"], reply
                    self.acknowledged[writer] = number
        except (OSError, AssertionError) as error:
            self.errors.append(error)

    @contextmanager
    def writing(self, port: int) -> Iterator[None]:
        self.stopping, self.errors = False, []
        threads = [threading.Thread(target=self.write, args=(writer, Connection(port)))
                   for writer in range(WRITERS)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self.stopping = True
            for thread in threads:
                thread.join()

    def wait_for_writes(self, count: int) -> None:
        goal = sum(self.acknowledged) + count
        wait_until(lambda: self.errors or sum(self.acknowledged) >= goal)
        assert not self.errors, self.errors

    def check(self, client: Connection) -> None:
        """All that was acknowledged is there, and of the next transaction all or nothing."""
        keys = 0
        for writer, acknowledged in enumerate(self.acknowledged):
            count = int(client("GET", f"count{writer}") or 0)
            assert count in (acknowledged, acknowledged + 1), (writer, count, acknowledged)
            numbers = list(range(1, count + 1))
            assert [int(n) for n in client("LRANGE", f"numbers{writer}", 0, -1)] == numbers
            latest = numbers[-SLOTS:]
            assert (client.pipeline(("GET", f"slot{writer}/{n % SLOTS}") for n in latest)
                    == [value_of(writer, n) for n in latest])
            keys += len(latest) + 2 * bool(count)
            self.acknowledged[writer] = count
        assert client("DBSIZE") == keys
