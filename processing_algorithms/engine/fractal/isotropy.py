"""Fitting a surface made on square cells to cells that are not square on the ground."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, integers, interpolated
from ..grid import GroundScale, Window
from .randoms import Field

_NEARLY_SQUARE = 0.01
_GREATEST_STRETCH = 8  # reached within 7° of a pole, on a grid in degrees


@dataclass(frozen=True)
class Stretch:
    """Where each column and row of a grid falls on a lattice that is square on the ground."""

    columns: Floats
    rows: Floats

    @classmethod
    def of(cls, grid: Window, scale: GroundScale) -> Stretch:
        metric = scale.at(grid.width / 2, grid.centres()[1].ravel())
        tallness = (metric.c / metric.a).clip(1 / _GREATEST_STRETCH, _GREATEST_STRETCH)
        if (np.abs(tallness - 1) < _NEARLY_SQUARE).all():
            tallness[:] = 1
        # The lattice is as fine as the shorter side, so that neither direction is interpolated up.
        column_step = 1 / tallness.min() if tallness.min() < 1 - _NEARLY_SQUARE else 1
        row_steps = (tallness * column_step).round(9)
        return cls(integers(grid.width) * column_step, np.cumsum(row_steps) - row_steps[0])

    @property
    def lattice(self) -> Window:
        return Window(0, 0, int(np.ceil(self.columns[-1])) + 1, int(np.ceil(self.rows[-1])) + 1)

    def applied(self, field: Field) -> Field:
        def stretched(window: Window) -> Floats:
            x, y = self.columns[window.left : window.right], self.rows[window.top : window.bottom]
            area = Window(int(x[0]), int(y[0]), int(np.ceil(x[-1])) + 1, int(np.ceil(y[-1])) + 1)
            return interpolated(interpolated(field(area), y - area.top, 0), x - area.left, 1)

        return stretched
