# SPDX-License-Identifier: GPL-2.0-only
"""What the store says and does at its start about a file that is not as it left it."""

import os
import socket
import struct
import subprocess
import time

from clients.servers import SANITIZED_STORE

FIRST_ANCHOR = 32768
SETTLED = FIRST_ANCHOR + 40
RING = FIRST_ANCHOR + 4096
VALUE = b"the last value"


def start_and_stop(path, *options):
    """Returns its complaints. Its port is taken, so it ends once it has loaded."""
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return subprocess.run([SANITIZED_STORE, "--open", "--file", path, "--memory", "64M",
                               "--port", str(taken.getsockname()[1]), *options],
                              capture_output=True, text=True, timeout=60).stderr


def test_an_idle_store_settles_and_repairs_are_named(new_store, tmp_path):
    start_and_stop(tmp_path / "data", "--file-size", "8M")
    store = new_store("--open")
    unsettled = (tmp_path / "data").read_bytes()[:RING]
    assert store.connect()("SET", "key", VALUE) == "OK"
    deadline = time.monotonic() + 60
    while True:
        data = (tmp_path / "data").read_bytes()
        if RING + struct.unpack_from("<Q", data, SETTLED)[0] > data.index(VALUE):
            break
        assert time.monotonic() < deadline
        time.sleep(0.1)

    copy, damaged = tmp_path / "copy", data.replace(VALUE, VALUE.upper())
    copy.write_bytes(damaged)
    assert "is damaged at position" in start_and_stop(copy)
    copy.write_bytes(unsettled + damaged[RING:-RING] + bytes(RING))
    complaints = start_and_stop(copy)
    assert "dropped an incomplete commit" in complaints and "mended a copy" in complaints


def test_too_small_a_file_does_not_spoil_the_next_try(tmp_path):
    path = tmp_path / "data"
    assert "too small" in start_and_stop(path, "--file-size", "1M")
    assert not path.exists()
    path.write_bytes(bytes(1 << 20))
    assert "too small" in start_and_stop(path)
    os.truncate(path, 8 << 20)
    assert "cannot listen" in start_and_stop(path)
