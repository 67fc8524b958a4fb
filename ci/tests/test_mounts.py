# SPDX-License-Identifier: GPL-2.0-only
"""A dataplane cell's storage and shares as files, and the store with no device of its own."""

import pytest

from clients.counter import Counter
from machine.session import Cell, repeats

CONFIGS = "/usr/share/cloister/configs"
NAMESPACE = 'storage { parent = "nvme0"; namespace = <4>; };'
SERVED = 'storage { file = "/tmp/mounts/disk"; };'
SHARE = 'share { path = "/tmp/mounts/shared"; };'
RESTART_DAEMON = ("kill -9 $(pidof cloisterd); "
                  "while pidof cloisterd >/dev/null; do usleep 10000; done; "
                  "setsid setsid cloisterd </dev/null >/dev/null 2>>/run/cloisterd.log")


@pytest.fixture(autouse=True)
def scratch(machine):
    machine.check("mkdir -p /tmp/mounts/shared; truncate -s 128M /tmp/mounts/disk")
    yield
    machine.destroy_cells()
    machine.check("rm -rf /tmp/mounts /var/tmp/store.img")


def run(machine, body, arguments, image="/bin/busybox", status=0, **properties):
    """Returns the console of a program that has run to its end."""
    cell = machine.run_cell("program", body, kind="dataplane", memory="48M", image=image,
                            arguments=arguments, **properties)
    result, console = cell.wait(), cell.console()
    assert result == status, console
    cell.do("destroy")
    return console


@pytest.mark.long
@pytest.mark.parametrize("folder", ["/storage", "/share"])
def test_calls_do_what_they_do_on_linux(machine, folder):
    body, choice = SERVED + SHARE, f"ONLY_FILES={repeats(20, 1500)}"
    on_linux = machine.check("cp /usr/lib/cloister/images/libos-conformance /tmp/mounts/program; "
                             "chmod +x /tmp/mounts/program; "
                             f"{choice} /tmp/mounts/program /tmp/mounts/work")
    in_cell = run(machine, body, f"{folder}/work", "libos-conformance", environment=choice)
    assert in_cell.splitlines() == on_linux.splitlines() and on_linux.endswith("done\n")


@pytest.mark.long
@pytest.mark.parametrize("storage", [
    pytest.param(SERVED, id="served"),
    # On a machine of its own, since it needs a blank namespace and leaves a used one.
    pytest.param(NAMESPACE, id="nvme", marks=[pytest.mark.long_only, pytest.mark.qemu,
                                              pytest.mark.machine("--smp", "2")])])
def test_files_go_from_a_share_to_the_storage_and_back(machine, storage):
    """In full, one is larger than the cell's memory. Nothing syncs but the program's end."""
    machine.check("cd /tmp/mounts/shared; mkdir -p tree/inner tree/$(seq -s / 18); "
                  "echo small >tree/inner/small; "
                  "ln -s inner/small tree/link; "
                  f"dd if=/dev/urandom of=tree/large bs=1M count={repeats(2, 64)} 2>/dev/null")
    run(machine, storage + SHARE, "cp -R /share/tree /storage/kept")
    run(machine, storage + SHARE, "mv /storage/kept /share/back")
    machine.check("cd /tmp/mounts/shared; diff -r tree back; [ -L back/link ]")


def test_a_read_only_share_and_a_disk_with_other_data_are_left_alone(machine):
    machine.check("echo precious | dd of=/tmp/mounts/disk conv=notrunc 2>/dev/null")
    body = SERVED + SHARE.replace("};", "read-only; };")
    console = run(machine, body, "mkdir /share/new /storage/new", status=1)
    assert "Read-only file system" in console and "neither Caladan's nor blank" in console
    assert machine.check("ls /tmp/mounts/shared; head -n 1 /tmp/mounts/disk") == "precious\n"


def start_store(machine):
    machine.check(f"cloister cell run {CONFIGS}/store-link.dts")
    cell = Cell(machine, "store-link")
    cell.wait_for("store: ready")
    return cell


@pytest.mark.long
@pytest.mark.parametrize("machine", [
    pytest.param("", id="default"),
    pytest.param("--iommu none", marks=[pytest.mark.long_only, pytest.mark.qemu])], indirect=True)
def test_the_store_on_links_outlives_the_daemon_and_its_writes_a_destroy(machine):
    machine.check("mkdir -p /var/tmp; truncate -s 64M /var/tmp/store.img")
    cell, counter = start_store(machine), Counter(machine)
    for _ in range(repeats(1, 10)):
        counter.start()
        for command in (RESTART_DAEMON,
                        "cloister kernel replace store-link core-kernel --timeout 30",
                        "cloister cell destroy store-link"):
            counter.wait_for(20)
            machine.check(command)
        acknowledged = counter.stop()
        cell = start_store(machine)
        counter.check(acknowledged)
    assert "rror" not in cell.console()
