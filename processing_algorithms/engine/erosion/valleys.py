"""Carving valleys in a DEM, on a coarse grid first and then on ever finer ones.

On the coarse grids the rivers are made steeper where the ground has come out too low, and gentler
where too high. That keeps the large forms. Each finer grid then adds its own smaller valleys.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats
from ..fractal.randoms import normals
from ..grid import GroundScale, Metric, Window
from ..water.lattice import Lattice
from ..work import Work
from .landscape import Landscape, random_weights
from .pyramid import MARGIN, bands, blurred, double, halved

_COARSEST = 45  # cells along the longer side, at most
_STEPS = 10, 8, 6, 4, 3, 2  # on each level, from the coarsest; the last for all that follow
_FITTED_LEVELS = 3
_REPOSE = 0.68  # 34°
_REPOSE_LIMITS = (
    3.2,
    9,
)  # in mean slopes: ground too steep or too gentle for it still gets hillsides
_STEEPENING = 1.6818  # 4 ** (3/8), since each cell becomes four
_STEEPNESS, _STEEPNESS_LIMITS = 2.0, (0.12, 3.5)  # in mean slopes; and as shares of that
_HEADROOM = 0.08  # of the relief, by which the ground may rise
_ROUGHENING = 0.12
_FIT_GAIN, _FIT_RADIUS = 1.2, 1.4  # for a lack of the whole relief; in the coarsest cells
_LEAST_LIKENESS = 0.965  # ground whose forms are too small for a level starts on the next
_CROWDING = 1.6  # and its mean slope counts as this much steeper
_LEAST_SEA = 0.02  # of the cells
_INNER = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]


def erode(heights: Floats, cell: Metric, strength: float, seed: int, work: Work) -> None:
    """In place, within their range and keeping nodata. The cell's size is in the heights' unit.

    Up to a strength of a half the valleys deepen, and beyond it they reach into the lowlands.
    """
    low, high = np.fmin.reduce(heights, axis=None), np.fmax.reduce(heights, axis=None)
    if not (strength and high > low):
        return
    relief, size = float(high - low), Window(0, 0, *heights.shape[::-1])
    levels, crowding = _levels(heights, low, work.quiet())
    mean_slope = crowding * relief / float(max(cell.a * size.width, cell.c * size.height))
    carving = _Carving(cell, relief, mean_slope, max(2 * strength, 1), seed)
    carved = carving.through(levels, work.part(0.02, 0.98))
    gain, share = min(relief / max(float(carved.max()), 1e-30), 1), min(2 * strength, 1)

    def mix(band: Window) -> None:
        own, new = heights[band.top : band.bottom], carved[band.top : band.bottom]
        own += share * (new.astype(own.dtype) * gain + low - own)
        own.clip(low, high, out=own)

    work.part(0.98, 1).map(mix, bands(size))


class _Level(NamedTuple):
    size: Window
    factor: int  # its cells' side, in the DEM's
    ground: Floats | None  # above the lowest cell, with its margin, if the level is fitted to it
    is_sea: Bools | None


def _levels(heights: Floats, low: float, work: Work) -> tuple[list[_Level], float]:
    """From the coarsest, and by how much the DEM's forms are smaller than usual."""
    pyramid = [heights]
    while pyramid[-1].size > 1:
        pyramid.append(halved(pyramid[-1], work))
    first = usual = sum(max(cells.shape) > _COARSEST for cells in pyramid)
    filled = _without_voids(pyramid, max(usual - 2 - _FITTED_LEVELS, 0))
    finest = max(usual - 2, 0)
    while first > finest and _likeness(filled[first], filled[finest]) < _LEAST_LIKENESS:
        first -= 1
    levels, sea = [], _sea(heights == low)
    for number in range(first, -1, -1):
        cells, ground, is_sea = pyramid[number], None, None
        if number > first - _FITTED_LEVELS:
            # Slopes carry on past the border. A mirror image would put a ridge or a trough there.
            ground = np.pad(filled[number] - low, MARGIN, "reflect", reflect_type="odd")
            ground = ground.clip(0, ground[_INNER].max()).astype(np.float32)
        if sea is not None:
            is_sea = (cells <= cells.dtype.type(low)) & sea[:: 1 << number, :: 1 << number]
            is_sea = np.pad(np.pad(is_sea, MARGIN, "edge"), 1).ravel()
        levels.append(_Level(Window(0, 0, *cells.shape[::-1]), 1 << number, ground, is_sea))
    return levels, _CROWDING ** (usual - first)


def _without_voids(pyramid: list[Floats], finest: int) -> dict[int, Floats]:
    """Filled from around them, so that rivers cross them."""
    filled = {len(pyramid): pyramid[-1]}
    for number in range(len(pyramid) - 1, finest - 1, -1):
        cells = pyramid[number]
        filled[number] = np.where(np.isnan(cells), _spread(filled[number + 1], cells), cells)
    return filled


def _spread(coarse: Floats, fine: Floats) -> Floats:
    factor = 1 << ((max(fine.shape) - 1) // max(coarse.shape)).bit_length()
    spread = blurred(coarse.repeat(factor, axis=0).repeat(factor, axis=1), factor // 2)
    return spread[: len(fine), : fine.shape[1]]


def _likeness(coarse: Floats, fine: Floats) -> float:
    """How well a level's large forms correlate with a finer one."""
    forms = _spread(blurred(coarse, 1), fine)
    return float(np.corrcoef(forms.ravel(), fine.ravel())[0, 1]) if forms.std() else 1


def _sea(is_lowest: Bools) -> Bools | None:
    """The flat at the lowest height that reaches the border, if it is large."""
    if np.count_nonzero(is_lowest) <= max(_LEAST_SEA * is_lowest.size, 1):
        return None
    from scipy import ndimage  # which takes as long to import as a small DEM to erode

    flats, _ = ndimage.label(np.pad(is_lowest, 1, constant_values=True))
    return flats[1:-1, 1:-1] == flats[0, 0]


@dataclass(frozen=True)
class _Carving:
    cell: Metric
    relief: float
    mean_slope: float  # the relief over the longer side
    boldness: float  # from 1 to 2
    seed: int

    def through(self, levels: list[_Level], work: Work) -> Floats:
        fields: list[Floats] = []
        for number, level in enumerate(levels):
            share = (level.size.cells / levels[-1].size.cells) ** 0.9
            fields = self._eroded(level, number, fields, work.part(share / 3.5, share))
        return fields[0][_INNER]

    def _eroded(
        self, level: _Level, number: int, coarser: list[Floats], work: Work
    ) -> list[Floats]:
        """The heights and the steepness, from those of the level before."""
        land = self._landscape(level, number, coarser, work.quiet())
        steps = _STEPS[min(number, len(_STEPS) - 1)]
        for step in range(steps):
            land.cut(work.part(step / steps, (step + 1) / steps))
            if level.ground is not None:
                self._fit(land, level.ground, number)
        return [land.lattice.inner(land.heights), land.lattice.inner(land.steepness)]

    def _landscape(
        self, level: _Level, number: int, coarser: list[Floats], work: Work
    ) -> Landscape:
        """It empties the list, to free the memory."""
        whole = level.size.padded(MARGIN).shifted(MARGIN, MARGIN)
        scale = GroundScale(np.reshape(self.cell, (3, 1, 1)) * level.factor)
        lattice, stream = Lattice(whole, scale), (self.seed, "erosion", number)
        repose = float(np.clip(_REPOSE, *np.multiply(_REPOSE_LIMITS, self.mean_slope)))
        land = Landscape(
            lattice,
            lattice.ringed(np.float32),
            np.zeros(lattice.size, np.float32),
            level.is_sea,
            repose,
            None
            if level.ground is None
            else lattice.holding(level.ground + _HEADROOM * self.relief),
            random_weights(lattice, *stream),
        )
        heights, steepness = lattice.inner(land.heights), lattice.inner(land.steepness)
        if not coarser:
            heights[:], steepness[:] = level.ground, self._usual_steepness(0)
            return land
        double([coarser.pop(0), coarser.pop()], [heights, steepness], work, *stream)
        side = float(self.cell.short_side) * level.factor

        def roughen(band: Window) -> None:
            rows = slice(band.top, band.bottom)
            steepness[rows] *= np.float32(_STEEPENING)
            bumps = normals(band, _ROUGHENING * side, *stream, "bump")
            heights[rows] += bumps * np.minimum(steepness[rows], np.float32(repose))

        work.map(roughen, bands(whole))
        return land

    def _usual_steepness(self, number: int) -> float:
        return _STEEPNESS * self.boldness * self.mean_slope * math.prod([_STEEPENING] * number)

    def _fit(self, land: Landscape, ground: Floats, number: int) -> None:
        heights, steepness = land.lattice.inner(land.heights), land.lattice.inner(land.steepness)
        radius = round(self.boldness * _FIT_RADIUS * 2**number)
        lack = (blurred(ground - heights, radius) * np.float32(_FIT_GAIN / self.relief)).clip(
            -0.5, 0.5
        )
        limits = np.multiply(_STEEPNESS_LIMITS, self._usual_steepness(number))
        steepness[:] = blurred(steepness * (1 + lack) / (1 - lack), radius // 3).clip(*limits)
