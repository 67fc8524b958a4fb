# SPDX-License-Identifier: GPL-2.0-only
"""
The balancer, under a load that rises and falls

The example pair runs with more CPUs, for one tide and a little more. The plot that the manual shows
is written to build/balancer.svg.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from machine import BUILD
from machine.session import Machine

from . import Row, at_most
from .plot import Panel, draw

MOST_CPUS = 3
PEAK_PERCENT = 230
TIDE_SECONDS = 180
LOWER_MS, UPPER_MS = 100, 250
REPORT = re.compile(r"(\d+) s: load (\d+)%, (\d+) CPUs?, tail latency (\d+) ms")


@dataclass
class Sample:
    second: int
    load: int
    cpus: int
    latency_ms: int


def run_tide(machine: Machine) -> list[Sample]:
    machine.run_cell("batch", "balance { };", kind="core", image="core-sleeper",
                     cpu_count=MOST_CPUS, memory="32M")
    server = machine.run_cell(
        "server", f'balance {{ batch = "batch"; lower-latency = "{LOWER_MS}ms"; '
        f'upper-latency = "{UPPER_MS}ms"; }};', kind="core", image="tidal-server", memory="32M",
        node_count=MOST_CPUS, arguments=f"{PEAK_PERCENT} {TIDE_SECONDS}")
    machine.check(f"sleep {TIDE_SECONDS + 10}")
    return [Sample(*map(int, found)) for found in REPORT.findall(server.console())]


def plot(samples: list[Sample]) -> str:
    return draw("Seconds", [sample.second for sample in samples], [
        Panel("CPUs", {"The server's CPUs": [sample.cpus for sample in samples],
                       "Its load": [sample.load / 100 for sample in samples]}),
        Panel("Milliseconds", {"99th percentile": [sample.latency_ms for sample in samples]},
              band=(LOWER_MS, UPPER_MS))])


def rows() -> Iterator[Row]:
    with Machine("--smp", str(MOST_CPUS + 2)) as machine:
        samples = run_tide(machine)
    (BUILD / "balancer.svg").write_text(plot(samples))
    steps = [after.cpus - before.cpus for before, after in pairwise(samples)
             if after.cpus != before.cpus]
    most = max(sample.cpus for sample in samples)
    late = sum(sample.latency_ms > UPPER_MS for sample in samples)
    yield Row("CPUs at the start, at the peak and at the end",
              f"{samples[0].cpus}, {most}, {samples[-1].cpus}", f"1, {MOST_CPUS}, 1",
              (most, samples[-1].cpus) == (MOST_CPUS, 1))
    yield at_most("Changes of direction", sum(a * b < 0 for a, b in pairwise(steps)), 1)
    yield Row("Reports above the upper threshold", f"{late} of {len(samples)}")
