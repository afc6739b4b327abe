"""The target `smooth`: the ground, low-pass filtered."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, floored, objects
from ...grid import Window
from ...work import heed_cancel
from ..formation import Form, Formation
from ..placed import Placed, width_of
from ..site import Site
from ..surface import Formula, Reader, Surface

_UNIT = 2.0**22  # heights are summed as whole numbers, so a sum is the same in any window
_FULL_WEIGHT = 2.0**32
_CELLS_AT_ONCE = 1 << 19


def smooth(edits: Placed, site: Site) -> Formation:
    grid, metric = site.ground.grid.window, edits.metric
    radius = width_of(edits.edits, metric)
    across = np.minimum(radius / metric.a, grid.width)
    down = np.minimum(radius / np.hypot(metric.b, metric.c), grid.height)
    filters = objects(
        _Smoothing(_Box.of(x), _Box.of(y), grid) for x, y in zip(across, down, strict=True)
    )
    halo = np.array([each.halo for each in filters], np.int64)
    return replace(Formation.shaped(Form.SURFACE, filters), halo=halo)


class _Box(NamedTuple):
    """A mean over some cells each way and a part of the next, so that any width can be had."""

    whole: int
    part: float

    @classmethod
    def of(cls, radius: float) -> _Box:
        """Three of which have the variance of three continuous ones that reach this many cells."""
        variance = (radius / 3) ** 2 / 3
        whole = int(np.sqrt(3 * variance + 0.25) - 0.5)
        short = variance - whole * (whole + 1) / 3
        return cls(whole, (whole + 0.5) * short / ((whole + 1) ** 2 - variance))

    def mean(self, values: Floats) -> Floats:
        """Of whole numbers down the columns, with zeros beyond their ends. It overwrites them."""
        heed_cancel()
        count, size = len(values), 2 * self.whole + 1 + 2 * self.part
        sums = np.empty_like(values, shape=(count + 2 * self.whole + 3, values.shape[1]))
        first, last = self.whole + 2, self.whole + 1 + count
        np.cumsum(values, axis=0, out=sums[first : last + 1])
        sums[:first], sums[last:] = 0, sums[last]
        outer = sums[-count:] - sums[:count]
        outer *= self.part / size
        np.subtract(sums[-count - 1 : -1], sums[1 : count + 1], out=values)
        values *= (1 - self.part) / size
        values += outer
        return np.rint(values, out=values)


@dataclass(frozen=True)
class _Smoothing(Surface):
    """Three box filters each way, which is close to a Gaussian. Nodata has no weight."""

    across: _Box
    down: _Box
    grid: Window

    @property
    def halo(self) -> int:
        return 3 * (max(self.across.whole, self.down.whole) + 1)

    def over(self, window: Window, read: Reader) -> Surface:
        """The rise from the ground to its filtered self, at the centres of the window's cells."""
        area = window.padded(self.halo).clipped(self.grid.padded(1))
        if not (window.cells and area.cells):
            return Formula(lambda x, y: np.zeros_like(x))
        heights = read(area)
        has_data = ~np.isnan(heights)
        ground = np.multiply(np.where(has_data, heights, 0), _UNIT, dtype=float)
        total = self._filtered(np.rint(ground, out=ground).copy())
        if not has_data.all():
            total /= np.maximum(self._filtered(has_data * _FULL_WEIGHT), 1) / _FULL_WEIGHT
        rise = np.subtract(total, ground, out=total)
        rise /= _UNIT
        rise[~has_data] = 0

        def rise_at(x: Floats, y: Floats) -> Floats:
            col = floored(x - area.left).clip(0, area.width - 1)
            return rise[floored(y - area.top).clip(0, area.height - 1), col]

        return Formula(rise_at)

    def _filtered(self, values: Floats) -> Floats:
        """In place, and in strips to save memory."""
        for box, lines in ((self.across, values.T), (self.down, values)):
            step = max(_CELLS_AT_ONCE // len(lines), 8)
            for start in range(0, lines.shape[1], step):
                strip = lines[:, start : start + step]
                strip[:] = box.mean(box.mean(box.mean(np.asfortranarray(strip))))
        return values
