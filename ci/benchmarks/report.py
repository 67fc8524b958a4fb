# SPDX-License-Identifier: GPL-2.0-only
"""Finds the benchmarks, runs them, and prints their rows as they come."""

import argparse
import importlib
import os
import time
import traceback
from pathlib import Path

from . import Row, results

PREFIX = "bench_"
SHORT = ("exits", "start", "kernel", "calls", "messages", "network")
VERDICTS = {None: "", True: "met", False: "MISSED"}


def print_line(what: str, measured: str, target: str, verdict: str, peer: str) -> None:
    print(f"{what:<58} {measured:>29}  {target:<9} {verdict:<6}  {peer}".rstrip(), flush=True)


def print_row(row: Row) -> None:
    print_line(f"  {row.what}", row.measured, row.target, VERDICTS[row.met], row.peer)


def parse(arguments: list[str]) -> argparse.Namespace:
    known = sorted(path.stem.removeprefix(PREFIX)
                   for path in Path(__file__).parent.glob(f"{PREFIX}*.py"))
    parser = argparse.ArgumentParser(prog="ci/bench", description="Print figures beside targets.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(known)}")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--short", action="store_true", help=f"only {', '.join(SHORT)}")
    form.add_argument("--full", action="store_true", help="more cases, and larger ones")
    form.add_argument("--publish", action="store_true",
                      help="run nothing, but put the latest results into the manual")
    options = parser.parse_args(arguments)
    for name in set(options.names) - set(known):
        parser.error(f"there is no benchmark {name!r}; there are {', '.join(known)}")
    options.names = options.names or (SHORT if options.short else known)
    return options


def run(name: str, progress: str) -> list[Row]:
    benchmark = importlib.import_module(f"{__package__}.{PREFIX}{name}")
    heading = str(benchmark.__doc__).strip().splitlines()[0]
    start, rows = time.monotonic(), []
    print(f"\n[{progress}] {name}: {heading}", flush=True)
    for row in benchmark.rows():
        print_row(row)
        rows.append(row)
    results.keep(name, heading, time.monotonic() - start, rows)
    return rows


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    results.FOLDER.mkdir(parents=True, exist_ok=True)
    if options.publish:
        results.publish()
        return 0
    if options.full:
        os.environ["BENCH_FULL"] = "1"

    print_line("", "Measured", "Target", "", "Peer")
    start, verdicts, broken = time.monotonic(), [], []
    for number, name in enumerate(options.names, 1):
        progress = f"{number}/{len(options.names)}, {(time.monotonic() - start) / 60:.0f} min"
        try:
            verdicts += [row.met for row in run(name, progress)]
        except Exception:  # the others have an hour of work to give
            traceback.print_exc()
            broken.append(name)
    print(f"\n{verdicts.count(True)} targets met, {verdicts.count(False)} missed. Counted in an "
          "emulator: instructions show neither nested page walks nor\nthe cycles of an exit. "
          f"The JSON, and the manual's page and plots, are in {results.FOLDER}.")
    if broken:
        print(f"These did not finish: {', '.join(broken)}")
    return 1 if broken else 0
