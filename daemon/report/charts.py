"""Line charts as inline SVG."""

from collections.abc import Sequence
from html import escape
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np

from gampo.model.arrays import Floats
from gampo.model.evaluation.curves import Curve

WIDTH, HEIGHT = 400, 320
LEFT, RIGHT, TOP, BOTTOM = 62, 378, 12, 272
# Okabe and Ito's palette, which stays distinct under colour blindness. Dashes tell its repeats apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
DASHES = ("none", "6 3", "2 2")
MAX_MARKED_POINTS = 25


class Axis(NamedTuple):
    title: str
    ticks: list[float]
    logarithmic: bool = False
    percent: bool = False

    def place(self, values: Floats, start: float, end: float) -> Floats:
        """Values beyond the ends, such as zero on a logarithmic axis, are drawn at the edge."""
        ends = np.array([self.ticks[0], self.ticks[-1]])
        values = np.clip(values, *ends)
        if self.logarithmic:
            values, ends = np.log(values), np.log(ends)
        placed: Floats = np.interp(values, ends, [start, end])
        return placed

    def marks(self, start: float, end: float) -> list[tuple[float, str]]:
        names = [f"{100 * tick:g}%" if self.percent else f"{tick:,.10g}" for tick in self.ticks]
        return list(zip(self.place(np.array(self.ticks), start, end).tolist(), names, strict=True))


def linear_ticks(highest: float, smallest_step: float) -> list[float]:
    """Up to five steps of 1, 2 or 5 times a power of ten, from zero."""
    least = max(highest / 5, smallest_step)
    step = min(step for step in 10.0 ** floor(log10(least)) * np.array([1, 2, 5, 10]) if step >= least)
    return [float(step * number) for number in range(max(1, ceil(highest / step)) + 1)]


def decades(lowest: float) -> list[float]:
    """Powers of ten from below `lowest` up to 1."""
    return [10.0**power for power in range(min(-1, floor(log10(lowest))), 1)]


def _stroke(series: int) -> str:
    dashes = DASHES[series // len(COLOURS) % len(DASHES)]
    return (
        f'fill="none" stroke="{COLOURS[series % len(COLOURS)]}" stroke-width="2" stroke-dasharray="{dashes}"'
    )


def legend_mark(series: int) -> str:
    return f'<svg width="26" height="10" aria-hidden="true"><path d="M0 5H26" {_stroke(series)}/></svg>'


def _line(series: int, curve: Curve, x: Axis, y: Axis) -> str:
    placed = np.column_stack([x.place(curve.x, LEFT, RIGHT), y.place(curve.y, BOTTOM, TOP)])
    # Points that fall on the same pixel are dropped, so the page does not grow with the data.
    placed = placed[np.append(True, np.diff(placed.round(), axis=0).any(axis=1))]
    points = " ".join(f"{across:.1f},{down:.1f}" for across, down in placed)
    colour = COLOURS[series % len(COLOURS)]
    marked = placed if len(curve.x) <= MAX_MARKED_POINTS else []
    dots = (f'<circle cx="{across:.1f}" cy="{down:.1f}" r="2.5" fill="{colour}"/>' for across, down in marked)
    return f'<polyline points="{points}" {_stroke(series)}/>{"".join(dots)}'


def line_chart(name: str, curves: Sequence[Curve | None], x: Axis, y: Axis, *, diagonal: bool = False) -> str:
    parts = [f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{escape(name)}">']
    for place, text in x.marks(LEFT, RIGHT):
        parts.append(f'<path class="grid" d="M{place:.1f} {TOP}V{BOTTOM}"/>')
        parts.append(f'<text x="{place:.1f}" y="{BOTTOM + 18}" text-anchor="middle">{text}</text>')
    for place, text in y.marks(BOTTOM, TOP):
        parts.append(f'<path class="grid" d="M{LEFT} {place:.1f}H{RIGHT}"/>')
        parts.append(f'<text x="{LEFT - 6}" y="{place + 4:.1f}" text-anchor="end">{text}</text>')
    if diagonal:
        parts.append(f'<path class="ideal" d="M{LEFT} {BOTTOM}L{RIGHT} {TOP}"/>')
    for title, position in (
        (x.title, f"translate({(LEFT + RIGHT) / 2} {HEIGHT - 8})"),
        (y.title, f"translate(13 {(TOP + BOTTOM) / 2}) rotate(-90)"),
    ):
        parts.append(f'<text transform="{position}" text-anchor="middle">{escape(title)}</text>')
    parts.extend(_line(series, curve, x, y) for series, curve in enumerate(curves) if curve)
    return "".join([*parts, "</svg>"])
