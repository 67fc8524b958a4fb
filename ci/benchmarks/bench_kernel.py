# SPDX-License-Identifier: GPL-2.0-only
"""
Replacing a kernel and moving a node, in instructions with the hypervisor's

The node's one program spins on the meter's probe, so its longest gap is all that its CPU did from
the program's last instruction to its next. A move is measured there and back: the gap on one CPU
is then one departure and one arrival. Root has CPU 0, and its figures are for the whole command.
"""

import statistics
from collections.abc import Iterator

from machine.session import Machine

from . import Row, at_most, number, spread
from .meter import Meter, Reading, metered_machine

ROOT_CPU, HOME_CPU, OTHER_CPU = 0, 2, 1
ROUNDS = 9
SWAP_TARGET, MOVE_TARGET = 3000, 20000
SIZES = ("16M", "1G")
ONLINE = f"/sys/devices/system/cpu/cpu{OTHER_CPU}/online"


def run_probe(machine: Machine, memory: str) -> None:
    machine.run_cell("probe", kind="core", image="core-probe", cpu_list=str(HOME_CPU),
                     memory=memory)


def measure(machine: Machine, meter: Meter, command: str) -> list[Reading]:
    """A first round waits for the boot, and fetches the CPU that a move needs."""
    readings = []
    for _ in range(1 + ROUNDS):
        with meter.measure() as reading:
            machine.check(command)
        readings.append(reading)
    return readings[1:]


def pause_row(what: str, readings: list[Reading], target: int, peer: str) -> Row:
    assert all(reading.cpus[HOME_CPU].probes for reading in readings), "the probe is not running"
    gaps = [reading.cpus[HOME_CPU].longest_gap for reading in readings]
    return at_most(what, max(gaps), target, peer, spread(gaps))


def median_of(readings: list[Reading], cpu: int, count: str) -> float:
    return float(statistics.median(getattr(reading.cpus[cpu], count) for reading in readings))


def hotplug_cost(machine: Machine, meter: Meter) -> float:
    """On all CPUs, less what the shell takes for two writes that change nothing."""
    def cost(first: int) -> float:
        readings = measure(machine, meter, f"echo {first} >{ONLINE}; echo 1 >{ONLINE}")
        return statistics.median(sum(cpu.total for cpu in reading.cpus) for reading in readings)

    return cost(0) - cost(1)


def swap_rows(machine: Machine, meter: Meter, memory: str) -> Iterator[Row]:
    run_probe(machine, memory)
    machine.check(f"echo 0 >{ONLINE}")
    swaps = measure(machine, meter, "cloister kernel replace probe core-kernel --timeout 60")
    yield pause_row(f"A swap, in a cell of {memory}", swaps, SWAP_TARGET, "kexec: see `boot`")
    yield Row("  of that, in the hypervisor", number(median_of(swaps, HOME_CPU, "hypervisor")))
    yield Row("  root's command, while the node runs", number(median_of(swaps, ROOT_CPU, "total")))
    machine.destroy_cells()


def move_rows(machine: Machine, meter: Meter, hotplug: float) -> Iterator[Row]:
    run_probe(machine, SIZES[0])
    moves = measure(machine, meter, "; ".join(
        f"cloister node move probe 0 --cpu {cpu}" for cpu in (OTHER_CPU, HOME_CPU)))
    yield pause_row("A move to a CPU that is ready, on both CPUs", moves, MOVE_TARGET,
                    f"Linux CPU offline and online {number(hotplug)}")
    yield Row("  of that, in the hypervisor", number(median_of(moves, HOME_CPU, "hypervisor")))
    yield Row("  root's command, while the node runs",
              number(median_of(moves, ROOT_CPU, "total") / 2))


def rows() -> Iterator[Row]:
    with metered_machine("--smp", "3") as (machine, meter):
        hotplug = hotplug_cost(machine, meter)
        for memory in SIZES:
            yield from swap_rows(machine, meter, memory)
        yield from move_rows(machine, meter, hotplug)
