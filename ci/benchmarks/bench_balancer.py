# SPDX-License-Identifier: GPL-2.0-only
"""
The balancer, under a load that rises and falls

The example pair runs for one tide and a little more. The plot that the manual shows is written to
build/bench/balancer.svg.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from machine.session import Cell, Machine

from . import Row, at_most
from .plot import Panel, draw
from .results import FOLDER

CONFIGS = "/usr/share/cloister/configs"
SECONDS = 130
LOWER_MS, UPPER_MS = 4, 12  # as in balanced-server.dts
REPORT = re.compile(r"(\d+) s: load (\d+)%, (\d+) CPUs?, tail latency (\d+) us")


@dataclass
class Sample:
    second: int
    load: int
    cpus: int
    latency_us: int


def run_tide(machine: Machine) -> list[Sample]:
    machine.check(f"cd {CONFIGS}; cloister cell run balanced-batch.dts; "
                  f"cloister cell run balanced-server.dts; sleep {SECONDS}")
    console = Cell(machine, "balanced-server").console()
    return [Sample(*map(int, found)) for found in REPORT.findall(console)]


def plot(samples: list[Sample]) -> str:
    return draw("Seconds", [sample.second for sample in samples], [
        Panel("CPUs", {"The server's CPUs": [sample.cpus for sample in samples],
                       "Its load": [sample.load / 100 for sample in samples]}),
        Panel("Milliseconds", {"99th percentile": [sample.latency_us / 1000
                                                   for sample in samples]},
              band=(LOWER_MS, UPPER_MS))])


def rows() -> Iterator[Row]:
    with Machine() as machine:
        samples = run_tide(machine)
    (FOLDER / "balancer.svg").write_text(plot(samples))
    steps = [after.cpus - before.cpus for before, after in pairwise(samples)
             if after.cpus != before.cpus]
    most = max(sample.cpus for sample in samples)
    late = sum(sample.latency_us > UPPER_MS * 1000 for sample in samples)
    yield Row("CPUs at the start, at the peak and at the end",
              f"{samples[0].cpus}, {most}, {samples[-1].cpus}", "1, 2, 1",
              (most, samples[-1].cpus) == (2, 1))
    yield at_most("Changes of direction", sum(a * b < 0 for a, b in pairwise(steps)), 1)
    yield Row("Reports above the upper threshold", f"{late} of {len(samples)}")
