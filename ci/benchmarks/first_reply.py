# SPDX-License-Identifier: GPL-2.0-only
"""A client that notices at once when a Redis server starts behind a forwarded port."""

import selectors
import socket
import time
from contextlib import suppress

from machine import Resources

PATIENCE = 300
LEAST_PAUSE, PAUSE_SHARE = 0.01, 0.02  # of the wait so far


def has_answered(selector: selectors.BaseSelector, pause: float) -> bool:
    for key, events in selector.select(pause):
        client = key.data
        with suppress(OSError):
            if events & selectors.EVENT_WRITE:
                client.sendall(b"PING\r\n")
                selector.modify(client, selectors.EVENT_READ, client)
                continue
            if client.recv(len(b"+PONG")) == b"+PONG":
                return True
        selector.unregister(client)
    return False


def wait_for_first_reply(port: int) -> None:
    """It keeps opening connections, since one whose SYN is lost would wait for seconds."""
    start = next_try = time.monotonic()
    with Resources() as clients, selectors.DefaultSelector() as selector:
        while not has_answered(selector, next_try - time.monotonic()):
            now = time.monotonic()
            assert now - start < PATIENCE, f"no reply in {PATIENCE} seconds"
            if now >= next_try:
                client = clients.enter_context(socket.socket())
                client.setblocking(False)
                client.connect_ex(("127.0.0.1", port))
                selector.register(client, selectors.EVENT_WRITE, client)
                next_try = now + max(LEAST_PAUSE, PAUSE_SHARE * (now - start))
