# SPDX-License-Identifier: GPL-2.0-only
"""cloister.ko: the pool, CPU hotplug, memory, privileges, reboots and unloading."""

import shutil

import pytest

from machine import TOP
from machine.probes import build_probe, kbuild
from machine.session import PATIENT

MIB = 1 << 20
TABLES = 2 * MIB
CPUS = "/sys/devices/system/cpu"
REBOOTER = {"image": "misbehave", "arguments": "port port=0xcf9 value=6"}
HALTER = {"image": "misbehave", "arguments": "halt"}
ECHO = {"kind": "dataplane", "image": "udp-echo", "memory": "128M"}

on_both_kernels = pytest.mark.parametrize("machine", [
    pytest.param("--root-kernel 6.1", marks=pytest.mark.long_only), ""], indirect=True,
                                          ids=["6.1", "6.12"])


def online(machine):
    return machine.check(f"cat {CPUS}/online").strip()


def pool(machine):
    """How many CPUs and bytes it holds."""
    held = machine.json("info")["pool"]
    return len(held["cpus"]), held["memory"]


def holdings(machine):
    return online(machine), pool(machine), machine.json("cell list")


def set_pool(machine, cpus, memory):
    machine.check(f"cloister pool set --cpu-count {cpus} --memory {memory // MIB}M")


def free_memory(machine):
    return int(machine.check("awk '/^MemAvailable/ { print $2 }' /proc/meminfo")) << 10


def hotplug_events(machine):
    return machine.check("dmesg | grep -cE 'is now offline|Booting Node' || true")


def boots(cell):
    return cell.console().count("port: begins")


def await_boots(cell, count):
    cell.machine.until(
        f"[ $(cloister cell console {cell.name} | grep -c 'port: begins') -ge {count} ]")


@on_both_kernels
def test_requests_that_the_command_never_makes(machine):
    machine.check("driver-requests")
    assert "BUG" not in machine.check("dmesg")


@on_both_kernels
def test_the_pool_grows_and_shrinks(machine):
    before, free = holdings(machine), free_memory(machine)
    for cpus, memory in (1, 64 * MIB), (3, 400 * MIB), (2, 2 * MIB), (0, 400 * MIB):
        set_pool(machine, cpus, memory)
        assert pool(machine) == (cpus, memory)
        assert int(machine.check("grep -c ^processor /proc/cpuinfo")) == 4 - cpus
    assert free_memory(machine) < free - 300 * MIB
    set_pool(machine, 0, 0)
    assert holdings(machine) == before
    assert free_memory(machine) > free - 100 * MIB


def test_a_cell_from_the_pool_needs_no_hotplug(machine):
    set_pool(machine, 1, 16 * MIB + TABLES)
    before, events = holdings(machine), hotplug_events(machine)
    cell = machine.run_cell("pooled", image="hello", memory="16M")
    assert pool(machine) == (0, 0)
    assert cell.wait() == 0
    cell.do("destroy")
    assert (holdings(machine), hotplug_events(machine)) == (before, events)


def test_a_larger_cell_refills_the_pool_only_to_its_size(machine):
    set_pool(machine, 1, 8 * MIB)
    before = holdings(machine)
    cell = machine.run_cell("larger", **HALTER, cpu_count=3, memory="200M")
    assert (online(machine), pool(machine)) == ("0", (0, 0))
    cell.do("destroy")
    assert holdings(machine) == before


@on_both_kernels
def test_root_cannot_online_what_it_gave_away(machine):
    cell = machine.run_cell("bystander", image="bystander", cpu_list="1")
    set_pool(machine, 2, 0)
    for cpu in 1, 2, 3:
        assert "not permitted" in machine.run(f"echo 1 >{CPUS}/cpu{cpu}/online").stderr
    assert online(machine) == "0"
    log = machine.check("dmesg")
    assert "CPU 1 belongs to a cell" in log and "CPU 3 belongs to the pool" in log
    assert cell.show()["state"] == "running"

    machine.destroy_cells()
    assert online(machine) == "0-3"
    machine.check("for cpu in 1 2 3; do taskset -c $cpu true; done")
    assert "WARNING" not in machine.check("dmesg").removeprefix(log)


@pytest.mark.long_only
def test_cpus_come_and_go_though_a_driver_is_probing(machine, tmp_path):
    module = machine.put("busy.ko", build_probe("busy_probe", machine.check("uname -r").strip(),
                                                tmp_path))
    file = machine.cell_file("early", **HALTER)
    for command, left in (f"run {file}", "0-2"), ("destroy early", "0-3"):
        machine.check(f"""insmod {module}; cloister cell {command} &
            until grep -qs plug_patiently /proc/$!/stack || ! kill -0 $!; do usleep 10000; done
            rmmod busy_probe; wait $!""")
        assert online(machine) == left


def test_an_offline_cpu_can_be_used_and_stays_offline(machine):
    machine.check(f"echo 0 >{CPUS}/cpu2/online")
    try:
        cell = machine.run_cell("borrower", image="hello", cpu_list="2")
        assert cell.wait() == 0
        cell.do("destroy")
        assert online(machine) == "0-1,3"
    finally:
        machine.destroy_cells()
        machine.check(f"echo 1 >{CPUS}/cpu2/online")


@pytest.mark.parametrize("mode", ["600", "666"])
@pytest.mark.parametrize("user", ["start-stop-daemon -S -c 65534:65534 -x /usr/bin/cloister --",
                                  "unshare -r cloister"], ids=["nobody", "namespace root"])
def test_only_an_administrator_may_manage(machine, mode, user):
    assert machine.check("stat -c %a:%u /dev/cloister") == "600:0\n"
    before = holdings(machine)
    machine.check(f"chmod {mode} /dev/cloister")
    result = machine.run(f"{user} pool set --cpu-count 1 --memory 2M")
    machine.check("chmod 600 /dev/cloister")
    assert result.status == 1 and result.stderr.startswith("cloister: ")
    assert holdings(machine) == before


def test_a_program_in_root_can_make_no_hypercall_but_to_ring_a_bell_of_its_own(machine):
    ring, bad_argument = 3, 2
    assert machine.check("user-calls") == f"call {ring}: error {bad_argument}\n"


def test_a_killed_run_leaves_nothing(machine):
    before = holdings(machine)
    file = machine.cell_file("victim", **HALTER, cpu_count=3, memory="1G")
    # The driver takes the memory first, so the kill finds a cell that is partly built.
    status = machine.check(f"""
        free() {{ awk '/^MemFree/ {{ print $2 }}' /proc/meminfo; }}
        low=$(($(free) - 50000))
        cloister cell run {file} &
        while [ $(free) -gt $low ]; do :; done
        kill -9 $!
        wait $! || echo $?""")
    assert status == "137\n"
    assert holdings(machine) == before


def test_too_much_memory_is_refused_without_harm(machine):
    set_pool(machine, 1, 8 * MIB)
    before, events = holdings(machine), hotplug_events(machine)
    almost_all = f"{free_memory(machine) // MIB // 2 * 2 - 32}M"
    for size in almost_all, "64G":
        file = machine.cell_file("greedy", **HALTER, cpu_count=2, memory=size)
        for command in f"cell run {file}", f"pool set --cpu-count 2 --memory {size}":
            result = machine.run(f"cloister {command}")
            assert result.status == 1 and "memory" in result.stderr
    assert (holdings(machine), hotplug_events(machine)) == (before, events)
    assert "oom-killer" not in machine.check("dmesg")


@on_both_kernels
def test_a_reboot_loop_goes_on_by_itself_until_root_ends_it(machine):
    before = holdings(machine)
    cell = machine.run_cell("looper", **REBOOTER)
    await_boots(cell, 3)
    assert cell.show()["state"] == "running"

    cell.do("stop")
    stopped_at = boots(cell)
    other = machine.run_cell("other", **REBOOTER)
    await_boots(other, 3)
    assert (cell.show()["state"], boots(cell)) == ("stopped", stopped_at)
    machine.destroy_cells()
    assert holdings(machine) == before


@pytest.mark.parametrize("state", ["freeze", "mem", "disk"])
def test_suspend_and_hibernation_are_refused_with_a_reason(machine, state):
    count = "dmesg | grep -c 'cannot suspend or hibernate' || true"
    before = int(machine.check(count))
    assert "busy" in machine.run(f"echo {state} >/sys/power/state").stderr
    assert int(machine.check(count)) == before + 1


@on_both_kernels
def test_unloading_empties_the_pool(machine):
    before = holdings(machine)
    set_pool(machine, 2, 64 * MIB)
    machine.check("rmmod cloister")
    assert online(machine) == "0-3"
    machine.check("modprobe cloister")
    assert holdings(machine) == before


@pytest.mark.qemu
def test_the_next_driver_finds_the_cells_again(machine):
    before = holdings(machine)
    rebooter = machine.run_cell("rebooter", **REBOOTER)
    near = machine.run_cell("near", 'nic { address = "10.0.2.21/24"; };', **ECHO)
    far = machine.run_cell("far", 'nic { parent = "eth0"; address = "10.0.2.22/24"; };', **ECHO)
    answer = "ping -c 1 -W 1 10.0.2.21 && ping -c 1 -W 1 10.0.2.22"
    machine.until(answer)
    shown = [near.show(), far.show()]

    machine.check("kill $(pidof cloisterd)")
    machine.until("rmmod cloister")
    assert "driver is not loaded" in machine.run("cloister cell list").stderr
    machine.check("modprobe cloister; setsid setsid cloisterd </dev/null >/dev/null 2>&1")

    assert [near.show(), far.show()] == shown
    machine.until(answer)
    await_boots(rebooter, boots(rebooter) + 2)
    assert machine.run(f"echo 1 >{CPUS}/cpu{shown[0]['cpus'][0]}/online").status != 0
    machine.check(f"cloister kernel replace near core-kernel-debug {PATIENT}; "
                  "cloister cell restart far")
    machine.until(answer)
    machine.destroy_cells()
    assert holdings(machine) == before
    assert machine.check("cat /sys/class/net/eth0/device/sriov_numvfs") == "0\n"
    assert "BUG" not in machine.check("dmesg")


@pytest.mark.long_only
def test_a_driver_built_from_other_headers_leaves_the_cells_alone(machine, tmp_path):
    for part in "driver", "hypervisor/include":
        shutil.copytree(TOP / part, tmp_path / part)
    with open(tmp_path / "hypervisor/include/cloister/hypercall.h", "a") as header:
        header.write("struct of_the_next_release;\n")
    kbuild(machine.check("uname -r").strip(), tmp_path / "driver", f"CLOISTER={tmp_path}")
    other = machine.put("other.ko", tmp_path / "driver/root/cloister.ko")
    cell = machine.run_cell("kept", **HALTER)

    machine.kill_daemon()
    machine.until("rmmod cloister")
    loading = machine.run(f"insmod {other}")
    machine.check("modprobe cloister")
    machine.start_daemon()
    assert loading.status != 0 and "another build of this driver" in machine.check("dmesg")
    assert cell.show()["state"] == "running"


@pytest.mark.machine("--no-hypervisor", "--smp", "1")
def test_without_the_hypervisor_loading_fails_and_says_why(machine):
    assert "No such device" in machine.run("modprobe cloister").stderr
    assert "not booted under the Cloister hypervisor" in machine.check("dmesg")
    assert machine.run("test -e /dev/cloister").status != 0
