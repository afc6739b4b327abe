"""What the engine needs of a DEM, and reading one at scattered points."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Floats, Ints, floored, groups, integers
from .grid import Grid, GroundScale, Window
from .work import Work

_SAMPLING_TILE = 512


@dataclass(frozen=True)
class Ground:
    """Heights on a grid."""

    grid: Grid
    scale: GroundScale
    # A new array for any window, NaN at nodata and beyond the grid. Safe on any thread.
    read: Callable[[Window], Floats]
    z_factor: float = 1.0  # length units in one height unit
    sign: int = 1  # -1 where the user gives and gets levels as depths
    metres_high: float = 1.0  # in one height unit

    def cell_areas(self, window: Window) -> Floats:
        """They vary so slowly that a cell takes that of its row at the nearest of a few columns."""
        if self.scale.is_uniform:
            return np.broadcast_to(self.scale.at(0, 0).area, window.shape)
        step = int(np.clip(self.scale.spacing[0] / 16, 1, 64))
        coarse = window.coarsened(step)
        areas = self.scale.at(coarse.centres()[0] * step, window.centres()[1]).area
        start = window.left - coarse.left * step
        return areas.astype(np.float32).repeat(step, axis=1)[:, start : start + window.width]

    def cells(self, cols: Ints, rows: Ints) -> Floats:
        """The heights of single cells, NaN beyond the grid."""
        heights = np.full(len(cols), np.nan)
        is_on_grid = (cols >= 0) & (cols < self.grid.width) & (rows >= 0)
        wanted = np.flatnonzero(is_on_grid & (rows < self.grid.height))
        cols, rows = cols[wanted], rows[wanted]
        is_dense = len(wanted) and _around(cols, rows).cells <= 4 * len(wanted)
        size, width = _SAMPLING_TILE, self.grid.width
        batches = [(0, slice(None))] if is_dense else groups(rows // size * width + cols // size)
        for _, members in batches:
            col, row = cols[members], rows[members]
            window = _around(col, row)
            heights[wanted[members]] = self.read(window)[row - window.top, col - window.left]
        return heights

    def sample(self, x: Floats, y: Floats) -> Floats:
        """Bilinear heights at cell coordinates, from those of the four cells that have data."""
        return bilinear(lambda _, cols, rows: self.cells(cols, rows), x, y)


def bilinear(cells: Callable[[Ints, Ints, Ints], Floats], x: Floats, y: Floats) -> Floats:
    """`cells` gives heights, NaN at nodata, from the points' indices and columns and rows."""
    # Rounding keeps a point that means a cell's centre from borrowing from its neighbours.
    x, y = (np.round(np.nan_to_num(np.clip(v, -9, 1e9), nan=-9) - 0.5, 6) for v in (x, y))
    col, row = floored(x), floored(y)
    across, down = x - col, y - row
    if not (across.any() or down.any()):
        return cells(integers(len(x)), col, row)
    weights = np.array(
        [(1 - across) * (1 - down), across * (1 - down), (1 - across) * down, across * down]
    )
    heights = cells(
        np.tile(integers(len(x)), 4),
        np.concatenate([col, col + 1, col, col + 1]),
        np.concatenate([row, row, row + 1, row + 1]),
    ).reshape(4, -1)
    weights[np.isnan(heights)] = 0
    with np.errstate(invalid="ignore"):
        return (np.nan_to_num(heights) * weights).sum(axis=0) / weights.sum(axis=0)


def gathered(read: Callable[[Window], Floats], window: Window, dtype: Any, work: Work) -> Floats:
    """A large window, read in tiles."""
    heights = np.empty(window.shape, dtype)
    work.map(
        lambda tile: np.copyto(heights[tile.within(window)], read(tile)), window.tiles(2048, 512)
    )
    return heights


def part_of(heights: Floats, whole: Window, window: Window) -> Floats:
    """A new array for any window, NaN beyond the one that the heights cover."""
    part, common = np.full(window.shape, np.nan, heights.dtype), window.clipped(whole)
    if common.cells:
        part[common.within(window)] = heights[common.within(whole)]
    return part


def _around(cols: Ints, rows: Ints) -> Window:
    return Window(int(cols.min()), int(rows.min()), int(cols.max()) + 1, int(rows.max()) + 1)
