"""Roughness: how the mean squared second difference of heights grows with the lag.

On a fractional Brownian surface it grows as lag ** 2H. A tilt has no second difference.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, integers
from ..grid import Window
from ..work import Work

LAGS = (1, 2, 4, 8, 16, 32)
_FEWEST_SAMPLES = 30
_TILE = (2048, 256)


@dataclass(frozen=True)
class Roughness:
    """Only of the lags that have enough samples and any roughness at all."""

    lags: Floats
    mean_squares: Floats
    samples: Floats

    @classmethod
    def measured(
        cls,
        read: Callable[[Window], Floats],
        window: Window,
        work: Work,
        lags: Sequence[int] = LAGS,
    ) -> Roughness:
        """Along rows and columns, without differences that meet nodata or leave the window."""

        def measure(tile: Window) -> Floats:
            reach = 2 * max(lags)
            area = tile._replace(right=tile.right + reach, bottom=tile.bottom + reach)
            heights = read(area.clipped(window))
            along_rows, along_columns = heights[: tile.height].T, heights[:, : tile.width]
            return np.array(
                [
                    _sums(along_rows[: tile.width + 2 * lag], lag)
                    + _sums(along_columns[: tile.height + 2 * lag], lag)
                    for lag in lags
                ]
            )

        totals, samples = sum(work.each(measure, window.tiles(*_TILE)), np.zeros((len(lags), 2))).T
        usable = (samples >= _FEWEST_SAMPLES) & (totals > 0)
        return cls(np.array(lags)[usable], totals[usable] / samples[usable], samples[usable])

    @property
    def fit(self) -> tuple[float, float]:
        """The slope and intercept of the least-squares line through the logarithms, to base 2."""
        slope, intercept = np.polyfit(np.log2(self.lags), np.log2(self.mean_squares), 1)
        return float(slope), float(intercept)

    @property
    def hurst(self) -> float:
        return self.fit[0] / 2

    def hurst_before_averaging(self, factor: int) -> float:
        """H of the finer surface that these cells sample, each a point or the mean of a block.

        Averaging smooths the shortest lags most, so it bends and steepens the line. This finds the
        H, with or without averaging over `factor` by `factor` cells, that best gives the one seen.
        """
        hursts = np.linspace(0.01, 0.99, 197)
        misfits = [
            np.var(np.log2(self.mean_squares / _expected(self.lags, hursts, width)), axis=1)
            for width in (factor, 1)
        ]
        return float(hursts[np.min(misfits, axis=0).argmin()])


def _expected(lags: Floats, hursts: Floats, width: int) -> Floats:
    """Mean squared second differences, by H and lag, of the means of `width` by `width` points."""
    offsets = integers(1 - width, width) / width
    weights = np.outer(1 - np.abs(offsets), 1 - np.abs(offsets))

    def variogram(lags: Floats) -> Floats:
        squared = (lags[:, None, None] + offsets) ** 2 + offsets[:, None] ** 2
        return (squared ** hursts[:, None, None, None] * weights).sum(axis=(2, 3))

    return 4 * variogram(lags) - variogram(2 * lags) - 3 * variogram(0 * lags)


def second_differences(heights: Floats, lag: int) -> Floats:
    """Down the first axis."""
    steps = heights[lag:] - heights[:-lag]
    return steps[lag:] - steps[:-lag]


def _sums(heights: Floats, lag: int) -> Floats:
    squares = second_differences(heights, lag)
    squares *= squares
    voids = 0
    if np.isnan(total := squares.sum()):
        voids = int(np.isnan(squares).sum())
        total = np.fmax(squares, 0, out=squares).sum()
    return np.array([total, squares.size - voids], float)
