# SPDX-License-Identifier: GPL-2.0-only
"""
Carries bytes between our standard streams and the root cell, over virtio serial ports that the
kernel's messages never touch. ci/guest/root-init is the other end. It says "ready" on the control
port once it listens, and "exit STATUS" when the script has ended. END_MARK ends each output
stream, so that a process left in the background cannot keep us waiting.
"""

import os
import selectors
import signal
import socket
import sys
import termios
import threading
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from . import STATUS_LOST, STATUS_TIMEOUT, Failure, Resources

CHUNK = 1 << 16
END_MARK = b"\xff\x00end of ci/vm's stream 5c1e7a90\x00\xff"
LOCAL_FLAGS, CONTROL_CHARACTERS = 3, 6  # in termios's list of attributes


class Output:
    """One stream from the root cell, up to END_MARK."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.held = b""
        self.ended = False

    def feed(self, data: bytes) -> None:
        if self.ended:
            return
        data, mark, _ = (self.held + data).partition(END_MARK)
        self.ended = bool(mark)
        begun = (size for size in range(len(END_MARK), 0, -1) if data.endswith(END_MARK[:size]))
        keep = len(data) if self.ended else len(data) - next(begun, 0)
        data, self.held = data[:keep], data[keep:]
        while data:
            data = data[os.write(self.descriptor, data):]


@contextmanager
def raw_terminal() -> Iterator[None]:
    """Every key goes to the machine, but for the one that quits."""
    saved = termios.tcgetattr(sys.stdin)
    try:
        tty.setraw(sys.stdin)
        mode = termios.tcgetattr(sys.stdin)
        mode[LOCAL_FLAGS] |= termios.ISIG
        mode[CONTROL_CHARACTERS][termios.VINTR] = mode[CONTROL_CHARACTERS][termios.VSUSP] = 0
        termios.tcsetattr(sys.stdin, termios.TCSANOW, mode)
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, saved)


def copy_input(port: socket.socket) -> None:
    with suppress(OSError):
        while data := os.read(sys.stdin.fileno(), CHUNK):
            port.sendall(data)
    with suppress(OSError):
        port.shutdown(socket.SHUT_WR)


class Relay(Resources):
    def __init__(self, terminal: bool, pass_input: bool) -> None:
        super().__init__()
        self.terminal = terminal
        self.input = "terminal" if terminal else "stdin" if pass_input else None
        self.outputs = ({"terminal": Output(sys.stdout.fileno())} if terminal else
                        {"stdout": Output(sys.stdout.fileno()),
                         "stderr": Output(sys.stderr.fileno())})
        self.ours: dict[str, socket.socket] = {}
        self.theirs: dict[str, socket.socket] = {}
        for name in dict.fromkeys(filter(None, ("control", self.input, *self.outputs))):
            ours, theirs = socket.socketpair()
            self.ours[name] = self.enter_context(ours)
            self.theirs[name] = self.enter_context(theirs)
        self.control = b""
        self.ready = False
        self.status: int | None = None

    def emulator_sockets(self) -> dict[str, int]:
        return {name: end.fileno() for name, end in self.theirs.items()}

    def start_input(self) -> None:
        if self.terminal:
            self.enter_context(raw_terminal())
        if self.input:
            threading.Thread(target=copy_input, args=(self.ours[self.input],), daemon=True).start()

    def on_control(self, data: bytes) -> None:
        *lines, self.control = (self.control + data).split(b"\n")
        for line in lines:
            if line == b"ready":
                self.ready = True
                self.start_input()
            elif line.startswith(b"exit "):
                self.status = int(line.split()[1])

    def receive(self, name: str) -> bool:
        """Returns False once the emulator has closed that channel."""
        try:
            data = self.ours[name].recv(CHUNK)
        except ConnectionResetError:
            return False
        try:
            (self.on_control if name == "control" else self.outputs[name].feed)(data)
        except BrokenPipeError:
            sys.exit(128 + signal.SIGPIPE)
        return bool(data)

    def run(self, timeout: float | None) -> int:
        """Relays until the script has ended and all its output is out, and returns its status."""
        for end in self.theirs.values():
            end.close()
        selector = self.enter_context(selectors.DefaultSelector())
        for name in ("control", *self.outputs):
            selector.register(self.ours[name], selectors.EVENT_READ, name)
        start = time.monotonic()
        while self.status is None or not all(output.ended for output in self.outputs.values()):
            stage = "before the script ended" if self.ready else "before it had booted"
            if not selector.get_map():
                raise Failure(f"the machine reset or stopped {stage}", STATUS_LOST)
            left = timeout and start + timeout - time.monotonic()
            if left is not None and left <= 0:
                raise Failure(f"timed out after {timeout:g} s, {stage}", STATUS_TIMEOUT)
            for key, _ in selector.select(left):
                if not self.receive(key.data):
                    selector.unregister(key.fileobj)
        return self.status
