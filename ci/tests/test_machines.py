# SPDX-License-Identifier: GPL-2.0-only
"""One build, with no configuration, on machines of many shapes and on those that cannot run it."""

import re
import subprocess

import pytest

from machine import BUILD
from machine.session import Machine, repeats

HELLO = "/usr/share/cloister/configs/hello.dts"
ONLINE = "cat /sys/devices/system/cpu/online"
MIB = 1 << 20
LIVES = repeats(40, 200)


def run_hello(machine, **properties):
    cell = machine.run_cell("hello", image="hello", **properties)
    assert cell.wait() == 0
    assert 'Hello from cell "hello"' in cell.console()
    cell.do("destroy")


def free_memory(machine):
    """In bytes, with the pages on Linux's per-CPU lists."""
    zones = machine.check("sync; echo 3 >/proc/sys/vm/drop_caches; cat /proc/zoneinfo")
    return 4096 * sum(map(int, re.findall(r"(?:pages free|count:)\s+(\d+)", zones)))


def free_above_4_gib(machine):
    zones = machine.check("cat /proc/zoneinfo")
    return 4096 * int(re.search(r"zone\s+Normal\s+pages free\s+(\d+)", zones)[1])


def assert_one_sentence(result, cause):
    assert (result.status, result.stdout) == (1, "")
    assert len(result.stderr.splitlines()) == 1
    assert re.search(cause, result.stderr)


@pytest.mark.parametrize("machine, cpus", [
    ("--smp 2 --memory 1G --root-kernel 6.1 --iommu none", 2),
    pytest.param("--smp 3 --iommu amd", 3, marks=pytest.mark.long_only),
    pytest.param("--smp 16,sockets=2,cores=4,threads=2 --root-kernel 6.1", 16,
                 marks=pytest.mark.long_only),
], indirect=["machine"])
def test_a_linux_cell_runs_and_gives_its_cpus_back(machine, cpus):
    assert machine.check(ONLINE) == f"0-{cpus - 1}\n"
    cell = machine.run_linux("guest", cpu_count=min(cpus - 1, 2))
    given = len(cell.show()["cpus"])
    assert cell.shell("nproc") == f"{given}\n"
    assert machine.check("nproc") == f"{cpus - given}\n"
    cell.do("destroy")
    assert machine.check(ONLINE) == f"0-{cpus - 1}\n"


@pytest.mark.machine("--smp", "9,sockets=3,cores=3", "--memory", "6G")
@pytest.mark.long_only
def test_gaps_in_apic_ids_and_memory_above_4_gib(machine):
    apic_ids = "awk '/^apicid/ { print $3 }' /proc/cpuinfo | sort -n | xargs"
    assert machine.check(apic_ids) == "0 1 2 4 5 6 8 9 10\n"

    high = free_above_4_gib(machine)
    cell = machine.run_linux("guest", cpu_list="2-3,8")
    assert high - free_above_4_gib(machine) > 128 * MIB
    assert cell.shell(apic_ids) == "2 4 10\n"
    run_hello(machine, cpu_list="6")
    cell.do("destroy")
    assert machine.check(apic_ids) == "0 1 2 4 5 6 8 9 10\n"


@pytest.mark.long_only
@pytest.mark.machine("--smp", "2,sockets=3,cores=128,maxcpus=384", "--", "-device",
                     "max-x86_64-cpu,phys-bits=39,socket-id=2,core-id=44,thread-id=0")
def test_a_cpu_with_an_apic_id_above_255_gets_its_cells_interrupts(machine):
    cell = machine.run_linux("guest", 'nic { parent = "eth0"; address = "10.0.2.30/24"; };')
    assert cell.shell("awk '/^apicid/ { print $3 }' /proc/cpuinfo") == "300\n"
    machine.until("ping -c 1 -W 1 10.0.2.30")


@pytest.mark.long_only
@pytest.mark.machine("--smp", "104")
def test_no_pool_runs_out_with_a_hundred_cells(machine):
    file = machine.cell_file("any", image="misbehave", arguments="halt", memory="2M")
    machine.check(f"for n in $(seq 100); do cp {file} $n.dts; cloister cell run $n.dts; "
                  "cloister link add $n root; cloister cell wait $n --for halting; done", 3600)
    assert [cell["state"] for cell in machine.json("cell list")] == ["running"] * 101
    machine.close()


@pytest.mark.long_only
def test_root_gets_a_machine_check_that_came_inside_the_hypervisor(tmp_path):
    """The debugger holds CPU 1 in an exit, and gives it an error that Linux survives."""
    valid_uncorrected_enabled_deferred, in_progress_restartable = 0xb000100000000000, 5
    steps = [f"target remote {tmp_path}/gdb", "hbreak svm_admit_events thread 2",
             "echo armed\\n", "continue",
             f"monitor mce 1 1 {valid_uncorrected_enabled_deferred:#x} "
             f"{in_progress_restartable} 0 0",
             "delete", "detach"]
    with Machine("--smp", "2", "--", "-gdb", f"unix:{tmp_path}/gdb,server=on,wait=off") as machine:
        with subprocess.Popen(["gdb", "-batch", *(f"-ex={step}" for step in steps),
                               BUILD / "hypervisor.elf"], stdout=subprocess.PIPE, text=True) as gdb:
            assert "armed\n" in gdb.stdout
            machine.check("taskset 1 sh -c 'echo l >/proc/sysrq-trigger'")  # an NMI for CPU 1
        machine.until("grep -E '^ *MCE: +0 +1 ' /proc/interrupts", timeout=60)
        run_hello(machine)


@pytest.mark.long
def test_many_lives_return_every_cpu_and_page(machine):
    file = machine.cell_file("brief", image="hello", memory="4M")
    machine.check(f"dtc -q -o brief.dtb {file}")
    life = "cloister cell run brief.dtb; cloister cell destroy brief"
    machine.check(life)
    root, free = machine.json("cell show root"), free_memory(machine)

    machine.check(f"for life in $(seq {LIVES}); do {life}; done", timeout=1200)

    assert machine.json("cell list") == [root]
    assert machine.check(ONLINE) == "0-3\n"
    # Linux's own use wanders, but by far less than a page for every tenth life.
    assert free - free_memory(machine) < LIVES // 10 * 2 * MIB
    run_hello(machine, cpu_count=3)


def test_nothing_is_reserved_or_configured_by_hand(machine):
    assert not re.search(r"mem(map)?=|cma=|hugepages|isolcpus|iommu|cloister",
                         machine.check("cat /proc/cmdline"))
    assert machine.json("cell show root")["cpus"] == [0, 1, 2, 3]
    run_hello(machine, memory="512M")


@pytest.mark.qemu
def test_root_keeps_every_device_and_port_beside_a_cell(machine):
    cell = machine.run_cell("ticks", image="timer-latency")
    machine.until("grep -q 1 /sys/class/net/eth0/carrier")
    machine.check("arping -f -w 200 -I eth0 10.0.2.2")
    assert machine.check("cat /sys/class/nvme/nvme0/state") == "live\n"
    machine.check("hwclock; cat /sys/bus/pci/devices/*/config >/dev/null")
    # The second serial port, which this machine lacks and no driver has claimed.
    assert machine.check(f"dd if=/dev/port bs=1 skip={0x2f8} count=1 | xxd -p") == "ff\n"
    machine.check("echo '<0>root has its UART' >/dev/kmsg")
    assert "root has its UART" in machine.log.read_text(errors="replace")
    assert cell.show()["state"] == "running"


def test_a_missing_driver_is_named(machine):
    machine.check("rmmod cloister")
    results = [machine.run(f"cloister {command}") for command in ("info", f"cell run {HELLO}")]
    machine.check(f"cloister cell check {HELLO}; modprobe cloister")
    for result in results:
        assert_one_sentence(result, "modprobe cloister")
    run_hello(machine)


@pytest.mark.parametrize("machine, cause", [
    ("--smp 2 --no-hypervisor", "hypervisor"),
    ("--smp 2 -- -cpu max,phys-bits=39,svm=off", "lacks SVM"),
    pytest.param("--smp 2 -- -cpu max,phys-bits=39,npt=off", "lacks nested paging",
                 marks=pytest.mark.long_only),
], indirect=["machine"])
def test_linux_boots_without_the_hypervisor_and_the_command_says_why(machine, cause):
    for command in ("info", f"cell run {HELLO}"):
        assert_one_sentence(machine.run(f"cloister {command}"), cause)
    assert machine.check(ONLINE) == "0-1\n"
