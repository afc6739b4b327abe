"""The mean, median, least and greatest height inside footprints, in bounded memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
import shapely

from ...arrays import Floats, Ints, groups, run_starts, split
from ...grid import Window
from ..earthworks import Earthworks
from ..geometry.spans import Spans
from ..site import Survey

Result = TypeVar("Result")

_VALUES_IN_MEMORY = 4_000_000
_BINS = 4096


def statistic(name: str, works: Earthworks, survey: Survey) -> Floats:
    """For each edit; NaN where it has no ground. A footprint with no cell takes the nearest."""
    found = _medians(works, survey) if name == "median" else _summaries(works, survey)[name]
    lacking = np.isnan(found)
    if lacking.any():
        x, y = shapely.get_coordinates(shapely.point_on_surface(works.footprint[lacking])).T
        grid = survey.ground.grid
        found[lacking] = survey.ground.cells(
            x.clip(0, grid.width - 1).astype(int), y.clip(0, grid.height - 1).astype(int)
        )
    return found


def _inside(
    works: Earthworks, survey: Survey, digest: Callable[[Floats, Ints], Result]
) -> Iterator[tuple[Ints, Result]]:
    """Digests each tile's heights, one footprint's after another, with how many each has."""

    def inspect(rows: Ints, window: Window) -> Result:
        spans = Spans.of(works.take(rows), window, survey.ground.scale)
        heights, counts = survey.ground.read(window).take(spans.cells()), spans.counts(len(rows))
        if np.isnan(heights.min(initial=0)):
            voids = np.flatnonzero(np.isnan(heights))
            counts -= np.diff(np.searchsorted(voids, np.cumsum(counts)), prepend=0)
            heights = np.delete(heights, voids)
        return digest(heights, counts)

    return survey.visit(works.boxes(np.zeros(len(works))), inspect)


def _summaries(works: Earthworks, survey: Survey) -> dict[str, Floats]:
    def digest(heights: Floats, counts: Ints) -> tuple[Ints, list[Floats]]:
        starts = run_starts(counts)[counts > 0]
        extremes = [fold.reduceat(heights, starts) for fold in (np.minimum, np.maximum)]
        return counts, [np.add.reduceat(heights.astype(float), starts), *extremes]

    count, total = np.zeros((2, len(works)))
    least, greatest = np.full((2, len(works)), np.nan)
    for rows, (counts, (sums, lows, highs)) in _inside(works, survey, digest):
        count[rows] += counts
        rows = rows[counts > 0]
        total[rows] += sums
        least[rows], greatest[rows] = np.fmin(least[rows], lows), np.fmax(greatest[rows], highs)
    with np.errstate(invalid="ignore"):
        return {"count": count, "mean": total / count, "min": least, "max": greatest}


def _medians(works: Earthworks, survey: Survey) -> Floats:
    medians = np.full(len(works), np.nan)
    areas = shapely.area(works.footprint)
    is_vast = areas > _VALUES_IN_MEMORY
    for row in np.flatnonzero(is_vast).tolist():
        medians[row] = _vast_median(works.take(np.array([row])), survey)
    modest = np.flatnonzero(~is_vast)
    for _, members in groups(np.cumsum(areas[modest]) // _VALUES_IN_MEMORY):
        batch = modest[members]
        pieces: dict[int, list[Floats]] = {}
        for rows, found in _inside(works.take(batch), survey, split):
            for row, heights in zip(batch[rows], found, strict=True):
                if len(heights):
                    pieces.setdefault(row, []).append(heights)
        for row, heights in pieces.items():
            medians[row] = np.median(np.concatenate(heights, dtype=float), overwrite_input=True)
    return medians


def _vast_median(one: Earthworks, survey: Survey) -> float:
    summary = {name: value[0] for name, value in _summaries(one, survey).items()}
    count = int(summary["count"])
    if not count:
        return np.nan
    middle = np.array([(count - 1) // 2, count // 2])
    return float(_ranked(one, survey, middle, summary["min"], summary["max"], count).mean())


def _ranked(
    one: Earthworks, survey: Survey, ranks: Ints, low: float, high: float, count: int
) -> Floats:
    """The heights of these ranks among the `count` that lie from `low` to `high`."""

    def in_range(heights: Floats, _: Ints) -> Floats:
        heights = heights.astype(float)
        return heights[(heights >= low) & (heights <= high)]

    def histogram(heights: Floats, counts: Ints) -> tuple[Ints, Floats, Floats]:
        heights = in_range(heights, counts)
        bins = ((heights - low) / (high - low) * (_BINS - 1)).astype(int)
        lows, highs = np.full(_BINS, np.inf), np.full(_BINS, -np.inf)
        np.minimum.at(lows, bins, heights)
        np.maximum.at(highs, bins, heights)
        return np.bincount(bins, minlength=_BINS), lows, highs

    if low == high:
        return np.full(len(ranks), low)
    if count <= _VALUES_IN_MEMORY:
        heights = np.concatenate([found for _, found in _inside(one, survey, in_range)])
        return np.partition(heights, ranks)[ranks]
    tiles = np.array([found for _, found in _inside(one, survey, histogram)])
    counts, lows, highs = tiles[:, 0].sum(0).astype(int), tiles[:, 1].min(0), tiles[:, 2].max(0)
    below = run_starts(counts)
    return np.concatenate(
        [
            _ranked(one, survey, ranks[members] - below[at], lows[at], highs[at], counts[at])
            for at, members in groups(np.searchsorted(below + counts, ranks, "right"))
        ]
    )
