# SPDX-License-Identifier: GPL-2.0-only
"""Caladan on a file of the build machine's, against write and fdatasync (times as fast)"""

import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import Row, at_least, number, spread

TOP = Path(__file__).resolve().parents[2]
PROGRAM = "build/test-images/caladan-bench"
TARGET = 2
COMMITS = 25  # in each of the program's turns
SHAPES = [(16, 1), (1024, 1), (65536, 1), (1024, 50)]  # bytes, and entries in a commit


def measure(size: int, group: int) -> list[list[float]]:
    with tempfile.TemporaryDirectory(dir=TOP / "build") as folder:
        output = subprocess.check_output([TOP / PROGRAM, folder, str(size), str(group)], text=True)
    return [[float(word) for word in line.split()] for line in output.splitlines()]


def rows() -> Iterator[Row]:
    subprocess.run(["make", "-s", "-C", TOP, PROGRAM], check=True, stdout=subprocess.DEVNULL)
    for size, group in SHAPES:
        turns = measure(size, group)
        for column, peer in ((1, "a growing file"), (2, "a prewritten file")):
            ratios = [turn[column] / turn[0] for turn in turns]
            micros = statistics.median(turn[column] for turn in turns) / COMMITS * 1e6
            yield at_least(f"{group} x {size:,} bytes a commit, against {peer}",
                           statistics.median(ratios), TARGET, f"{number(micros)} us a commit",
                           spread(ratios))
