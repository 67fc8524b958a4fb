# SPDX-License-Identifier: GPL-2.0-only
"""
`cell profile`'s prediction, against the hypervisor's instructions as the meter counts them

The costs are the meter's for the loops of `cloister costs`, since an emulator's cycles say nothing.
"""

import json
import re
import shlex
from collections.abc import Iterator

from machine.session import Machine

from . import Row, at_most, number
from .meter import Meter, metered_machine

TARGET = 10
WORKLOADS = {
    "Starting 300 processes": "for i in $(seq 300); do /bin/true; done",
    "A pipe between two CPUs": "taskset 1 dd if=/dev/zero bs=512 count=40000 2>/dev/null | "
                               "taskset 2 gzip >/dev/null",
    "Printing on the console": "seq 5000 >/dev/console",
}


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


def rows() -> Iterator[Row]:
    with metered_machine() as (machine, meter):
        costs = count_costs(machine, meter)
        cpus = machine.run_linux("guest", cpu_count=2).show()["cpus"]
        for name, script in WORKLOADS.items():
            with meter.measure() as reading:
                profile = json.loads(machine.check(
                    f"cloister cell profile guest --costs {costs} --json -- "
                    f"cloister cell exec guest -- sh -c {shlex.quote(script)}"))
            counted = sum(reading.cpus[cpu].hypervisor for cpu in cpus)
            yield at_most(f"{name}: error, in %", abs(100 * profile["overhead"] / counted - 100),
                          TARGET, f"predicted {number(profile['overhead'])}, "
                                  f"counted {number(counted)}")
