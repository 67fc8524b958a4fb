# SPDX-License-Identifier: GPL-2.0-only
"""
Fixtures that share boots between system tests. A test that takes `machine` gets a running
ci/machine/session.py Machine with no cells. For another shape, give ci/vm's options:

    @pytest.mark.machine("--smp", "2")
    @pytest.mark.parametrize("machine", ["--root-kernel 6.1", "--root-kernel 6.12"], indirect=True)

A test that leaves the machine unfit for others ends it with machine.close().

VENDOR=intel runs the tests under Bochs. It skips those marked `qemu`, and those whose machine or
cells ask for what Bochs lacks.
"""

import shlex

import pytest

from machine.probes import build_probe
from machine.session import VENDOR, Machine, repeats

DEFAULT_SHAPE = ()
ROOT_SIGNS = ("cat /sys/devices/system/cpu/online; grep -E '^ *(NMI|SPU|ERR):' /proc/interrupts; "
              "dmesg | grep -E 'No irq handler|NMI|[Ss]purious|APIC error|BUG|WARNING' || true")


def shape_of(item):
    parameter = getattr(item, "callspec", None) and item.callspec.params.get("machine")
    marker = item.get_closest_marker("machine")
    return tuple(shlex.split(parameter)) if parameter else marker.args if marker else DEFAULT_SHAPE


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Within a file, tests of one shape run together."""
    for item in items:
        if item.get_closest_marker("long_only") and not repeats(0, 1):
            item.add_marker(pytest.mark.skip(reason="only in `make test-long`"))
    items.sort(key=lambda item: (item.path, shape_of(item)))


def pytest_runtest_setup(item):
    if VENDOR == "intel" and item.get_closest_marker("qemu"):
        pytest.skip("it needs QEMU or its devices")


@pytest.fixture(scope="session")
def running_machines():
    machines = {}
    yield machines
    for machine in machines.values():
        machine.close()


def machine_of(shape, running_machines):
    """The default machine stays up throughout, and one of another shape until the next."""
    for other in list(running_machines):
        if other not in (shape, DEFAULT_SHAPE) or not running_machines[other].alive:
            running_machines.pop(other).close()
    if shape not in running_machines:
        running_machines[shape] = Machine(*shape)
    return running_machines[shape]


@pytest.fixture
def machine(request, running_machines):
    machine = machine_of(shape_of(request.node), running_machines)
    yield machine
    try:
        if machine.alive:
            machine.destroy_cells()
    except AssertionError:
        machine.close()
        raise


@pytest.fixture(scope="module")
def module_machine(running_machines):
    """The default machine, for a file whose tests share a cell. None of them may take `machine`."""
    return machine_of(DEFAULT_SHAPE, running_machines)


@pytest.fixture
def bystander(machine):
    """A cell that checks its memory and interrupts. Afterwards it and root must be unharmed."""
    cell = machine.run_cell("bystander", image="bystander", memory="2M")
    cell.wait_for("tick 1.")
    signs, exits = machine.check(ROOT_SIGNS), cell.exits()
    yield cell
    cell.wait_for(f"tick {cell.console().count('tick') + 2}.")
    assert cell.exits() == exits
    assert machine.check(ROOT_SIGNS) == signs


@pytest.fixture
def load_probe(machine, tmp_path_factory):
    """Gives a function that builds a test-only module of probe/ and loads it for this test."""
    loaded = []

    def load(name):
        module = build_probe(name, machine.check("uname -r").strip(),
                             tmp_path_factory.getbasetemp())
        machine.check(f"insmod {machine.put(module.name, module)}")
        loaded.append(name)

    yield load
    for name in loaded:
        machine.check(f"rmmod {name}")


@pytest.fixture
def probe(machine, load_probe):
    """Gives a function that runs one of the probes of probe/memory_probe.c."""
    def read(name):
        text = machine.check(f"cat /sys/module/memory_probe/parameters/{name}")
        return [int(number) for number in text.split(",")] if name == "hidden" else int(text)

    load_probe("memory_probe")
    return read
