"""The four methods that halve a lattice again and again, displacing the new points.

The lattice has no border, so a window needs only one more ring of points from each coarser level.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..grid import Window
from .randoms import Field, normals

_INNER = np.s_[1:-1, 1:-1]
_EAST, _SOUTH, _SOUTH_EAST = np.s_[1:-1, 2:], np.s_[2:, 1:-1], np.s_[2:, 2:]


class _Displacer(NamedTuple):
    """Displaces the points of one level."""

    coarse: Window
    seed: int
    level: int
    deviation: float
    shrink: float  # from one level to the next
    period: Window | None  # of the coarse points

    def __call__(self, total: Floats, count: int, kind: str, *, is_second: bool = False) -> Floats:
        """The mean of `count` points, displaced. Points of a second step are √2 closer."""
        ring = self.coarse.width - total.shape[1] - 1
        window = Window(0, 0, *total.shape[::-1]).shifted(
            self.coarse.left + ring, self.coarse.top + ring
        )
        deviation = self.deviation * (self.shrink**0.5 if is_second else 1)
        total *= np.float32(1 / count)
        total += normals(window, deviation, self.seed, self.level, kind, period=self.period)
        return total


# For each inner point of a lattice: itself, and the new points east, south and south-east.
Rule = Callable[[Floats, _Displacer], tuple[Floats, Floats, Floats, Floats]]


def _centres(points: Floats, displace: _Displacer) -> Floats:
    """Of every square, the outer ones too."""
    pairs = points[:, :-1] + points[:, 1:]
    return displace(pairs[:-1] + pairs[1:], 4, "centre")


def _from_centres(ends_weight: int) -> Rule:
    def rule(points: Floats, displace: _Displacer) -> tuple[Floats, Floats, Floats, Floats]:
        centres = _centres(points, displace)
        midpoints = []
        for kind, end, beside in (
            ("east", _EAST, np.s_[:-1, 1:]),
            ("south", _SOUTH, np.s_[1:, :-1]),
        ):
            total = points[_INNER] + points[end]
            if ends_weight != 1:
                total *= ends_weight
            total += centres[1:, 1:]
            total += centres[beside]
            midpoints.append(displace(total, 2 * ends_weight + 2, kind, is_second=True))
        return points[_INNER], midpoints[0], midpoints[1], centres[1:, 1:]

    return rule


def _triangles(points: Floats, displace: _Displacer) -> tuple[Floats, Floats, Floats, Floats]:
    """Each square is two triangles, and each edge's midpoint comes from its two ends."""
    corner = points[_INNER]
    return (
        corner,
        displace(corner + points[_EAST], 2, "east", is_second=True),
        displace(corner + points[_SOUTH], 2, "south", is_second=True),
        displace(corner + points[_SOUTH_EAST], 2, "centre"),
    )


def _additions(points: Floats, displace: _Displacer) -> tuple[Floats, Floats, Floats, Floats]:
    corner = points[_INNER]
    return (
        displace(corner.copy(), 1, "corner"),
        displace(corner + points[_EAST], 2, "east"),
        displace(corner + points[_SOUTH], 2, "south"),
        _centres(points, displace)[1:, 1:],
    )


RULES: dict[str, Rule] = {
    # A midpoint is the mean of its diamond: two ends and two centres.
    "diamond_square": _from_centres(1),
    # Each of the two squares proposes (both ends + its centre) / 3, and the edge takes their mean.
    "square_midpoint": _from_centres(2),
    "triangle_midpoint": _triangles,
    "random_additions": _additions,
}


def subdivision(rule: Rule, seed: int, deviations: Floats, period: Window | None = None) -> Field:
    """`deviations[n]` is that of the points that are 2 ** n cells from their neighbours.

    The sides of a period must be powers of two.
    """
    top = len(deviations) - 1

    def lattice(window: Window, level: int = 0) -> Floats:
        if period and (own := _within_one(window, period.coarsened(1 << level))) != window:
            return np.broadcast_to(lattice(own, level), window.shape).copy()
        # Streams count down from the top, so that a seed keeps its large forms at any size.
        if level == top:
            return normals(window, deviations[top], seed, 0, "root")
        inner = window.coarsened(2)
        shrink = min(deviations[level] / deviations[level + 1], 1)
        displace = _Displacer(
            inner.padded(1),
            seed,
            top - level,
            deviations[level],
            shrink,
            period and period.coarsened(2 << level),
        )
        parts = rule(lattice(inner.padded(1), level + 1), displace)
        finer = np.empty((inner.height, 2, inner.width, 2), np.float32)
        finer[:, 0, :, 0], finer[:, 0, :, 1], finer[:, 1, :, 0], finer[:, 1, :, 1] = parts
        return finer.reshape(inner.refined(2).shape)[window.within(inner.refined(2))]

    return lattice


def _within_one(window: Window, period: Window) -> Window:
    """Along a side that repeats at every point, the first stands for all."""
    if period.width == 1:
        window = window._replace(left=0, right=1)
    return window._replace(top=0, bottom=1) if period.height == 1 else window
