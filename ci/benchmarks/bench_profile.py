# SPDX-License-Identifier: GPL-2.0-only
"""
`cell profile`'s prediction, against the hypervisor's instructions as the meter counts them

The costs are the meter's for the loops of `cloister costs`, since an emulator's cycles say nothing.
"""

import json
import re
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path

from machine.session import Cell, Machine

from . import Row, at_most, number
from .bench_workloads import TIMEOUT, WORKLOADS, system
from .meter import Meter, metered_machine

TARGET = 10
MEMORY = "1G"  # for both archives, unpacked


def count_costs(machine: Machine, meter: Meter) -> str:
    with meter.measure() as reading:
        cell = machine.run_cell("costs", image="primitive-costs")
        assert cell.wait() == 0
    names = re.findall(r"cost (\w+)", cell.console())
    cell.do("destroy")
    batches = len(reading.spans) // len(names)
    costs = machine.json("costs")
    counted = {name: span.hypervisor / span.exits
               for name, span in zip(names, reading.spans[batches - 1::batches])}
    costs["costs"] = {name: counted.get(name, counted["instruction"]) for name in costs["costs"]}
    return machine.put("costs.json", json.dumps(costs | {"unit": "instructions"}))


def start_guest(machine: Machine) -> Cell:
    """The example's initramfs comes last, for its agent."""
    with tempfile.TemporaryDirectory(prefix="cloister-profile-") as folder:
        initrd = system(Path(folder)).initrd(machine)
    machine.check(f"cat /usr/lib/cloister/images/initrd >>{initrd}")
    cell = machine.run_linux("guest", cpu_count=2, memory=MEMORY, initrd=initrd)
    cell.shell("cd /tmp; iperf3 --server --bind 127.0.0.1 --daemon")
    cell.run("sleep 5")  # what is left of the boot would be metered before the profile begins
    return cell


def rows() -> Iterator[Row]:
    with metered_machine() as (machine, meter):
        costs = count_costs(machine, meter)
        cpus = start_guest(machine).show()["cpus"]
        for work in (work for work in WORKLOADS if not work.needs_drive):
            script = f"cd /tmp; {work.command.format(work.long)} >/dev/null"
            with meter.measure() as reading:
                profile = json.loads(machine.check(
                    f"cloister cell profile guest --costs {costs} --json -- "
                    f"cloister cell exec guest -- sh -c {shlex.quote(script)}", TIMEOUT))
            counted = sum(reading.cpus[cpu].hypervisor for cpu in cpus)
            yield at_most(f"{work.name}: error, in %",
                          abs(100 * profile["overhead"] / counted - 100), TARGET,
                          f"predicted {number(profile['overhead'])}, counted {number(counted)}")
