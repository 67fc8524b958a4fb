# SPDX-License-Identifier: GPL-2.0-only
"""The store as a Linux program under sanitizers, and Debian's Redis beside it, on loopback."""

import pytest

from clients.servers import Server, start_redis, start_store


@pytest.fixture
def new_store(tmp_path):
    """Starts stores on one file. Each must end cleanly, which leaks and bad accesses prevent."""
    started = []

    def start(*options: str) -> Server:
        started.append(start_store(tmp_path / "data", *options))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def store(new_store):
    return new_store("--open")


@pytest.fixture
def peer(tmp_path):
    server = start_redis(tmp_path)
    yield server
    server.stop()


@pytest.fixture(scope="module")
def shared_store(tmp_path_factory):
    server = start_store(tmp_path_factory.mktemp("store") / "data", "--open")
    yield server
    server.stop()


@pytest.fixture(scope="module")
def shared_peer(tmp_path_factory):
    server = start_redis(tmp_path_factory.mktemp("redis"))
    yield server
    server.stop()
