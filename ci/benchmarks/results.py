# SPDX-License-Identifier: GPL-2.0-only
"""
Keeps each benchmark's latest rows in build/bench/results.json, and makes the manual's page and plot
from them. In that page, a benchmark's table lies between `<!-- NAME -->` and `<!-- end -->`.
"""

import json
import re
import shutil
from dataclasses import asdict
from typing import Any

from machine import BUILD, TOP

from . import Row
from .plot import draw_margins, read_margins

FOLDER = BUILD / "bench"
RESULTS = FOLDER / "results.json"
PAGE = TOP / "Documentation/performance.md"
PLOT = PAGE.with_name("targets.svg")
TABLE = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def load() -> Any:
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


def cells(row: Row) -> list[str]:
    target = row.target.replace("<=", "≤").replace(">=", "≥")
    return [row.what.replace("  ", "&emsp;"), row.measured,
            f"**{target}: missed**" if row.met is False else target, row.peer]


def table(rows: list[Row]) -> str:
    """Without the columns that are empty throughout."""
    lines = [["", "Measured", "Target", "Peer"], *map(cells, rows)]
    columns = [column for column in zip(*lines) if any(column[1:])]
    heading, *body = ("| " + " | ".join(line) + " |" for line in zip(*columns))
    return "\n".join([heading, "|---" * len(columns) + "|", *body])


def page_with(tables: dict[str, list[Row]]) -> str:
    def fill(old: re.Match[str]) -> str:
        name = old[1]
        return f"<!-- {name} -->\n{table(tables[name])}\n<!-- end -->" if name in tables else old[0]

    return TABLE.sub(fill, PAGE.read_text())


def write_manual() -> None:
    tables = {name: [Row(**row) for row in result["rows"]] for name, result in load().items()}
    margins = read_margins(PLOT.read_text())  # like the page, it keeps what has not been run here
    margins |= {name: [row.margin for row in rows if row.margin] for name, rows in tables.items()}
    (FOLDER / PAGE.name).write_text(page_with(tables))
    (FOLDER / PLOT.name).write_text(draw_margins(
        {name: values for name, values in sorted(margins.items()) if values}))


def keep(name: str, heading: str, seconds: float, rows: list[Row]) -> None:
    result = {"heading": heading, "seconds": round(seconds), "rows": list(map(asdict, rows))}
    RESULTS.write_text(json.dumps(load() | {name: result}, indent=1) + "\n")
    write_manual()


def publish() -> None:
    write_manual()
    for file in FOLDER / PAGE.name, *FOLDER.glob("*.svg"):
        shutil.copy(file, PAGE.parent)
