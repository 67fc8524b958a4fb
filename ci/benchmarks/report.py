# SPDX-License-Identifier: GPL-2.0-only
"""Finds the benchmarks, runs them, and prints their rows as they come."""

import argparse
import importlib
from pathlib import Path

from . import Row

PREFIX = "bench_"
VERDICTS = {None: "", True: "met", False: "MISSED"}


def print_line(what: str, measured: str, target: str, verdict: str, peer: str) -> None:
    print(f"{what:<58} {measured:>29}  {target:<9} {verdict:<6}  {peer}".rstrip(), flush=True)


def print_row(row: Row) -> None:
    print_line(f"  {row.what}", row.measured, row.target, VERDICTS[row.met], row.peer)


def main(arguments: list[str]) -> int:
    known = sorted(path.stem.removeprefix(PREFIX)
                   for path in Path(__file__).parent.glob(f"{PREFIX}*.py"))
    parser = argparse.ArgumentParser(prog="ci/bench", description="Print figures beside targets.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(known)}")
    names = parser.parse_args(arguments).names or known
    for name in set(names) - set(known):
        parser.error(f"there is no benchmark {name!r}; there are {', '.join(known)}")

    print_line("", "Measured", "Target", "", "Peer")
    verdicts = []
    for name in names:
        benchmark = importlib.import_module(f"{__package__}.{PREFIX}{name}")
        print(f"\n{str(benchmark.__doc__).strip().splitlines()[0]}", flush=True)
        for row in benchmark.rows():
            print_row(row)
            verdicts.append(row.met)
    print(f"\n{verdicts.count(True)} targets met, {verdicts.count(False)} missed. Counted in an "
          "emulator: instructions show neither nested page walks nor\nthe cycles of an exit. "
          "Documentation/performance.md has the method, and where the peers' figures come from.")
    return 0
