# SPDX-License-Identifier: GPL-2.0-only
"""Clients of an echo server, which reach it through ci/vm's forwarded ports."""

import selectors
import socket
from contextlib import ExitStack

HOST = "127.0.0.1"
PATIENCE = 60
RESEND_AFTER = 2


def free_port() -> int:
    """One that is free for TCP and UDP alike."""
    with socket.socket() as stream, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        stream.bind((HOST, 0))
        datagrams.bind(stream.getsockname())
        return int(stream.getsockname()[1])


def udp_echoes(port: int, count: int, in_flight: int, size: int) -> None:
    """Gets that many echoes. Lost datagrams are replaced once all have fallen silent."""
    payload = bytes(number % 251 for number in range(size))
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.connect((HOST, port))
        client.settimeout(RESEND_AFTER)
        waiting = silences = 0
        while count:
            while waiting < min(in_flight, count):
                client.send(payload)
                waiting += 1
            try:
                assert client.recv(size + 1) == payload, "the echo differs"
                count, waiting, silences = count - 1, waiting - 1, 0
            except TimeoutError:
                waiting, silences = 0, silences + 1
                assert silences * RESEND_AFTER < PATIENCE, f"silence, with {count} echoes to go"


class TcpClients(ExitStack):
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
