# SPDX-License-Identifier: GPL-2.0-only
"""A cell's logs and files in root. tools/cloisterd/tests/export_test.c has the hostile cell."""

import json
import struct
import subprocess

import pytest

from clients.servers import free_port
from clients.wire import Connection
from machine import BUILD
from machine.session import PATIENT

EXPORTS = "/run/cloister/exports"
NAMESPACE = 'parent = "nvme0"; namespace = <4>;'
FILE = 'file = "/tmp/exported.img";'
BLANK_FILE = "rm -f /tmp/exported.img; truncate -s 40M /tmp/exported.img"
NIC = 'nic { address = "10.9.0.2/24"; };'
CLIENT = "redis-cli -h 10.9.0.2"
BLOCK = 4096


def run(*words):
    return subprocess.run(words, capture_output=True, text=True, timeout=240)


def run_store(machine, storage, **properties):
    machine.check(BLANK_FILE)
    cell = machine.run_cell("kept", f"{NIC} storage {{ {storage} }};", kind="dataplane",
                            memory="128M", image="store", arguments="--open", **properties)
    cell.wait_for("store: ready")
    return cell


@pytest.mark.parametrize("head, storage, exported", [
    ("", "", True), ("", 'export = "No";', False), ("sealed;", "", False),
    ("sealed;", "export;", True),
])
def test_a_sealed_cell_exports_only_if_its_file_says_so(tmp_path, head, storage, exported):
    (tmp_path / "a.dts").write_text(f'/ {{ kind = "dataplane"; memory = "64M"; {head} '
                                    f'storage {{ {FILE} {storage} }}; }};')
    shown = json.loads(run(BUILD / "bin/cloister", "cell", "check", tmp_path / "a.dts",
                           "--json").stdout)
    assert shown["storage"].get("export") == (f"{EXPORTS}/a" if exported else None)


def test_a_copy_that_is_not_whole_restores_nothing(tmp_path):
    header = struct.pack("<8sIIQQ", b"CALCOPY\n", 1, 1, 16 * BLOCK, 0)
    whole = (header + struct.pack("<32xQ8s", (1 << 32) + 5, b"hello")).ljust(32 + BLOCK, b"\0")
    area, copy = tmp_path / "area", tmp_path / "copy"
    for data, cause in ((whole[:-8], "cut short"), (whole[:76], "cut short"), (b"", "no copy"),
                        (whole[:-8] + b"\xff" * 8, "damaged"),
                        (whole[:8] + b"\2" + whole[9:], "newer")):
        copy.write_bytes(data)
        assert cause in run(BUILD / "bin/caladan", "restore", area, "jobs", copy).stderr
        assert not area.exists()
    copy.write_bytes(whole)
    assert run(BUILD / "bin/caladan", "restore", area, "jobs", copy).returncode == 0
    assert "already" in run(BUILD / "bin/caladan", "restore", area, "jobs", copy).stderr
    assert run(BUILD / "bin/caladan", "list", area).stdout.startswith("jobs: queue")
    assert run(BUILD / "bin/caladan", "dump", area, "jobs", "--raw").stdout == "hello"


def test_a_running_stores_log_is_searched_and_backed_up(machine, tmp_path):
    cell = run_store(machine, FILE)
    log = f"{EXPORTS}/kept/logs/store"
    machine.check(f"{CLIENT} set colour vermilion; "
                  f"head -c 300000 /dev/zero | tr '\\0' x | {CLIENT} -x set large")
    assert machine.check(f"cd {EXPORTS}/kept; find . | sort").split() == [
        ".", "./logs", "./logs/store", "./queues"]
    machine.check(f"grep -q vermilion {log}; tar -C {EXPORTS} -cf /share/backup.tar kept")
    assert "Read-only" in machine.run(f"touch {log}").stderr

    cell.do("stop")
    machine.check(f"cp {log} /share/stopped")
    cell.do("destroy")
    assert machine.check(f"ls {EXPORTS}; grep -c fuse.cloister /proc/mounts || true") == "0\n"

    run("tar", "-C", tmp_path, "-xf", machine.share / "backup.tar")
    copy, area, port = tmp_path / "kept/logs/store", tmp_path / "area", free_port()
    assert (machine.share / "stopped").read_bytes().startswith(copy.read_bytes())
    assert run(BUILD / "bin/caladan", "restore", area, "store", copy).returncode == 0
    with subprocess.Popen([BUILD / "bin/cloister-store-server", "--open", "--file", area, "--port",
                           str(port), "--memory", "32M"], stdout=subprocess.PIPE) as server:
        try:
            assert b"with 2 keys" in server.stdout.readline()
            assert Connection(port)("MGET", "colour", "large") == [b"vermilion", b"x" * 300000]
        finally:
            server.kill()


@pytest.mark.parametrize("storage", [
    pytest.param(FILE, id="served"),
    # On a machine of its own, since it needs a blank namespace and leaves a used one.
    pytest.param(NAMESPACE, id="nvme", marks=[pytest.mark.long_only, pytest.mark.qemu,
                                              pytest.mark.machine("--smp", "2")])])
def test_redis_append_only_file_is_read_live_and_once_it_has_stopped(machine, storage):
    machine.check(BLANK_FILE)
    cell = machine.run_cell(
        "redis", f"{NIC} storage {{ {storage} }};", kind="dataplane", memory="128M",
        image="/usr/bin/redis-server",
        arguments="--protected-mode no --dir /storage --appendonly yes --appendfsync always")
    cell.wait_for("Ready to accept")
    read = f"cat {EXPORTS}/redis/files/appendonlydir/*.incr.aof"
    machine.check(f"seq 60000 | {CLIENT} -x set numbers; {CLIENT} set colour vermilion")
    live = machine.check(read)
    assert "\n59999\n60000\n" in live and live.endswith("$9\r\nvermilion\r\n")

    cell.do("stop")
    assert machine.check(read) == live
    cell.do("start")
    machine.until(f"{CLIENT} get colour | grep -q vermilion")
    machine.check(f"{CLIENT} set colour ochre")
    cell.do("stop")
    assert machine.check(read).endswith("$5\r\nochre\r\n")


@pytest.mark.long_only
def test_a_stuck_cell_gives_an_error_and_then_recovers(machine):
    machine.check(BLANK_FILE)
    cell = machine.run_cell(
        "stuck", f"storage {{ {FILE} }};", kind="dataplane", memory="64M", image="/bin/busybox",
        arguments="sh -c 'echo text >/storage/f; ln -s /etc/passwd /storage/l; echo ready; "
                  "while :; do :; done'")
    cell.wait_for("ready")
    folder = f"{EXPORTS}/stuck/files"
    assert machine.check(f"cat {folder}/f; readlink {folder}/l") == "text\n/etc/passwd\n"
    assert "symbolic links" in machine.run(f"cat {folder}/l").stderr
    machine.restart_daemon()
    machine.until(f"grep -qs text {folder}/f")

    # Nothing interrupts a thread under this kernel, so the library OS never runs again.
    machine.check(f"cloister kernel replace stuck core-kernel-rt {PATIENT}")
    assert "timed out" in machine.run(f"ls {folder}").stderr
    assert "timed out" in machine.run(f"cat {folder}/f").stderr
    machine.check("cloister kernel rollback stuck")
    machine.until(f"grep -qs text {folder}/f")


@pytest.mark.long_only
def test_a_sealed_cell_has_no_export_running_or_stopped(machine):
    cell = run_store(machine, FILE, sealed=True)
    assert "export" not in cell.show()["links"]
    cell.do("stop")
    assert machine.run(f"ls {EXPORTS}/kept").status != 0
