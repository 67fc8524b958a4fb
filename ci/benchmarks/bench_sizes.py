# SPDX-License-Identifier: GPL-2.0-only
"""
The commands whose work depends on a cell's memory: milliseconds with 64 MiB and with 8 GiB

Each is run once, with the meter off. Work that is proportional to memory grows 128 times.
"""

from collections.abc import Iterator

from machine.session import Machine

from . import Row, number

SIZES_MIB = (64, 64, 8192)  # the first warms the emulator up
NS_PER_MS = 1e6
COMMANDS = (("`pool set`", "pool set --cpu-count 1 --memory {pool}M"),
            ("`cell create`, from the pool", "cell create {file}"),
            ("`cell load`", "cell load big"),
            ("`cell start`", "cell start big"),
            ("`cell show`", "cell show big"),
            ("`cell dump`, of untouched memory", "cell dump big /run/core"),
            ("`cell restart`", "cell restart big"),
            ("`cell stop`", "cell stop big"),
            ("`cell resize`, to half", "cell resize big --memory {half}M"),
            ("`cell destroy`", "cell destroy big"),
            ("Emptying the pool", "pool set --memory 0"))


def time_commands(machine: Machine, mib: int) -> list[float]:
    file = machine.cell_file("big", image="misbehave", arguments="halt", memory=f"{mib}M")
    lines = (line.format(file=file, pool=mib + 4, half=mib // 2) for _, line in COMMANDS)
    return [int(machine.check(f"stopwatch run cloister {line}", timeout=1800).split()[-1])
            / NS_PER_MS for line in lines]


def rows() -> Iterator[Row]:
    with Machine("--smp", "2", "--memory", "10G") as machine:
        _, small, large = (time_commands(machine, mib) for mib in SIZES_MIB)
    for (what, _), little, much in zip(COMMANDS, small, large):
        yield Row(what, f"{number(little)}; {number(much)}: {number(much / little)} times")
