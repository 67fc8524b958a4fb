# SPDX-License-Identifier: GPL-2.0-only
"""Starts the store's Linux build, or Debian's Redis, on a free port of the loopback interface."""

import signal
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

from machine import BUILD

from .wire import TIMEOUT_S, Connection

SANITIZED_STORE = BUILD / "tests/store/server"
REDIS = BUILD / "redis/redis-server"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@dataclass
class Server:
    process: "subprocess.Popen[str]"
    port: int

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    def connect(self) -> Connection:
        return Connection(self.port)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stop(self) -> None:
        self.process.terminate()
        status = self.process.wait(TIMEOUT_S)
        if status not in (0, -signal.SIGKILL):
            raise RuntimeError(f"the server ended with status {status}")


def start(command: list[str | Path], ready: str) -> Server:
    port = free_port()
    process = subprocess.Popen([*command, "--bind", "127.0.0.1", "--port", str(port)],
                               stdout=subprocess.PIPE, text=True)
    if not any(ready in line for line in process.stdout or ()):
        raise RuntimeError(f"{command[0]} ended with status {process.wait()}")
    return Server(process, port)


def start_store(file: Path, *options: str, program: Path = SANITIZED_STORE) -> Server:
    return start([program, "--file", file, "--file-size", "128M", "--memory", "256M", *options],
                 "ready on")


def start_redis(folder: Path, *options: str) -> Server:
    return start([REDIS, "--dir", folder, "--save", "", *options], "Ready to accept")
