"""Cut and fill: in all, and by edit."""

from __future__ import annotations

import threading
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, locate
from ..grid import SQUARE, Window
from ..ground import Ground
from .applying import Shares, Witness
from .earthworks import Earthworks
from .settings import FLAT_TARGETS


class Volumes(NamedTuple):
    """Both positive, in cubic length units."""

    cut: float = 0.0
    fill: float = 0.0

    @property
    def net(self) -> float:
        return self.fill - self.cut


def volumes_by_square(before: Floats, after: Floats, window: Window, ground: Ground) -> Floats:
    """Cut and fill, (2, rows, columns), in squares laid from the window's corner."""
    columns = np.arange(0, window.width, SQUARE)
    sums = np.empty((2, -(-window.height // SQUARE), len(columns)))
    for row in range(sums.shape[1]):
        rows = slice(row * SQUARE, (row + 1) * SQUARE)
        rise = after[rows] - before[rows]
        if not ground.scale.is_uniform:
            top = window.top + rows.start
            rise *= cell_areas(window._replace(top=top, bottom=top + len(rise)), ground)
        net = rise.sum(axis=0)
        if np.isnan(net).any():
            np.copyto(rise, 0, where=np.isnan(rise))
            net = rise.sum(axis=0)
        moved = np.abs(rise, out=rise).sum(axis=0).astype(float)
        sums[:, row] = np.add.reduceat(np.array([moved - net, moved + net]) / 2, columns, axis=1)
    per_cell = ground.scale.at(0, 0).area if ground.scale.is_uniform else 1
    return sums * per_cell * ground.z_factor


def cell_areas(window: Window, ground: Ground) -> Floats:
    """They vary so slowly that a cell takes the area of its row at the nearest of a few columns."""
    step = int(np.clip(ground.scale.spacing[0] / 16, 1, 64))
    coarse = window.coarsened(step)
    areas = ground.scale.at(coarse.centres()[0] * step, window.centres()[1]).area
    start = window.left - coarse.left * step
    return areas.astype(np.float32).repeat(step, axis=1)[:, start : start + window.width]


class Figures(NamedTuple):
    """What one edit did. Only a flat target has a level."""

    level: float | None
    cut: float
    fill: float
    net: float
    area: float
    cut_depth: float
    fill_depth: float


class Tally:
    """What each of a plan's edits did to the ground of its pass, summed over windows."""

    def __init__(self, works: Earthworks, ground: Ground) -> None:
        self._works, self._ground, self._lock = works, ground, threading.Lock()
        self._rows = np.argsort(works.id)
        self._ids = works.id[self._rows]
        self.cut, self.fill, self.area, self.cut_depth, self.fill_depth = np.zeros((5, len(works)))

    def figures(self, rows: Ints | slice = slice(None)) -> dict[int, Figures]:
        """By id."""
        works = self._works
        level = (works.level * self._ground.sign).astype(object)
        level[~(np.isin(works.target, FLAT_TARGETS) & works.is_applied)] = None
        net = self.fill - self.cut
        columns = level, self.cut, self.fill, net, self.area, self.cut_depth, self.fill_depth
        figures = map(Figures, *(column[rows].tolist() for column in columns))
        return dict(zip(works.id[rows].tolist(), figures, strict=True))

    def witness(self, window: Window) -> Witness:
        """Counts the cells of this window only, and only where the source has data."""
        has_data = ~np.isnan(self._ground.read(window))

        def count(works: Earthworks, part: Window, change: Floats, shares: Shares) -> None:
            common = part.clipped(window)
            if not common.cells:
                return
            areas = np.zeros(part.shape, np.float32)
            areas[common.within(part)] = has_data[common.within(window)]
            areas *= cell_areas(part, self._ground)
            rise, area = change.take(shares.cells), areas.take(shares.cells) * shares.share
            counted = np.flatnonzero((area > 0) & (rise != 0))
            edit, rise, area = shares.edit[counted], rise[counted].astype(float), area[counted]
            volume = rise * area * self._ground.z_factor
            sums = (
                np.bincount(edit, values, len(works))
                for values in (np.maximum(-volume, 0), np.maximum(volume, 0), area)
            )
            deepest, highest = np.zeros((2, len(works)))
            np.maximum.at(deepest, edit, -rise)
            np.maximum.at(highest, edit, rise)
            rows = self._rows[locate(self._ids, works.id)]
            with self._lock:
                for total, more in zip((self.cut, self.fill, self.area), sums, strict=True):
                    total[rows] += more
                self.cut_depth[rows] = np.maximum(self.cut_depth[rows], deepest)
                self.fill_depth[rows] = np.maximum(self.fill_depth[rows], highest)

        return count
