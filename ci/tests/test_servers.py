# SPDX-License-Identifier: GPL-2.0-only
"""Debian's servers in the examples' cells, with their stock clients outside the machine."""

import itertools
import random
import socket
import subprocess
import threading
import urllib.request
from contextlib import ExitStack, contextmanager

import pytest

from clients.counter import Counter
from clients.ledger import Ledger
from clients.servers import free_port
from clients.wire import TIMEOUT_S, Connection, wait_until
from machine.session import Cell, repeats

CONFIGS = "/usr/share/cloister/configs"
SWAPS = repeats(2, 100)
MEMCACHED, REDIS, HAPROXY = free_port(), free_port(), free_port()
CACHE = "10.0.2.41"

pytestmark = pytest.mark.machine(
    "--forward", f"{MEMCACHED}:{CACHE}:11211", "--forward", f"{REDIS}:10.0.2.42:6379",
    "--forward", f"{HAPROXY}:10.0.2.43:80")


def await_port(cell, address, port):
    try:
        cell.machine.until(f"ip neigh flush dev eth0; nc -w 2 {address} {port} -e true 2>/dev/null")
    except AssertionError:
        pytest.fail(f"{cell.show()}\n{cell.console()}")
    return cell


def run_example(machine, name, address, port):
    machine.check(f"cloister cell run {CONFIGS}/{name}.dts")
    return await_port(Cell(machine, name), address, port)


def run_redis(machine):
    """It listens while it still loads its log, and refuses commands until then."""
    cell = run_example(machine, "redis", "10.0.2.42", 6379)
    cell.wait_for("Ready to accept")
    return cell


def client(*command):
    return subprocess.check_output(command, stderr=subprocess.STDOUT, timeout=TIMEOUT_S)


@contextmanager
def repeating(request):
    """Gives a function that waits until the request has been made some more times."""
    done, errors, stop = [], [], threading.Event()

    def repeat():
        try:
            while not stop.is_set():
                done.append(request())
        except (OSError, AssertionError) as error:
            errors.append(error)

    def wait():
        goal = len(done) + 3
        wait_until(lambda: errors or len(done) >= goal)
        assert not errors, errors

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield wait
    finally:
        stop.set()
        thread.join()


def swap_kernels(cell, wait_for_progress):
    for kernel in itertools.islice(itertools.cycle(("core-kernel-debug", "core-kernel")), SWAPS):
        wait_for_progress()
        swaps = cell.machine.json(f"kernel replace {cell.name} {kernel} --timeout 60")
        assert not any(swap["rolled_back"] for swap in swaps["nodes"])
    wait_for_progress()


@contextmanager
def counting(connections):
    """Gives a request that adds to one counter through each of some lasting connections."""
    with ExitStack() as stack:
        files, expected = [], itertools.count(1)

        def ask(file, line):
            file.write(line)
            file.flush()
            return file.readline()

        def count():
            for file in files:
                assert ask(file, b"incr n 1\r\n") == b"%d\r\n" % next(expected)

        for _ in range(connections):
            with socket.create_connection(("127.0.0.1", MEMCACHED), TIMEOUT_S) as made:
                files.append(stack.enter_context(made.makefile("rwb")))
            assert ask(files[-1], b"set n 0 0 1\r\n0\r\n") == b"STORED\r\n"
        yield count


def check_memcached(cell, folder):
    servers, value = f"--servers=127.0.0.1:{MEMCACHED}", random.randbytes(500_000).hex().encode()
    (folder / "key").write_bytes(value)
    client("memccp", servers, folder / "key")
    assert client("memccat", servers, "key").strip() == value
    with counting(4) as count, repeating(count) as wait:
        swap_kernels(cell, wait)


@pytest.mark.long
def test_memcached(machine, tmp_path):
    check_memcached(run_example(machine, "memcached", CACHE, 11211), tmp_path)


@pytest.mark.long
def test_connections_follow_the_threads_of_two_cores(machine, tmp_path):
    """They begin on the second core, so some move to the first, whose frames take both ways."""
    nic = f'nic {{ parent = "eth0"; address = "{CACHE}/24"; port-cores = "11211:1"; }};'
    cell = machine.run_cell("cache", nic, kind="dataplane", memory="192M", cpu_count=2,
                            image="/usr/bin/memcached", arguments="-u nobody -t 2")
    check_memcached(await_port(cell, CACHE, 11211), tmp_path)


@pytest.mark.long_only
def test_a_sync_ends_beside_a_thread_that_never_waits(machine):
    cell = machine.run_cell("syncer", 'storage { parent = "nvme0"; namespace = <3>; };',
                            kind="dataplane", memory="48M", image="libos-probe",
                            arguments="sync /storage/file")
    assert cell.wait() == 0, cell.console()


@pytest.mark.long
def test_sockets_on_a_link(machine):
    """With no time to poll, the first core falls asleep as the second hands it frames."""
    cell = machine.run_cell("cache", 'nic { address = "10.0.2.44/24"; poll-time = "1us"; };',
                            kind="dataplane", memory="128M", cpu_count=2,
                            image="/usr/bin/memcached", arguments="-u nobody -t 2")
    await_port(cell, "10.0.2.44", 11211)
    answers = machine.check(f"for _ in $(seq {repeats(4, 200)}); do "
                            "printf 'version\\r\\nquit\\r\\n' | nc 10.0.2.44 11211; done")
    assert answers.count("VERSION") == repeats(4, 200)


@pytest.mark.long
@pytest.mark.long_only
def test_redis_keeps_what_it_has_acknowledged(machine):
    cell, ledger = run_redis(machine), Ledger()
    port = ["-p", str(REDIS)]
    assert b"GET" in client("redis-benchmark", *port, "-n", "50", "-c", "2", "-t", "set,get")
    assert client("redis-cli", *port, "FLUSHALL") == b"OK\n"
    with ledger.writing(REDIS):
        swap_kernels(cell, lambda: ledger.wait_for_writes(8))
    ledger.check(Connection(REDIS))
    with ledger.writing(REDIS):
        ledger.wait_for_writes(8)
        cell.do("destroy")
        cell = run_redis(machine)
    ledger.check(Connection(REDIS))


@pytest.mark.long
@pytest.mark.long_only
def test_redis_saves_and_rewrites_and_keeps_its_writes_through_a_destroy(machine):
    cell, counter = run_redis(machine), Counter(machine, "10.0.2.42")
    for _ in range(repeats(1, 10)):
        counter.start()
        for command, done in (("BGSAVE", "Background saving terminated with success"),
                              ("BGREWRITEAOF", "Background AOF rewrite finished successfully")):
            counter.wait_for(5)
            assert "started" in counter.ask(command)
            cell.wait_for(done)
        counter.wait_for(5)
        cell.do("destroy")
        acknowledged = counter.stop()
        cell = run_redis(machine)
        counter.check(acknowledged)


@pytest.mark.long
def test_haproxy(machine):
    for port in 8001, 8002:
        machine.check(f"mkdir -p /tmp/{port}; cd /tmp/{port}; echo {port} >index.html; "
                      f"seq 50000 >long; httpd -p {port} >/dev/null 2>&1")
    cell = run_example(machine, "haproxy", "10.0.2.43", 80)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path=""):
        with opener.open(f"http://127.0.0.1:{HAPROXY}/{path}", timeout=TIMEOUT_S) as reply:
            return reply.read().decode()

    assert {get(), get()} == {"8001\n", "8002\n"}
    assert get("long").split() == [str(number) for number in range(1, 50001)]
    with repeating(get) as wait:
        swap_kernels(cell, wait)
