# SPDX-License-Identifier: GPL-2.0-only
"""Where cells go on a machine with two NUMA nodes of two cores, each with two threads."""

import re

import pytest

MIB = 1 << 20
NODES = [[0, 1, 2, 3], [4, 5, 6, 7]]
HALTER = {"image": "misbehave", "arguments": "halt"}

pytestmark = pytest.mark.machine(
    "--smp", "8,sockets=2,cores=2,threads=2", "--",
    "-object", "memory-backend-ram,id=m0,size=1280M", "-numa", "node,cpus=0-3,memdev=m0",
    "-object", "memory-backend-ram,id=m1,size=768M", "-numa", "node,cpus=4-7,memdev=m1")


def free_memory(machine):
    """Of each node, as root's Linux sees it."""
    text = machine.check("cat /sys/devices/system/node/node[01]/meminfo")
    return [int(size) << 10 for size in re.findall(r"MemFree:\s+(\d+)", text)]


def run_and_measure(machine, name, body="", **properties):
    """What `cell show` says, and how many hundred MiB each node has lost."""
    before = free_memory(machine)
    cell = machine.run_cell(name, body, **(HALTER | {"memory": "200M"} | properties))
    return cell.show(), [round((was - now) / 100 / MIB)
                         for was, now in zip(before, free_memory(machine))]


def refusal(machine, **properties):
    result = machine.run(f"cloister cell run {machine.cell_file('no', **(HALTER | properties))}")
    assert result.status == 1 and [cell["name"] for cell in machine.json("cell list")] == ["root"]
    return result.stderr


@pytest.mark.long_only
def test_a_cell_gets_whole_cores_and_memory_from_one_node(machine):
    assert [node["cpus"] for node in machine.json("info")["numa_nodes"].values()] == NODES
    for name, cpus, lost in ("a", [6, 7], [0, 2]), ("b", [4, 5], [0, 2]), ("c", [2, 3], [2, 0]):
        shown, measured = run_and_measure(machine, name)
        assert (shown["cpus"], measured) == (cpus, lost)
        assert "remote_memory" not in shown


@pytest.mark.long_only
def test_the_pools_memory_on_another_node_is_passed_over(machine):
    machine.check("cloister pool set --cpu-count 2 --memory 300M")
    shown, lost = run_and_measure(machine, "far", numa_node=0)
    assert (shown["cpus"], lost) == ([2, 3], [2, 0])
    shown, lost = run_and_measure(machine, "near")
    assert (shown["cpus"], lost) == ([6, 7], [0, 0])


@pytest.mark.long_only
def test_a_cell_goes_to_its_devices_node(machine):
    machine.check("echo 0 >/sys/class/net/eth0/device/numa_node")
    shown, lost = run_and_measure(machine, "net", 'nic { parent = "eth0"; };')
    assert (shown["cpus"], lost) == ([2, 3], [2, 0])


@pytest.mark.long_only
def test_what_does_not_fit_on_one_node_spills_over_unless_the_file_names_one(machine):
    assert "numa-node: that node has only" in refusal(machine, numa_node=1, memory="800M")
    assert "node 0 has too few free CPUs" in refusal(machine, numa_node=0, cpu_count=3)
    assert "no CPU on node 2" in refusal(machine, numa_node=2)
    assert "CPU 2 of cpu-list is on node 0" in refusal(machine, numa_node=1, cpu_list="2-5")
    shown, _ = run_and_measure(machine, "large", cpu_list="6-7", memory="800M")
    assert 0 < shown["remote_memory"] < 700 * MIB


@pytest.mark.parametrize("name", ["cache", "memory-bandwidth"])
@pytest.mark.long_only
def test_a_share_is_refused_where_the_cpu_cannot_keep_it(machine, name):
    assert f"{name}: this CPU cannot reserve" in refusal(machine, **{name: "25%"})
