# SPDX-License-Identifier: GPL-2.0-only
"""The store in a cell, from outside the machine. inmates/store/tests has the rest, on the host."""

import os
import random
import signal
import subprocess
from pathlib import Path

import pytest
import redis

from clients.cell import forward, run_store
from clients.ledger import Ledger
from clients.servers import free_port, start_redis
from clients.stream import differences
from clients.wire import Connection
from machine import BUILD
from machine.children import family
from machine.session import Machine, repeats

KILLS = repeats(1, 20)


class Site:
    """A machine with the store, which can be killed and booted again with its disk."""

    def __init__(self, disk):
        self.disk = disk
        self.boot()

    def boot(self):
        self.port = free_port()
        self.machine = Machine("--smp", "3", "--disk", str(self.disk), *forward(self.port))
        self.cell = run_store(self.machine)

    def kill(self):
        emulator, = (pid for pid in family(self.machine.process.pid)
                     if Path(f"/proc/{pid}/comm").read_text().startswith("qemu"))
        os.kill(emulator, signal.SIGKILL)
        self.machine.close()


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("store") / "disk")
    yield site
    site.machine.close()


@pytest.fixture
def site(shared_site):
    assert Connection(shared_site.port)("FLUSHALL") == "OK"
    return shared_site


def test_stock_clients_and_the_tool(site, tmp_path):
    def run(*command):
        return subprocess.check_output(command, text=True, stderr=subprocess.STDOUT, timeout=240)

    port, address = ["-p", str(site.port)], f"127.0.0.1:{site.port}"
    output = run("redis-benchmark", *port, "-n", "50", "-c", "2", "--csv")
    assert "MSET" in output and "WARN" not in output
    client, large = redis.Redis("127.0.0.1", site.port), random.randbytes(1 << 20)
    client.set("large", large)
    run(BUILD / "bin/cloister-store", "backup", address, tmp_path / "backup")
    assert run("redis-cli", *port, "FLUSHALL") == "OK\n"
    run(BUILD / "bin/cloister-store", "restore", address, tmp_path / "backup")
    assert client.get("large") == large
    assert "open to all" in site.cell.console()


def test_random_commands_give_the_replies_of_redis(site, tmp_path):
    peer = start_redis(tmp_path)
    try:
        assert differences(Connection(site.port), peer.connect(), seed=0, count=5000)[:5] == []
    finally:
        peer.stop()


def test_kernel_swaps_and_a_move_drop_no_client_and_lose_no_write(site):
    ledger, before = Ledger(), site.machine.json("node list store")[0]
    with ledger.writing(site.port):
        for kernel in ("core-kernel-debug", "core-kernel") * 2:
            ledger.wait_for_writes(20)
            site.machine.check(f"cloister kernel replace store {kernel} --timeout 30")
        site.machine.check(f"cloister node move store 0 --cpu {3 - before['cpu']}")
        ledger.wait_for_writes(20)
    assert site.machine.json("node list store")[0]["cpu"] != before["cpu"]
    site.cell.do("destroy")
    site.cell = run_store(site.machine)
    ledger.check(Connection(site.port))


def test_an_upgrade_keeps_the_devices_the_data_and_its_expiry(site):
    client = Connection(site.port)
    client.pipeline([("RPUSH", "kept", 1, 2), ("SET", "expiring", 1, "EX", 10000)])
    expected, seconds = client.contents(), int(client("TIME")[0])
    image = site.machine.put("store-next", BUILD / "images/store")
    site.machine.check("echo secret >password; echo password | cpio -o -H newc >secrets.cpio; "
                       f"cloister cell load store {image} --initrd secrets.cpio "
                       "--arguments '--password-file /password'")
    site.cell.do("restart")
    site.cell.wait_for("with 2 keys")
    client = Connection(site.port)
    assert client("PING").startswith("NOAUTH") and client("AUTH", "secret") == "OK"
    assert client.contents() == expected
    assert seconds <= int(client("TIME")[0]) < seconds + 1000
    site.cell.do("destroy")
    site.cell = run_store(site.machine)


@pytest.mark.long
@pytest.mark.long_only
def test_killing_the_machine_under_load_loses_nothing_acknowledged(site):
    ledger, chance = Ledger(), random.Random(1)
    for _ in range(KILLS):
        with ledger.writing(site.port):
            ledger.wait_for_writes(chance.randrange(100, 400))
            site.kill()
        assert all(isinstance(error, OSError) for error in ledger.errors), ledger.errors
        site.boot()
        ledger.check(Connection(site.port))


def test_it_comes_back_from_a_crash_by_itself_with_its_data(site):
    ledger, starts = Ledger(), site.cell.show()["starts"]
    with ledger.writing(site.port):
        ledger.wait_for_writes(20)
    # What gdb would send for a jump to address 0, which no interrupt then forestalls.
    site.machine.check("printf '$P10=0000000000000000#00$P11=02000000#00$D#00' | "
                       "cloister cell gdb store")
    site.machine.until(f"[ $(cloister cell console store | grep -c ready) -gt {starts} ]")
    assert "last_failure" in site.cell.show()
    ledger.check(Connection(site.port))
