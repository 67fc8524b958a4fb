# SPDX-License-Identifier: GPL-2.0-only
"""
Each module here named bench_NAME.py is one benchmark. Its docstring's first line is its heading,
and its function rows() yields a Row for each figure.
"""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass
class Row:
    what: str
    measured: str
    target: str = ""
    met: bool | None = None
    peer: str = ""
    margin: float | None = None  # how many times better than its target, for the plot


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def spread(values: Sequence[float], unit: str = "") -> str:
    """The median, then the least and the most."""
    return (f"{number(statistics.median(values))}{unit} "
            f"({number(min(values))} to {number(max(values))})")


def at_most(what: str, value: float, limit: float, peer: str = "", shown: str = "") -> Row:
    target = f"<= {number(limit)}" if limit else "0"
    return Row(what, shown or number(value), target, value <= limit, peer,
               limit / value if limit and value > 0 else None)


def at_least(what: str, value: float, limit: float, peer: str = "", shown: str = "") -> Row:
    return Row(what, shown or number(value), f">= {number(limit)}", value >= limit, peer,
               value / limit)
