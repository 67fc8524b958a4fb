# SPDX-License-Identifier: GPL-2.0-only
"""Clients of a TCP echo server, which reach it through ci/vm's forwarded ports."""

import selectors
import socket

from machine import Resources

HOST = "127.0.0.1"
PATIENCE = 120


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


class TcpClients(Resources):
    def __init__(self, port: int, count: int) -> None:
        super().__init__()
        self.selector = self.enter_context(selectors.DefaultSelector())
        self.sockets = []
        for _ in range(count):
            client = self.enter_context(socket.create_connection((HOST, port), PATIENCE))
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            client.sendall(b"?")
            assert client.recv(1) == b"?"
            self.selector.register(client, selectors.EVENT_READ, bytearray())
            self.sockets.append(client)

    def echoes(self, count: int, size: int) -> None:
        """Gets that many echoes, each client waiting for one before it asks for the next."""
        payload = bytes(number % 251 for number in range(size))
        for client in self.sockets:
            client.sendall(payload)
        clients = {client.fileno(): client for client in self.sockets}
        while count:
            events = self.selector.select(PATIENCE)
            assert events, f"silence, with {count} echoes to go"
            for key, _ in events:
                data = clients[key.fd].recv(size)
                assert data, "the server closed the connection"
                key.data.extend(data)
                if len(key.data) < size:
                    continue
                assert key.data == payload, "the echo differs"
                key.data.clear()
                count -= 1
                if count >= len(clients):
                    clients[key.fd].sendall(payload)
