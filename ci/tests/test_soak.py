# SPDX-License-Identifier: GPL-2.0-only
"""Management under strain, on a hypervisor that checks its invariants after every call."""

import itertools
import os
import re

import pytest

from machine import TOP
from machine.probes import build_probe
from machine.session import LIFETIME, Cell, MachineLost, repeats

pytestmark = pytest.mark.machine("--checked", "--smp", "8")

SEED = int(os.environ.get("SEED", 1))
OPERATIONS = int(os.environ.get("OPERATIONS", repeats(40, 2000)))
SCENARIOS = re.findall(r'^\t{ "([a-z-]+)",', (TOP / "ci/soak/faults.c").read_text(), re.MULTILINE)
CELLS = "/usr/share/soak"

# From hypervisor/tests/checker/calls.h and hypercall.h
REFUSE, PLANT, CROWD = range(0x7001, 0x7004)
LIMIT = 11
ROOTS_CALLS = [*range(0x100, 0x11f), *range(0x180, 0x187)]
REMOVE_CPU, REMOVE_MEMORY, REVOKE, WIPE, STOP, RESUME_CPU = 0x10d, 0x10f, 0x111, 0x112, 0x115, 0x186


@pytest.fixture
def load(machine, tmp_path_factory):
    """Gives a function that loads test modules for the rest of the machine's life."""
    def load_each(*names):
        for name in names:
            if machine.run(f"[ -e /sys/module/{name} ]").status:
                module = build_probe(name, machine.check("uname -r").strip(),
                                     tmp_path_factory.getbasetemp())
                machine.check(f"insmod {machine.put(module.name, module)}")

    return load_each


@pytest.fixture
def soak(machine, load):
    """Gives a function that runs ci/soak's program."""
    def run(arguments):
        output = machine.check(f"soak {arguments}", timeout=LIFETIME)
        print(output)
        return output

    load("call_probe", "allocation_probe")
    yield run
    if machine.alive:
        assert machine.run("dmesg | grep -E 'BUG|WARNING'").stdout == ""


def call(machine, number, first, second=0):
    file = "/sys/module/call_probe/parameters/call"
    error, value, _ = machine.check(f"echo {number} {first} {second} 0 >{file}; cat {file}").split()
    assert error == "0"
    return int(value)


def id_of(cell):
    """It has to be the last that was started."""
    return int(re.findall(r"cell (\d+) starts", cell.machine.check("cloister log"))[-1])


@pytest.mark.qemu
@pytest.mark.long
def test_random_operations_leave_no_hang_leak_or_wrong_byte(soak):
    done = re.findall(r"(\d+) operations", soak(f"operations {SEED} {OPERATIONS}"))
    assert int(done[-1]) >= OPERATIONS


@pytest.mark.qemu
@pytest.mark.long
@pytest.mark.parametrize("scenario", [
    pytest.param(name, marks=[] if name == "replace" else pytest.mark.long_only)
    for name in SCENARIOS])
def test_a_fault_or_a_kill_at_any_step_leaves_all_or_nothing(soak, scenario):
    assert re.search(r"[1-9]\d* of them undone", soak(f"faults {scenario} {repeats(16, 1)}"))


@pytest.mark.qemu
@pytest.mark.long_only
def test_two_commands_that_race_end_as_if_they_had_taken_turns(soak):
    assert int(soak("races 1").split()[0]) > 100


@pytest.mark.qemu
@pytest.mark.long
@pytest.mark.parametrize("name", ["drive", pytest.param("nic", marks=pytest.mark.long_only)])
def test_a_cell_with_a_function_restarts_though_its_tables_are_full(machine, soak, name):
    before = soak("snapshot")
    machine.check(f"cloister cell run {CELLS}/{name}.dts")
    cell = Cell(machine, name)
    call(machine, CROWD, id_of(cell))
    for step in range(1, repeats(2, 8)):
        call(machine, REFUSE, step, LIMIT)
        assert machine.run(f"cloister cell restart {name}").status == 1
    cell.do("restart")
    cell.wait_for("waiting" if name == "drive" else "tick")
    cell.do("destroy")
    assert soak("snapshot") == before


class Storm:
    """See probe/storm_probe.c."""

    PARAMETERS = "/sys/module/storm_probe/parameters"

    def __init__(self, machine):
        self.machine, self.seeds = machine, itertools.count(SEED)

    def set(self, **values):
        self.machine.check("; ".join(f"echo '{value}' >{self.PARAMETERS}/{name}"
                                     for name, value in values.items()), timeout=LIFETIME)

    def get(self, name):
        return list(map(int, self.machine.check(f"cat {self.PARAMETERS}/{name}").split(",")))

    def secrets_seen(self, calls, target, spared, withheld):
        self.set(target=target, spared=spared, withheld=",".join(map(str, withheld)),
                 storm=f"{next(self.seeds)} {calls}")
        return self.get("secrets")[0]


def spare_function(machine):
    if machine.vendor == "intel":
        return 0
    machine.check("echo 0000:01:00.0 >/sys/bus/pci/drivers/igb/unbind")
    return 0x100


@pytest.mark.long
def test_random_racing_hypercalls_break_no_invariant_and_read_no_sealed_cell(machine, load):
    """The same calls do read a cell that is not sealed, and the checker does catch a fault."""
    load("call_probe", "memory_probe", "storm_probe")
    storm, calls = Storm(machine), repeats(1500, 20000)
    machine.check("cloister pool set --cpu-count 6 --memory 0")
    sealed = machine.run_cell("sealed", image="bystander", memory="8M", sealed=True)
    sealed_id = id_of(sealed)
    sealed.wait_for("tick 1.")
    foreign = machine.check("cd /sys/module/memory_probe/parameters; cat blind >&2; cat hidden")
    plain = machine.run_cell("plain", image="bystander", memory="2M")
    plain_id = id_of(plain)
    plain.wait_for("tick 1.")
    storm.set(foreign=foreign.strip(), function=spare_function(machine))

    # Root may stop any cell, so at first it only must not disturb this one by accident.
    assert storm.secrets_seen(calls, sealed_id, plain_id, [STOP, REMOVE_CPU, REVOKE]) == 0
    sealed.wait_for(f"tick {sealed.console().count('tick') + 2}.")
    assert storm.secrets_seen(calls, sealed_id, plain_id, [0]) == 0
    # It takes a hold and then a read of the right place, so this one goes on until it has both.
    sparing = [REMOVE_CPU, REMOVE_MEMORY, WIPE, STOP, RESUME_CPU]
    assert any(storm.secrets_seen(calls, plain_id, sealed_id, sparing) for _ in range(50))
    succeeded, refused = storm.get("succeeded"), storm.get("refused")
    print({hex(number): (succeeded[number], refused[number]) for number in ROOTS_CALLS})
    assert all(succeeded[number] + refused[number] for number in ROOTS_CALLS)

    if machine.vendor == "intel":  # Bochs does not end at a reset
        machine.close()
        return
    with pytest.raises(MachineLost, match="does not hold: root"):
        call(machine, PLANT, plain_id)
