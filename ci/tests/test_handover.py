# SPDX-License-Identifier: GPL-2.0-only
"""The hypervisor's calls for replacing a kernel reach only as far as the cell allows."""

import re
from collections import namedtuple

import pytest

# From hypercall.h
READ, WRITE, SIGNAL, RECOVER, HALT = range(0x180, 0x185)
OK, ARGUMENT, NO_CELL, CELL_STATE, CPU_OWNER, ADDRESS, SEALED = 0, 2, 4, 5, 6, 9, 12
FRAME, VECTOR, OFFERED_BYTE = 4096, 0x40, 0x5a
CALL = "/sys/module/call_probe/parameters/call"

Result = namedtuple("Result", "error value byte")
Server = namedtuple("Server", "cell id cpu hung_cpu offer")


def run(machine, scenarios, **properties):
    return machine.run_cell("handover", image="handover", arguments=scenarios, cpu_count=2,
                            memory="4M", **properties)


def serve(machine, **properties):
    cell = run(machine, "serve", **properties)
    cell.wait_for(".\n")
    numbers = re.search(r"cell (\d+) on (\d+) and (\d+) offers (\d+)", cell.console()).groups()
    return Server(cell, *map(int, numbers))


def notifications(machine):
    return int(machine.check("grep PIW: /proc/interrupts").split()[1])


@pytest.fixture
def call(machine, load_probe):
    def make(number, cell, first, second=0):
        output = machine.check(f"echo {number} {cell} {first} {second} >{CALL}; cat {CALL}")
        return Result(*map(int, output.split()))

    load_probe("call_probe")
    return make


def recoveries(machine, since):
    return machine.check("cloister log").rpartition(since)[2].count("recovers from a failure")


@pytest.mark.parametrize("scenarios, sealed", [("start recover offers", False),
                                               ("start recover sealed", True)])
def test_a_cell_starts_and_recovers_its_own_cpus_only(machine, scenarios, sealed):
    since = machine.check("cloister log").splitlines()[-1]
    cell = run(machine, scenarios, sealed=sealed)
    assert cell.wait() == 0, f"{cell.show()}{cell.console()}"
    assert recoveries(machine, since) > 0


@pytest.mark.parametrize("scenario, served", [("crash-twice", 1), ("crash-after-start", 0)])
def test_a_recovery_point_serves_one_failure_of_one_guest(machine, scenario, served):
    since = machine.check("cloister log").splitlines()[-1]
    cell = run(machine, scenario)
    assert cell.wait() == 1
    assert recoveries(machine, since) == served
    assert "triple fault" in cell.show()["failure"]


def test_root_reaches_what_is_offered_and_no_more(machine, call):
    quiet = notifications(machine)
    cell, number, cpu, hung_cpu, offer = serve(machine)
    assert call(READ, number, offer, FRAME) == (OK, 0, OFFERED_BYTE)
    written = call(WRITE, number, offer, 1)
    assert written == (OK, 0, OFFERED_BYTE + 1)
    for copy in (READ, WRITE):
        for start, size in ((offer - 1, 2), (offer + 1, FRAME), (offer + FRAME, 1), (0, 0),
                            (offer, 2**64 - offer)):
            assert call(copy, number, start, size).error == ADDRESS
        assert call(copy, 0, offer, 1).error == NO_CELL
    for on_cpu in (SIGNAL, RECOVER, HALT):
        assert call(on_cpu, number, 0, VECTOR).error == CPU_OWNER
    for vector in (2, 31, 256 + VECTOR):
        assert call(SIGNAL, number, cpu, vector).error == ARGUMENT

    assert notifications(machine) == quiet, "it answered unasked"
    assert call(SIGNAL, number, cpu, VECTOR).error == OK
    cell.wait_for(f"signalled, with byte {written.byte:#x}")
    assert notifications(machine) == quiet + 1
    assert call(READ, number, offer, 1).error == ADDRESS, "it has withdrawn the offer"

    assert call(RECOVER, number, cpu)[:2] == (OK, 0)
    assert call(RECOVER, number, hung_cpu)[:2] == (OK, 1)
    cell.wait_for("recovered")
    assert call(RECOVER, number, hung_cpu)[:2] == (OK, 0)
    assert call(HALT, number, hung_cpu).error == OK
    assert cell.wait() == 0, cell.console()
    cell.do("destroy")

    cell, number, _, _, offer = serve(machine)
    cell.do("stop")
    assert call(READ, number, offer, 1).error == CELL_STATE
    machine.check("cloister cell load handover bystander --arguments ''")
    cell.do("start")
    assert call(READ, number, offer, 1).error == ADDRESS, "an offer outlived its run"
    cell.do("destroy")

    cell, number, cpu, hung_cpu, offer = serve(machine, sealed=True)
    for arguments in ((READ, offer, 1), (WRITE, offer, 1), (SIGNAL, cpu, VECTOR),
                      (RECOVER, hung_cpu), (HALT, hung_cpu)):
        assert call(arguments[0], number, *arguments[1:]).error == SEALED
