"""Cut and fill in all."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, integers
from ..grid import SQUARE, Window
from ..ground import Ground


class Volumes(NamedTuple):
    """Both positive, in cubic length units."""

    cut: float = 0.0
    fill: float = 0.0

    @property
    def net(self) -> float:
        return self.fill - self.cut


def volumes_by_square(before: Floats, after: Floats, window: Window, ground: Ground) -> Floats:
    """Cut and fill, (2, rows, columns), in squares laid from the window's corner."""
    columns = integers(0, window.width, SQUARE)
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
