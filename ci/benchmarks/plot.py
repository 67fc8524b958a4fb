# SPDX-License-Identifier: GPL-2.0-only
"""Draws the manual's plots as SVG."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

WIDTH, PANEL_HEIGHT = 720, 200
LEFT, RIGHT, TOP, BOTTOM = 60, 15, 30, 25  # a panel's margins
COLOURS = ("#1f5fa8", "#c8601a")
MOST_TICKS = 6
LINE, POWERS = 22, 4


@dataclass
class Panel:
    unit: str
    series: dict[str, Sequence[float]]
    band: tuple[float, float] | None = None


def ticks(highest: float) -> range:
    """Round whole numbers from 0 to at least that."""
    step = next(digit * 10 ** power for power in range(20) for digit in (1, 2, 5)
                if digit * 10 ** power * MOST_TICKS >= highest)
    return range(0, math.ceil(highest / step) * step + 1, step)


def text(x: float, y: float, words: object, style: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{words}</text>'


def draw_panel(times: Sequence[float], panel: Panel) -> Iterator[str]:
    levels = ticks(max(*(max(values) for values in panel.series.values()), *panel.band or [1]))
    width = WIDTH - LEFT - RIGHT

    def x(time: float) -> float:
        return LEFT + width * time / times[-1]

    def y(value: float) -> float:
        return TOP + (PANEL_HEIGHT - TOP - BOTTOM) * (1 - value / levels[-1])

    if panel.band:
        low, high = map(y, panel.band)
        yield (f'<rect x="{LEFT}" y="{high:.0f}" width="{width}" height="{low - high:.0f}" '
               'fill="#dcefd8"/>')
    for level in levels:
        yield f'<path d="M{LEFT} {y(level):.0f}h{width}" stroke="#ccc"/>'
        yield text(LEFT - 6, y(level) + 4, level, 'text-anchor="end"')
    for time in ticks(times[-1]):
        if time <= times[-1]:
            yield text(x(time), y(0) + 16, time)
    yield text(4, TOP - 12, panel.unit, 'font-weight="bold"')
    for number, (colour, (name, values)) in enumerate(zip(COLOURS, panel.series.items())):
        points = " ".join(f"{x(time):.0f},{y(value):.0f}" for time, value in zip(times, values))
        yield f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        yield text(WIDTH / 4 * (1 + number), TOP - 12, name, f'fill="{colour}"')


def picture(height: int, elements: list[str], caption: str) -> str:
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
                      'font-family="sans-serif" font-size="13">',
                      '<rect width="100%" height="100%" fill="white"/>', *elements,
                      text(WIDTH / 2, height - 8, caption), "</svg>\n"])


def draw(unit: str, times: Sequence[float], panels: list[Panel]) -> str:
    """Series over time, in panels that share the horizontal axis."""
    lines = []
    for number, panel in enumerate(panels):
        lines += [f'<g transform="translate(0 {number * PANEL_HEIGHT})">',
                  *draw_panel(times, panel), "</g>"]
    return picture(PANEL_HEIGHT * len(panels) + BOTTOM, lines, unit)


def draw_margins(margins: dict[str, list[float]]) -> str:
    """A line for each name and a dot for each value, on a scale of powers of two."""
    bottom = LINE * (len(margins) + 1)

    def x(margin: float) -> float:
        power = max(-POWERS, min(POWERS, math.log2(margin)))
        return 2 * LEFT + (WIDTH - 2 * (LEFT + RIGHT)) * (power + POWERS) / (2 * POWERS)

    lines = []
    for power in range(-POWERS, POWERS + 1):
        at, colour = x(2 ** power), "#ccc" if power else "#000"
        lines += [f'<path d="M{at:.0f} 5V{bottom}" stroke="{colour}"/>',
                  text(at, bottom + 16, 2 ** power if power >= 0 else f"1/{2 ** -power}")]
    for number, (name, values) in enumerate(margins.items(), 1):
        lines.append(text(4, LINE * number + 4, name,
                          f'data-margins="{" ".join(map(repr, values))}"'))
        lines += [f'<circle cx="{x(value):.0f}" cy="{LINE * number}" r="5" opacity="0.7" '
                  f'fill="{COLOURS[value < 1]}"/>' for value in values]
    return picture(bottom + 2 * BOTTOM, lines, "Times better than the target")


def read_margins(drawing: str) -> dict[str, list[float]]:
    """What draw_margins() was given."""
    return {name: list(map(float, values.split()))
            for values, name in re.findall(r'data-margins="([^"]*)">(\w+)<', drawing)}
