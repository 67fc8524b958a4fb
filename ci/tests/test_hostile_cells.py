# SPDX-License-Identifier: GPL-2.0-only
"""Whatever a cell does, root and a bystander go on unharmed, and the cell can be destroyed."""

import pytest

INIT = 0x4500
LOGICAL, ALL, BROADCAST = 0x800, 0x80000, 0xffffffff << 32


@pytest.fixture
def hostile(machine, bystander):
    """Runs a misdeed beside the bystander, and destroys the cell before that is checked."""
    def run(arguments, cpu_count=1):
        return machine.run_cell("hostile", image="misbehave", memory="4M", arguments=arguments,
                                cpu_count=cpu_count)

    yield run
    machine.check("cloister cell destroy hostile")


@pytest.mark.parametrize("misdeeds, cpu_count", [
    ("spin", 2),
    ("fixed nmi init sipi smi extint", 2),
    ("fixed nmi init sipi smi extint", 1),
    ("msrs", 1),
    ("hypercalls user-hypercall", 1),
    ("virtualisation instructions", 1),
    ("ports", 1),
    ("ioapic", 1),
])
def test_it_achieves_nothing(hostile, misdeeds, cpu_count):
    cell = hostile(misdeeds, cpu_count)
    cell.wait_for(f"{misdeeds.split()[-1]}: done")
    assert cell.show()["state"] == "running"


@pytest.mark.parametrize("misdeed, last_words", [
    ("halt", "halting"),
    ("spin-in-nmi", "spinning in the NMI handler"),
    ("ac-loop", "looping"),
    ("db-loop", "looping"),
    ("efer", "clearing EFER"),
    ("string-ports", "begins"),
])
def test_a_cell_that_does_not_answer_is_destroyed(hostile, misdeed, last_words):
    cell = hostile(misdeed)
    cell.wait_for(last_words)
    if misdeed != "efer":
        assert cell.show()["state"] == "running"


@pytest.mark.parametrize("icr", [INIT | BROADCAST, INIT | LOGICAL | BROADCAST, INIT | ALL], ids=hex)
def test_init_to_everyone_ends_only_the_sender(machine, hostile, icr):
    cell = hostile(f"icr={icr:#x}")
    machine.until("cloister cell stats hostile --json | jq -e '.exits.ipi > 0' >/dev/null")
    assert "done" not in cell.console()


@pytest.mark.parametrize("misdeed, cause, address", [
    ("triple-fault", "triple", "0x10"),
    ("read=0x400000", "read", "0x400000"),
    ("write=0x7654320", "wr", "0x7654320"),
    ("write=0xfee00300", "wr", "0xfee00300"),
    ("execute=0x140000000", "", "0x140000000"),
    ("ioapic-string", "", "0xfec00000"),
])
def test_a_failure_is_reported_with_its_cause_and_address(hostile, misdeed, cause, address):
    cell = hostile(misdeed)
    assert cell.wait() == 1
    shown = cell.show()
    assert shown["state"] == "failed"
    assert cause in shown["failure"] and address in shown["failure"]


@pytest.mark.parametrize("poke", ["port=0xcf9 value=6", "port=0x64 value=0xfe"])
def test_a_reset_restarts_only_the_cell(machine, hostile, poke):
    cell = hostile(poke)
    machine.until("[ $(cloister cell console hostile | grep -c 'port: begins') -ge 3 ]")
    assert "port: done" not in cell.console()


def test_power_off_stops_only_the_cell(hostile):
    cell = hostile("port=0x600 value=0x34")
    assert cell.wait() == 0
    assert cell.show()["state"] == "stopped"


def test_a_scribbled_console_can_be_read(machine, hostile):
    assert hostile("console").wait() == 0
    machine.check("cloister cell console hostile >/run/scribbles")
    assert int(machine.check("wc -c </run/scribbles")) < 1 << 20
