"""A grid at half the size, again and again, and the way back up."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Ints, integers, interpolated
from ..fractal.randoms import normals
from ..grid import Window
from ..work import Work

MARGIN = 8  # cells around every level, so that no border lies where water simply leaves
_WARP, _WARP_SPACING = 0.55, 6  # how far a new cell strays in old cells, and over how many new ones
_BAND_CELLS = 1 << 16


def bands(window: Window) -> list[Window]:
    """Runs of whole rows that stay in the processor's cache."""
    return window.tiles(window.right, max(_BAND_CELLS // window.width, 1))


def halved(heights: Floats, work: Work) -> Floats:
    """The mean of those of each four cells that have data."""
    whole = Window(0, 0, *heights.shape[::-1])
    means = np.empty(whole.coarsened(2).shape, np.float32)

    def halve(band: Window) -> None:
        cells = heights[2 * band.top : 2 * band.bottom]
        cells = np.pad(cells, ((0, len(cells) % 2), (0, whole.width % 2)), "edge")
        fours = np.array([cells[row::2, col::2] for row in (0, 1) for col in (0, 1)])
        is_known = ~np.isnan(fours)
        with np.errstate(invalid="ignore"):
            counts = is_known.sum(axis=0, dtype=np.float32)
            means[band.top : band.bottom] = fours.sum(axis=0, where=is_known) / counts

    work.map(halve, bands(whole.coarsened(2)))
    return means


def double(fields: list[Floats], finer: list[Floats], work: Work, *stream: int | str) -> None:
    """Fills the next level's fields from a level's. All have their margins.

    They are read at places that stray at random. That makes rivers wind at every scale, and hides
    the eight directions in which they ran.
    """
    whole = Window(0, 0, *finer[0].shape[::-1])
    nodes = whole.coarsened(_WARP_SPACING).padded(1).shifted(1, 1)
    strays = [normals(nodes, _WARP, *stream, axis) for axis in "xy"]
    fields = [*map(np.ascontiguousarray, fields)]
    height, width = fields[0].shape

    def read(band: Window) -> None:
        cols, rows = integers(whole.width), integers(band.top, band.bottom)
        x, y = (
            interpolated(interpolated(stray, rows / _WARP_SPACING, 0), cols / _WARP_SPACING, 1)
            for stray in strays
        )
        x = (x + _on_coarser(cols)).clip(0, np.float32(width - 1.01))
        y = (y + _on_coarser(rows)[:, None]).clip(0, np.float32(height - 1.01))
        col, row = np.floor(x), np.floor(y)
        across, down, first = x - col, y - row, row.astype(np.int64) * width + col.astype(np.int64)
        for coarse, fine in zip(fields, finer, strict=True):
            a, b, c, d = (coarse.ravel()[at:].take(first) for at in (0, 1, width, width + 1))
            upper, lower = a + (b - a) * across, c + (d - c) * across
            fine[band.top : band.bottom] = upper + (lower - upper) * down

    work.map(read, bands(whole))


def _on_coarser(cells: Ints) -> Floats:
    return ((cells + MARGIN - 0.5) / 2).astype(np.float32)


def blurred(values: Floats, radius: int) -> Floats:
    """By a running mean, twice each way."""
    for _ in range(4):
        sums = np.pad(values, ((radius + 1, radius), (0, 0)), "edge").cumsum(axis=0, dtype=float)
        values = (sums[2 * radius + 1 :] - sums[: -2 * radius - 1]).T / (2 * radius + 1)
    return values.astype(np.float32)
