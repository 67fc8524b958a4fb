# SPDX-License-Identifier: GPL-2.0-only
"""The script behind `make demo`, and the meter behind `make bench`."""

import pytest

from benchmarks.bench_exits import ROUNDS, measure_spans
from benchmarks.meter import metered_machine
from machine import TOP


@pytest.mark.qemu
@pytest.mark.long_only
def test_the_demo_shows_its_cells_and_a_swap_and_destroys_them(machine):
    output = machine.check(f"SWAPS=2 sh {machine.put('demo', TOP / 'ci/guest/demo')}")
    assert "timer latency:" in output and "Linux cell ready" in output
    assert "node 1: paused for" in output and "FAILED" not in output
    assert "No write was lost" in output
    assert [cell["name"] for cell in machine.json("cell list")] == ["root"]


@pytest.mark.long_only
def test_the_meter_agrees_with_the_hypervisors_own_count():
    with metered_machine("--smp", "3") as (machine, meter):
        spans = measure_spans(machine, meter)
        assert {name: span.exits for name, span in spans.items()} == {
            "cpuid": ROUNDS, "hypercall": ROUNDS, "ipi": ROUNDS, "timer": 0}
        assert ROUNDS < spans["cpuid"].hypervisor < spans["cpuid"].total
        assert ROUNDS <= machine.json("cell stats exit-cost")["exits"]["cpuid"] < 2 * ROUNDS
