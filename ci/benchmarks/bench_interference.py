# SPDX-License-Identifier: GPL-2.0-only
"""
What creating and destroying a cell takes from other CPUs, in instructions

CPU 0 runs the command, CPU 1 stays with root, CPU 2 is another cell's, and CPU 3 changes hands.
CPU 1 runs a spinning probe, free of Linux's tick, clock watchdog and device interrupts. So a gap in
the probe is time taken from it: by the hypervisor, an IPI, stop_machine() or a kernel thread.
"""

from collections.abc import Iterator

from machine.session import Machine

from . import Row, at_most, number
from .meter import Meter, Reading, metered_machine

ROOT_CPU, BYSTANDER_CPU, MOVING_CPU = 1, 2, 3
QUIET_ROOT_CPU = (f"nohz_full={ROOT_CPU} isolcpus=managed_irq,domain,{ROOT_CPU} irqaffinity=0 "
                  "tsc=nowatchdog")
ROUNDS = 9
HOLD_TARGET = 2000
JAILHOUSE = {"create": "Jailhouse 236,000", "destroy": "Jailhouse 605,000"}

Readings = dict[str, list[Reading]]


def measure(machine: Machine, meter: Meter, commands: dict[str, str]) -> Readings:
    readings: Readings = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            with meter.measure() as reading:
                machine.check(command)
            assert reading.cpus[ROOT_CPU].probes, "the probe is not running"
            readings[name].append(reading)
    return readings


def longest_hold(readings: list[Reading]) -> int:
    return max(reading.cpus[ROOT_CPU].longest_gap for reading in readings)


def longest_stay(readings: list[Reading]) -> int:
    return max(reading.cpus[ROOT_CPU].longest_stay for reading in readings)


def rows() -> Iterator[Row]:
    with metered_machine("--append", QUIET_ROOT_CPU) as (machine, meter):
        machine.run_cell("bystander", image="timer-latency",
                         cpu_list=str(BYSTANDER_CPU)).wait_for("timer latency")
        file = machine.cell_file("moving", image="hello", cpu_list=str(MOVING_CPU))
        machine.check(f"taskset -c {ROOT_CPU} probe >/dev/null 2>&1 &")
        life = {"create": f"taskset -c 0 cloister cell create {file}",
                "destroy": "taskset -c 0 cloister cell destroy moving"}
        unpooled = measure(machine, meter, life)
        machine.check("taskset -c 0 cloister pool set --cpu-count 1 --memory 64M")
        pooled = measure(machine, meter, life)
        idle = measure(machine, meter, {"list": "taskset -c 0 cloister cell list"})

    taken = sum(reading.cpus[BYSTANDER_CPU].hypervisor
                for readings in (*pooled.values(), *unpooled.values()) for reading in readings)
    yield at_most("Taken from another cell, in all rounds together", taken, 0)
    for verb, readings in pooled.items():
        yield at_most(f"Longest hold of another root CPU: {verb}, from the pool",
                      longest_hold(readings), HOLD_TARGET, JAILHOUSE[verb])
    for verb, readings in unpooled.items():
        yield Row(f"The same without the pool: {verb}", number(longest_hold(readings)))
        yield Row("  its longest stay in the hypervisor", number(longest_stay(readings)))
    yield Row("The same for `cell list`, which holds nobody", number(longest_hold(idle["list"])))
