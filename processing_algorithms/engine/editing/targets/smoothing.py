"""The `smooth` target: the ground, low-pass filtered."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints
from ...grid import Metric, Window
from ..site import Surface

_UNIT = 2.0**22  # heights are summed as integers, so a sum is the same in any window


@dataclass(frozen=True)
class Smoothing:
    """Three box filters, close to a Gaussian, that together reach these many cells each way."""

    across: int
    down: int

    @classmethod
    def of(cls, radius: float, metric: Metric, grid: Window) -> Smoothing:
        def in_cells(side: float, limit: int) -> int:
            return int(min(max(round(radius / side), radius > 0), limit))

        down = float(np.hypot(metric.b, metric.c))
        return cls(in_cells(float(metric.a), grid.width), in_cells(down, grid.height))

    @property
    def halo(self) -> int:
        return max(self.across, self.down)

    def over(self, heights: Floats, window: Window) -> Surface:
        """The rise from the ground to its filtered self, at the centres of a window's cells.

        It is right wherever the window holds the halo. Nodata has no weight.
        """
        has_data = ~np.isnan(heights)
        ground = np.round(np.where(has_data, heights, 0) * np.float64(_UNIT))
        total = self._filtered(ground.astype(np.int64))
        weight = self._filtered(has_data * np.int64(_UNIT * 1024))
        with np.errstate(invalid="ignore", divide="ignore"):
            rise = np.where(has_data, (total / weight * (_UNIT * 1024) - ground) / _UNIT, 0)

        def surface(x: Floats, y: Floats) -> Floats:
            col = (x - window.left).astype(int).clip(0, window.width - 1)
            return rise[(y - window.top).astype(int).clip(0, window.height - 1), col]

        return surface

    def _filtered(self, values: Ints) -> Ints:
        for reach in (self.down, self.across):
            for box in range(3):
                values = _box_mean(values, (reach + box) // 3)
            values = values.T
        return values


def _box_mean(values: Ints, reach: int) -> Ints:
    """Down the columns, with zeros beyond their ends."""
    if not reach:
        return values
    sums = np.pad(values, ((reach + 1, reach), (0, 0)))
    np.cumsum(sums, axis=0, out=sums)
    size = 2 * reach + 1
    return (sums[size:] - sums[:-size] + reach) // size
