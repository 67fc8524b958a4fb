# SPDX-License-Identifier: GPL-2.0-only
"""At each limit a client gets an error or has to wait, and the store lives."""

import resource
import socket
import subprocess

import pytest

from clients.servers import SANITIZED_STORE
from clients.wire import Error, encode, wait_until

SMALL = ("--open", "--memory", "16M")


@pytest.mark.parametrize("options, error", [
    (SMALL, "OOM command not allowed"), (("--open", "--file-size", "16M"), "OOM the disk is full")])
def test_a_full_store_serves_reads_and_deletions(new_store, options, error):
    store = new_store(*options)
    client, value = store.connect(), b"v" * 50000
    replies = client.pipeline(("SET", n, value) for n in range(300))
    kept = replies.count("OK")
    assert 50 < kept < 300 and all(reply.startswith(error) for reply in replies[kept:])
    assert client("RENAME", 0, b"k" * 60000).startswith(error)
    assert client("SETRANGE", "gap", 1000000, "x").startswith(error)
    assert client.pipeline([("MULTI",), ("SET", "a", value), ("EXEC",)])[2].startswith("EXECABORT")
    store.kill()

    client = new_store(*options).connect()
    assert client.pipeline([("DBSIZE",), ("GET", 0), ("DEL", 0, 1), ("SET", "a", value)]) == [
        kept, value, 2, "OK"]
    assert client.pipeline([("FLUSHALL",), ("SET", "a", value * 20)]) == ["OK", "OK"]


def test_values_and_keys_up_to_their_limits_and_no_further(new_store):
    store = new_store("--open", "--memory", "64M")
    client = store.connect()
    key, value = b"k" * 65536, b"v" * client.info("max_value_size")
    assert client("SET", key, value) == "OK"
    assert "maximum allowed size" in client("APPEND", key, "x")
    for command in ("SET", key + b"k", 1), ("RENAME", key, key + b"k"), ("MSET", 1, 1, key * 2, 1):
        assert client(*command) == "ERR the key is longer than 65536 bytes"
    assert client("MGET", key, key, key).startswith("OOM")
    assert client("SET", "a", value + b"v") == "ERR Protocol error: invalid bulk length"
    store.kill()
    assert new_store("--open", "--memory", "64M").connect()("GET", key) == value


def test_a_client_that_never_reads_is_held_back_and_loses_nothing(new_store):
    store = new_store(*SMALL)
    greedy, other = store.connect(), store.connect()
    value, count = b"v" * 100000, 1000
    other("SET", "a", value)
    greedy.socket.sendall(encode(["GET", "a"]) * count + encode(["SET", "done", 1]))
    wait_until(lambda: other.info("mem_clients_normal") > 500000)
    assert other("EXISTS", "done") == 0
    assert all(greedy.receive() == value for _ in range(count)) and greedy.receive() == "OK"


def test_clients_that_hoard_buffers_are_dropped_for_others(new_store):
    store = new_store(*SMALL)
    other, hoarders = store.connect(), [store.connect() for _ in range(8)]
    other("SET", "a", b"v" * 100000)
    for hoarder in hoarders:
        hoarder.socket.sendall(encode(["GET", "a"]) * 1000)
    wait_until(lambda: other.info("evicted_clients") > 0)
    assert other.info("mem_clients_normal") <= other.info("maxmemory_clients")
    assert other("SET", "b", b"v" * 200000) == "OK"


def test_ten_thousand_clients_and_one_more(new_store):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    store = new_store("--open")
    first, others = store.connect(), []
    while len(others) < 9999:
        others.append(socket.create_connection(("127.0.0.1", store.port)))
        if len(others) % 1000 == 0:
            wait_until(lambda: first.info("connected_clients") > len(others))
    assert store.connect().receive() == "ERR max number of clients reached"
    others[-1].sendall(b"PING\r\n")
    assert others[-1].recv(100) == b"+PONG\r\n"
    for other in others:
        other.close()
    wait_until(lambda: first.info("connected_clients") == 1)
    assert store.connect()("PING") == "PONG"


@pytest.mark.parametrize("saved", [b"se cret", b"se cret\n", b"\xef\xbb\xbfse cret\r\n\r\n"])
def test_the_password(new_store, tmp_path, saved):
    (tmp_path / "password").write_bytes(saved)
    store = new_store("--password-file", str(tmp_path / "password"))
    client = store.connect()
    for command in ("GET", "a"), ("BACKUP", "TAKE"), ("HELLO", 2), ("MULTI",):
        assert client(*command).startswith("NOAUTH")
    for wrong in ("",), ("se cre",), ("se cretse cret",), ("admin", "se cret"):
        assert client("AUTH", *wrong).startswith("WRONGPASS")
    assert client.pipeline([("AUTH", "se cret"), ("SET", "a", "v" * 20000), ("RESET",)]) == [
        "OK", "OK", "RESET"]
    assert client("AUTH", "x" * 20000) == "ERR Protocol error: unauthenticated bulk length"
    assert not isinstance(store.connect()("HELLO", 2, "AUTH", "default", "se cret"), Error)


def test_a_browser_cannot_send_commands(shared_store):
    browser = shared_store.connect()
    browser.socket.sendall(b"POST / HTTP/1.1\r\nHost: a\r\n\r\nSET posted 1\r\n")
    browser.input.read()
    assert shared_store.connect()("EXISTS", "posted") == 0


@pytest.mark.parametrize("options, content, message", [
    ([], b"", "give either --password-file FILE, or --open"),
    (["--password-file", "given"], b"\n", "is empty"),
    (["--password-file", "given"], b"a\nb\n", "more than one line"),
    (["--password-file", "given"], b"a \n", "ends with a blank"),
    (["--password-file", "given"], "a\n".encode("utf-16"), "not UTF-8"),
    (["--password-file", "missing"], b"", "No such file"),
    (["--open", "--port", "65536"], b"", "--port takes a number"),
    (["--open", "--memory", "1X"], b"", "--memory takes a size"),
    (["--open", "--file-size", "1 MiB"], b"", "too small"),
    (["--open", "--file", "given"], b"someone else's data" * 500000, "nor blank"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_it_refuses_to_start(tmp_path, options, content, message):
    (tmp_path / "given").write_bytes(content)
    result = subprocess.run([SANITIZED_STORE, "--file", "data", "--memory", "64M", *options],
                            cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert result.returncode in (1, 2) and message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert (tmp_path / "given").read_bytes() == content
