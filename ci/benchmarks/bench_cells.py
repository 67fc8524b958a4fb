# SPDX-License-Identifier: GPL-2.0-only
"""
A hundred cells on 104 CPUs: instructions for each command, on all CPUs, from the process's start

The cells halt, so that the host's cores are left to root. Ticks add to a count, so the least of a
few is taken.
"""

from collections.abc import Iterator

from machine.session import Machine

from . import Row, at_least, at_most, number
from .meter import Meter, metered_machine

CELLS, CPUS, FEW = 100, 104, 5
NOISE = 1.1
# Each of these leaves things as the next round needs them.
COMMANDS = ("info", "log", "cell list", "top --prometheus", "pool show", "device list", "link list",
            "crash list", "cell show one", "cell stats one", "cell console one",
            "cell wait one --for halting", "cell restart one", "cell dump one /run/core",
            "link add one root --name x", "link remove one x", "cell stop one", "cell load one",
            "cell resize one --memory 4M", "cell resize one --memory 2M", "cell start one",
            "cell destroy one", "cell run one.dts")


def count(machine: Machine, meter: Meter, commands: list[str]) -> list[int]:
    with meter.measure() as reading:
        machine.check("; ".join(f"bracket run cloister {command} >/dev/null"
                                for command in commands), timeout=1800)
    return [span.total for span in reading.spans]


def count_commands(machine: Machine, meter: Meter) -> list[int]:
    counts = count(machine, meter, list(COMMANDS) * 3)
    return [min(counts[index::len(COMMANDS)]) for index in range(len(COMMANDS))]


def rows() -> Iterator[Row]:
    with metered_machine("--smp", str(CPUS)) as (machine, meter):
        file = machine.cell_file("one", image="misbehave", arguments="halt", memory="2M")
        machine.check(f"cp {file} .; for n in $(seq 2 {CELLS}); do dtc -q -o $n.dtb {file}; done; "
                      f"cloister pool set --cpu-count {CELLS} --memory {4 * CELLS + 8}M; "
                      "cloister cell run one.dts", timeout=3600)
        alone = count_commands(machine, meter)
        runs = count(machine, meter, [f"cell run {name}.dtb" for name in range(2, CELLS + 1)])
        crowded = count_commands(machine, meter)
        running = sum(cell["state"] == "running" for cell in machine.json("cell list")[1:])
    first, last = min(runs[:FEW]), min(runs[-FEW:])
    yield at_least("Cells running at once", running, CELLS)
    yield at_most("Running one of the last, over one of the first", last / first, NOISE,
                  shown=f"{number(last / first)}: {number(last)} over {number(first)}")
    for command, few, many in zip(COMMANDS, alone, crowded):
        yield Row(f"`{command}`, with 1 cell and with {CELLS}", f"{number(few)}; {number(many)}")
