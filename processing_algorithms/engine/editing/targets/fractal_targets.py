"""Fractal ground for a footprint. It depends on the seed and the place, never on other edits."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import shapely

from ...arrays import Floats, Ints
from ...fractal.noise import octaves
from ...fractal.randoms import Field
from ...fractal.roughness import LAGS, Roughness
from ...grid import Metric, Window
from ...ground import Ground
from ...work import Work
from ..earthworks import SURROUNDINGS, Earthworks, sampled
from ..geometry.spans import Spans
from ..site import Surface, Survey
from .membrane import Membrane

_RELIEF_DECAY = 1.2  # steeper than any fractal, since folding into ridges roughens it
_DOME_NODES = 12  # from the outline to the middle
_MATCHING_ROUNDS = 50


def relief(one: Earthworks, metric: Metric, survey: Survey) -> Surface:
    """A mountain that rises from 0 at the outline to the edit's height: a dome times ridges."""
    ground, grid = survey.ground, survey.ground.grid.window
    # What lies far off the DEM has no bearing on it, and would be meshed for nothing.
    footprint = shapely.clip_by_rect(one.footprint[0], *grid.padded(max(grid.shape)))
    if footprint.is_empty:
        return lambda x, y: np.zeros_like(x)
    half_width = _half_width(footprint)
    membrane = Membrane(footprint, metric, max(int(half_width / _DOME_NODES), 1))
    swelling = membrane.stretched(np.zeros(len(membrane.cols)), load=1)
    dome = membrane.surface(swelling / max(np.nanmax(swelling), 1e-9))
    top = max(round(np.log2(max(half_width, 1) / 1.5)), 1)
    sizes = 2.0 ** (_RELIEF_DECAY * (np.arange(top + 1) - top))
    ridges, hills = (
        _at_cells(octaves(survey.seed + turn, sizes, _stretch(metric)), ground) for turn in (0, 1)
    )

    def shape(x: Floats, y: Floats) -> Floats:
        crests = 1 - np.tanh(1.6 * np.abs(ridges(x, y)))
        bulk = np.maximum(np.nan_to_num(dome(x, y)), 0) ** 1.6
        return bulk * (0.55 + 0.45 * crests) * (1 + 0.4 * np.tanh(hills(x, y)))

    def extremes(_: Ints, window: Window) -> tuple[float, float]:
        heights = sampled(shape, *Spans.of(one, window, ground.scale).centres())
        return np.nanmin(heights, initial=np.inf), np.nanmax(heights, initial=0)

    found = np.array([(np.inf, 0), *(pair for _, pair in survey.visit(one.bounds, extremes))])
    low, high = found[:, 0].min(), found[:, 1].max()
    low, high = (low, high) if low < high else (0, high or 1)
    return lambda x, y: ((shape(x, y) - low) / (high - low)).clip(0, 1) * one.height[0]


def detail(one: Earthworks, membrane: Membrane, metric: Metric, survey: Survey) -> Surface:
    """Relief as rough, lag for lag, as the ground around the footprint, and 0 on the ring."""
    ground, half_width = survey.ground, _half_width(one.footprint[0])

    def outside(window: Window) -> Floats:
        heights = ground.read(window)
        heights.reshape(-1)[Spans.of(one, window, ground.scale).cells()] = np.nan
        return heights

    margin = int(np.clip(2 * half_width, SURROUNDINGS / 4, SURROUNDINGS))
    around = Window.around(one.bounds).padded(margin).clipped(ground.grid.window)
    measured = Roughness.measured(outside, around, survey.work)
    if not len(measured.lags):
        return lambda x, y: np.zeros_like(x)
    stretch = _stretch(metric)
    sizes = _octave_sizes(measured, stretch, max(int(np.log2(max(half_width, 1))) + 2, 3))
    noise = _at_cells(octaves(survey.seed, sizes, stretch), ground)
    pinned = membrane.surface(membrane.stretched(noise(membrane.cols, membrane.rows)))
    return lambda x, y: noise(x, y) - pinned(x, y)


def _octave_sizes(measured: Roughness, stretch: tuple[float, float], top: int) -> Floats:
    """Starts from the power law, and scales each octave toward the lags that it shows in."""
    levels = len(LAGS) + 2
    response = _responses(stretch, levels)[np.searchsorted(LAGS, measured.lags)]
    hurst = float(np.clip(measured.hurst, 0.05, 1.5)) if len(measured.lags) > 1 else 0.8
    variances = 4.0 ** (hurst * np.arange(levels))
    for _ in range(_MATCHING_ROUNDS):
        shares = response * variances / (response @ variances)[:, None]
        variances *= (measured.mean_squares / (response @ variances)) @ shares / shares.sum(axis=0)
    coarser = variances[-1] * 4.0 ** (min(hurst, 0.8) * np.arange(1, top + 1))
    return np.sqrt(np.append(variances, coarser)[: top + 1])


@lru_cache(maxsize=16)
def _responses(stretch: tuple[float, float], levels: int) -> Floats:
    """The mean squared second difference of each octave alone, by lag and octave."""
    columns = []
    for level in range(levels):
        field = octaves(0, np.eye(level + 1)[level], stretch)
        sample = Window(0, 0, 1, 1).refined(max(192, 6 * 2**level))
        columns.append(Roughness.measured(field, sample, Work(threads=1)).mean_squares)
    return np.array(columns).T


def _half_width(footprint: Any) -> float:
    """In cells: a disc's radius, or about the width of a strip."""
    return float(2 * shapely.area(footprint) / shapely.length(footprint))


def _stretch(metric: Metric) -> tuple[float, float]:
    shorter = min(metric.a, metric.c)
    return round(float(metric.a / shorter), 1), round(float(metric.c / shorter), 1)


def _at_cells(field: Field, ground: Ground) -> Surface:
    """The field at the cells that hold some points; NaN beyond the grid."""
    cells = replace(ground, read=field).cells
    return lambda x, y: cells(np.floor(x).astype(int), np.floor(y).astype(int))
