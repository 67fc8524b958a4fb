# SPDX-License-Identifier: GPL-2.0-only
"""Kernels are replaced and nodes moved under programs that go on counting, or nothing changes."""

import json
import re
import struct
from dataclasses import dataclass

import pytest

from machine import BUILD
from machine.session import PATIENT, Cell

PLAIN, DEBUG, REAL_TIME, SECOND = (f"core-kernel{end}" for end in ("", "-debug", "-rt", "-v2"))


@dataclass
class CoreCell(Cell):
    def nodes(self):
        return self.machine.json(f"node list {self.name}")

    def kernels(self):
        return [node["kernel"] for node in self.nodes()]

    def cpus(self):
        return [node["cpu"] for node in self.nodes()]

    def replace(self, kernel, options=""):
        return self.machine.json(f"kernel replace {self.name} {kernel} {PATIENT} {options}")

    def rollback(self):
        return self.machine.json(f"kernel rollback {self.name} {PATIENT}")

    def node(self, verb, arguments):
        self.machine.check(f"cloister node {verb} {self.name} {arguments}")

    def expect(self, *kernels):
        """Each node counts on, under this kernel, and the driver knows that."""
        identities = [self.machine.json(f"kernel check {kernel}") for kernel in kernels]
        assert self.kernels() == [identity["build_id"] for identity in identities]
        console = self.console()
        for node, identity in enumerate(identities):
            last = int([0, *re.findall(rf"node {node}: count (\d+)", console)][-1])
            # One line may have been on its way already.
            self.wait_for(f"node {node}: count {last + 2}, kernel {identity['name']} on")
        assert "FAILED" not in self.console()


def run(machine, body="", **properties):
    defaults = {"kind": "core", "image": "counter", "memory": "32M"}
    if "cpu_list" not in properties:
        defaults["cpu_count"] = 2
    machine.run_cell("core", body, **(defaults | properties))
    return CoreCell(machine, "core")


def refusal(machine, arguments, status=1):
    result = machine.run(f"cloister {arguments}")
    assert (result.status, result.stdout, result.stderr.count("\n")) == (status, "", 1), result
    return result.stderr


def online(machine):
    return machine.check("cat /sys/devices/system/cpu/online").strip()


def test_a_kernel_is_replaced_and_rolled_back(machine):
    cell = run(machine)
    assert "none has been replaced" in refusal(machine, "kernel rollback core")
    swaps = cell.replace(DEBUG)["nodes"]
    assert [(swap["node"], swap["rolled_back"]) for swap in swaps] == [(0, False), (1, False)]
    assert all(swap["pause_ns"] > 0 for swap in swaps)
    cell.expect(DEBUG, DEBUG)
    cell.rollback()
    assert [swap["node"] for swap in cell.replace(DEBUG, "--node 1")["nodes"]] == [1]
    cell.expect(PLAIN, DEBUG)
    assert cell.show()["starts"] == 1


def test_the_old_kernels_slot_is_overwritten(machine):
    """On node 1, this kernel refuses unless all of node 0's other slot is."""
    cell = run(machine)
    assert "refused" in machine.run(
        f"cloister kernel replace core core-kernel-inspects --node 1 {PATIENT}").stderr
    assert [swap["rolled_back"] for swap in cell.replace("core-kernel-inspects")["nodes"]] == [
        False, False]


def test_a_restart_uses_the_last_kernel_and_a_load_the_files(machine):
    cell = run(machine, f'node1 {{ kernel = "{DEBUG}"; }};')
    from_file = cell.kernels()
    cell.replace(SECOND, "--node 0")
    cell.do("restart")
    name = machine.json(f"kernel check {SECOND}")["name"]
    cell.wait_for(f"node 0: count 1, kernel {name} on")
    assert cell.kernels() == [machine.json(f"kernel check {SECOND}")["build_id"], from_file[1]]
    cell.do("load")
    cell.do("restart")
    assert cell.kernels() == from_file


def test_a_load_looks_for_the_programs_in_its_new_initrd_first(machine):
    def images_with(member):
        machine.check(f"cd /usr/lib/cloister/images; echo {member} | cpio -o -H newc >/run/files")
        shown = machine.json("cell load core --initrd /run/files")
        return {shown["image"], shown["node1"]["image"]}

    cell = run(machine, 'node1 { image = "counter"; };')
    assert images_with("counter") == {"counter"}
    cell.do("restart")
    cell.wait_for("node 1: count 1,")
    assert images_with("hello") == {"/usr/lib/cloister/images/counter"}


def test_a_start_that_was_refused_half_way_can_be_repeated(machine):
    cell = run(machine, 'nic { parent = "eth0"; };', kernel=REAL_TIME)
    cell.do("stop")
    machine.check("cloister cell resize core --cpu-count 1")
    assert "parked nodes" in refusal(machine, "cell start core")
    machine.check("cloister cell resize core --cpu-count 2; cloister cell start core")
    cell.wait_for("node 1: count 1,")


def test_what_is_no_fitting_kernel_is_refused_before_anything_stops(machine):
    cell = run(machine)
    cell.wait_for("node 1: count 1,")
    whole = (BUILD / "images" / PLAIN).read_bytes()
    protocol = whole.index(b"CoreKrnl") + 8
    files = {
        machine.put("text", "hello\n"): "not a core kernel",
        "hello": "not a core kernel",
        "counter": "not a core kernel",
        "/usr/bin/jq": "not a core kernel",
        machine.put("half", whole[:len(whole) // 2]): "truncated",
        machine.put("nearly", whole[:-1]): "truncated",
        machine.put("later", whole[:protocol] + struct.pack("<I", 2) + whole[protocol + 4:]):
            "another version",
        "core-kernel-future": "KCB version",
        "absent": "no such file",
    }
    exits = cell.exits()
    for file, cause in files.items():
        assert cause in refusal(machine, f"kernel replace core {file}")
    assert cell.exits()["hypercall"] == exits["hypercall"]
    cell.expect(PLAIN, PLAIN)


def test_a_bad_kernel_is_rolled_back(machine):
    cell = run(machine)
    cell.replace(DEBUG)
    for kernel, words in (("faults", "faulted on node 0"), ("crashes", "faulted on node 0"),
                          ("strays", "faulted on node 0"), ("hangs", "hung on node 0"),
                          ("refuses", "refused the KCB"), ("second-fails", "faulted on node 1"),
                          ("choice-faults", "faulted on node 0"),
                          ("choice-hangs", "hung on node 0")):
        timeout = "" if "hangs" in kernel else PATIENT
        result = machine.run(f"cloister kernel replace core core-kernel-{kernel} {timeout} --json")
        assert result.status == 1 and words in result.stderr and "rolled back" in result.stderr
        swaps = json.loads(result.stdout)["nodes"]
        tried = 2 if kernel == "second-fails" else 1
        assert [swap["rolled_back"] for swap in swaps] == [True] * tried
        assert cell.kernels() == [machine.json(f"kernel check {DEBUG}")["build_id"]] * 2
    cell.expect(DEBUG, DEBUG)
    cell.rollback()
    cell.expect(PLAIN, PLAIN)


def test_a_hung_kernel_is_rolled_back_though_the_command_is_killed(machine):
    cell = run(machine)
    cell.wait_for("node 0: count 1,")
    before = cell.exits()["hypercall"]
    machine.check(f"""cloister kernel replace core core-kernel-hangs --timeout 3 &
        until [ $(cloister cell stats core --json | jq .exits.hypercall) -gt {before} ]; do :; done
        kill -9 $! || true; wait""")
    cell.expect(PLAIN, PLAIN)


def test_a_kernel_with_another_kcb_converts_and_converts_back(machine):
    cell = run(machine)
    versions = [machine.json(f"kernel check {name}")["kcb_version"] for name in (PLAIN, SECOND)]
    assert versions[0] != versions[1]
    cell.replace(SECOND)
    cell.expect(SECOND, SECOND)
    cell.rollback()
    cell.expect(PLAIN, PLAIN)
    cell.replace(SECOND, "--node 1")
    assert "another KCB version" in refusal(machine, "node park core 1 --on 0")


def test_a_sealed_cell_refuses(machine):
    cell = run(machine, sealed=True)
    for command in (f"kernel replace core {DEBUG}", "kernel rollback core", "node unpark core 1",
                    "node move core 0 --cpu 1", "node park core 1 --on 0"):
        assert "is sealed" in refusal(machine, command)
    cell.expect(PLAIN, PLAIN)


def test_a_node_moves_and_its_cpu_goes_back_to_root(machine):
    cell = run(machine, cpu_list="2-3")
    cell.node("move", "0 --cpu 1")
    assert (cell.cpus(), cell.show()["cpus"], online(machine)) == ([1, 3], [1, 2, 3], "0")
    cell.node("move", "0 --cpu 1")
    cell.node("move", "1 --cpu 2")
    cell.node("move", "1 --cpu 3")
    machine.check("cloister cell resize core --cpu-count 2")
    assert (cell.cpus(), online(machine)) == ([1, 3], "0,2")
    cell.replace(DEBUG)
    cell.expect(DEBUG, DEBUG)
    cell.do("restart")
    cell.wait_for("node 1: count 1,")
    assert cell.cpus() == [1, 3]


def test_a_parked_node_shares_its_hosts_cpu_and_kernel(machine):
    cell = run(machine, cpu_list="2-3")
    cell.node("park", "0 --on 1")
    assert [(node["cpu"], node.get("parked_on")) for node in cell.nodes()] == [(3, 1), (3, None)]
    machine.check("cloister cell resize core --cpu-count 1")
    assert online(machine) == "0-2"
    assert "parked nodes" in refusal(machine, f"kernel replace core {REAL_TIME}")
    assert "it hosts" in refusal(machine, "node park core 1 --on 0")
    cell.replace(DEBUG, "--node 0")
    cell.expect(DEBUG, DEBUG)
    cell.node("unpark", "0")
    assert (cell.cpus(), online(machine)) == ([2, 3], "0-1")
    cell.expect(DEBUG, DEBUG)


def test_nodes_without_a_cpu_boot_parked(machine):
    cell = run(machine)
    cell.do("stop")
    machine.check("cloister cell resize core --cpu-count 1")
    cell.do("start")
    cell.expect(PLAIN, PLAIN)
    assert cell.nodes()[1]["parked_on"] == 0
    machine.check("cloister cell resize core --cpu-count 2")
    cell.replace(DEBUG)
    cell.node("unpark", "1")
    assert sorted(cell.cpus()) == cell.show()["cpus"]
    cell.expect(DEBUG, DEBUG)


@pytest.mark.machine("--root-kernel", "6.1", "--smp", "6,threads=2")
@pytest.mark.long_only
def test_cpus_come_and_go_in_whole_cores_under_the_older_root(machine):
    cell = run(machine)
    machine.check("cloister cell resize core --cpu-count 3")
    assert cell.show()["cpus"] == [2, 3, 4, 5]
    cell.node("move", "0 --cpu 2")
    cell.node("move", "1 --cpu 3")
    machine.check("cloister cell resize core --cpu-count 1")
    assert cell.show()["cpus"] == [2, 3]
    cell.replace(DEBUG)
    cell.expect(DEBUG, DEBUG)


def test_a_cell_that_never_boots_can_be_destroyed_under_a_waiting_command(machine):
    run(machine, kernel="core-kernel-hangs")
    result = machine.run(f"""cloister kernel replace core {DEBUG} &
        until grep -q '^State:.I' /proc/$!/status || ! kill -0 $!; do :; done
        cloister cell destroy core; wait $!""")
    assert result.status == 1 and "there is no cell" in result.stderr


def test_commands_that_race_each_other_and_restarts_leave_a_sound_cell(machine):
    cell = run(machine, cpu_list="2-3")
    machine.check("cloister cell resize core --cpu-count 3")
    rivals = ((f"kernel replace core {DEBUG} {PATIENT}", f"kernel rollback core {PATIENT}"),
              ("node move core 0 --cpu 1", "node move core 0 --cpu 2"),
              ("node park core 1 --on 0", "node unpark core 1"),
              ("node list core", "cell restart core"))
    loops = (f"for round in $(seq 12); do cloister {one}; cloister {other}; done &"
             for one, other in rivals)
    errors = machine.run(f"{' '.join(loops)} wait").stderr.splitlines()
    lost_races = "restarted meanwhile|not running|runs a node|not parked|none has been replaced"
    assert [error for error in errors if not re.search(lost_races, error)] == []
    cell.do("restart")
    cell.replace(SECOND)
    cell.wait_for(f"kernel {machine.json(f'kernel check {SECOND}')['name']} on")
    assert "FAILED" not in cell.console()
    assert not re.search("BUG|WARNING|does not offer", machine.check("dmesg"))


def test_wrong_requests_name_their_cause(machine):
    cell = run(machine, cpu_list="2-3")
    machine.run_cell("other", image="bystander", cpu_list="1")
    for command, cause in {
        f"kernel replace other {DEBUG}": "only for core cells",
        "cell resize other --memory 32M": "stop it",
        "node list root": "only for core cells",
        "node list absent": "there is no cell",
        f"kernel replace core {DEBUG} --node 2": "no such node",
        "node move core 2 --cpu 1": "no such node",
        "node park core 0 --on 2": "no such node",
        "node move core 0 --cpu 3": "node park",
        "node move core 0 --cpu 1": 'belongs to cell "other"',
        "node move core 0 --cpu 0": "boot CPU",
        "node move core 0 --cpu 9": "no CPU 9",
        "node park core 0 --on 0": "on itself",
        "node unpark core 0": "not parked",
        "cell resize core --cpu-count 3": "too few CPUs",
    }.items():
        assert cause in refusal(machine, command), command
    for command in ("node move core 0", "node park core 0", "node move core x --cpu 1",
                    f"kernel replace core {DEBUG} --timeout 0", "cell resize core --cpu-count 0"):
        assert "--help" in refusal(machine, command, status=2)
    assert cell.cpus() == cell.show()["cpus"] == [2, 3]
    cell.do("stop")
    for command in (f"kernel replace core {DEBUG}", "node list core", "node park core 1 --on 0"):
        assert "not running" in refusal(machine, command)


@pytest.mark.parametrize("properties, cause", [
    ({"memory": "8M"}, "memory: 2 nodes"),
    ({"kernel": "hello"}, "not a core kernel"),
    ({"kernel": "core-kernel-future"}, "KCB version 1"),
    ({"image": "vmlinuz"}, "not a program"),
    ({"initrd": "counter"}, "newc"),
])
def test_a_cell_that_cannot_boot_is_not_made(machine, properties, cause):
    sound = {"kind": "core", "image": "counter", "memory": "32M", "cpu_count": 2}
    assert cause in refusal(machine, f"cell run {machine.cell_file('core', **sound | properties)}")
    assert [cell["name"] for cell in machine.json("cell list")] == ["root"]
