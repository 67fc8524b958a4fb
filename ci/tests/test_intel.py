# SPDX-License-Identifier: GPL-2.0-only
"""The VMX back end, in one boot of Bochs. `make test-intel` runs the other files there too."""

import re

import pytest

SMALL = ("--vendor", "intel", "--smp", "2", "--memory", "1G")
FLAGS = "grep -m 1 ^flags /proc/cpuinfo"

pytestmark = pytest.mark.machine("--vendor", "intel", "--smp", "3", "--memory", "1G")


def test_root_runs_on_vmx_and_does_not_see_it(machine):
    assert machine.json("info")["backend"] == "vmx"
    assert "vmx" not in machine.check(FLAGS).split()


def test_a_bare_cell_gets_its_ipis_and_nmis_and_no_exit_for_its_timer(machine):
    cell = machine.run_cell("ipis", image="ipi-check", cpu_count=2)
    assert cell.wait() == 0 and "every IPI arrived on 2 CPUs" in cell.console()
    cell.do("destroy")

    cell = machine.run_cell("cost", image="exit-cost", cpu_count=2, arguments="rounds=200")
    assert cell.wait() == 0
    exits = cell.exits()
    assert all(200 <= exits[reason] < 210 for reason in ("cpuid", "hypercall", "ipi")), exits
    assert exits["total"] < 700


def test_a_misbehaving_cell_fails_alone(machine):
    cell = machine.run_cell("hostile", image="misbehave", memory="4M", arguments=(
        "init sipi nmi virtualisation instructions user-hypercall write=0x7654320"))
    assert cell.wait() == 1
    assert "user-hypercall: done" in cell.console()
    assert "0x7654320" in cell.show()["failure"]


@pytest.mark.parametrize("misdeed, last_words",
                         [("spin-in-nmi", "spinning"), ("db-loop", "looping")])
def test_a_cell_that_does_not_answer_is_destroyed(machine, misdeed, last_words):
    cell = machine.run_cell("hostile", image="misbehave", memory="4M", arguments=misdeed)
    cell.wait_for(last_words)
    assert cell.show()["state"] == "running"
    cell.do("destroy")
    assert machine.check("cat /sys/devices/system/cpu/offline") == "\n"


def test_a_kernel_is_replaced_under_its_program(machine):
    cell = machine.run_cell("core", kind="core", image="counter", memory="32M")
    cell.wait_for("node 0: count 1,")
    swap, = machine.json("kernel replace core core-kernel-debug --timeout 60")["nodes"]
    assert not swap["rolled_back"]
    name = machine.json("kernel check core-kernel-debug")["name"]
    cell.wait_for(f"kernel {name} on")
    counts = [int(count) for count in re.findall(r"count (\d+)", cell.console())]
    assert counts == list(range(len(counts)))


@pytest.mark.long_only
def test_linux_runs_in_a_cell(machine):
    cell = machine.run_linux("guest", cpu_count=2)
    assert cell.shell("nproc; dmesg | grep -cE 'Call Trace|unchecked MSR'") == "2\n0\n"
    cell.type("poweroff")
    assert cell.wait() == 0


@pytest.mark.long_only
@pytest.mark.machine(*SMALL, "--append", "tsc_early_khz=25000", "--", "cpu: model=arrow_lake")
def test_a_recent_processor_has_its_newer_instructions(machine):
    """Linux uses XSAVES and INVPCID if it sees them. This model misstates its TSC's rate."""
    assert {"xsaves", "invpcid", "rdtscp"} <= set(machine.check(FLAGS).split())
    cell = machine.run_cell("check", image="library-check", arguments="exceptions timer memory")
    assert cell.wait() == 0


@pytest.mark.long_only
@pytest.mark.machine(*SMALL, "--", 'cpu: exclude_features="mwait vmx"')
def test_without_vmx_linux_boots_and_the_command_says_why(machine):
    result = machine.run("cloister info")
    assert result.status == 1 and "lacks VMX" in result.stderr
