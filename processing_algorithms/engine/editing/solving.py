"""Working out the targets of one pass's edits, and how far each reaches, from its ground."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Ints
from .earthworks import SURROUNDINGS, Earthworks, Status
from .geometry import patches
from .settings import STATISTICS, TARGETS_IGNORING_HEIGHT
from .site import Survey
from .targets.balance import balance
from .targets.statistics import statistic
from .transitions import rims
from .transitions.daylight import trace_slopes

_SURFACE_TARGETS = ("vertex_z", "interpolate", "surface", "fractal_relief", "fractal_fill")
_GROUND_FREE_TARGETS = ("level", "offset", "vertex_z", "fractal_relief")


def resolve(works: Earthworks, survey: Survey) -> None:
    """Fills in all that depends on the ground, in edits of the same pass."""
    grid = survey.ground.grid.window
    works.extent[works.has_slopes] = 0
    is_near = grid.meets(works.boxes(works.extent)) | works.has_slopes
    works.status = np.where(is_near, 0, int(Status.OFF_THE_DEM))
    ignores_height = np.isin(works.target, TARGETS_IGNORING_HEIGHT)
    works.level = np.where(ignores_height, 0, np.nan_to_num(works.height))
    works.level[works.target == "level"] *= survey.ground.sign
    works.surface[:], works.spill_share[:] = None, 1
    works.rim, works.has_uneven_rim[:] = works.edges.copy(), False

    def add_to_levels(target: str, find: Callable[[Earthworks], Floats]) -> None:
        rows = np.flatnonzero((works.target == target) & works.is_applied)
        if len(rows):
            works.level[rows] += find(works.take(rows))
            works.status[np.isnan(works.level) & works.is_applied] = int(Status.NO_GROUND)

    for name in STATISTICS:
        add_to_levels(name, lambda some: statistic(some.target[0], some, survey))
    add_to_levels("rim_min", lambda some: rims.lowest_on_outlines(some, survey.ground))
    add_to_levels("balance", lambda some: statistic("mean", some, survey))
    shaped = np.flatnonzero(np.isin(works.target, _SURFACE_TARGETS) & works.is_applied)
    if len(shaped):
        from .surfaces import set_surface  # scipy takes longer to import than most edits to run

        survey.work.map(lambda row: set_surface(works, row, survey), shaped.tolist())
    rims.set_uneven_rims(works, survey.ground)
    if len(rows := np.flatnonzero((works.target == "balance") & works.is_applied)):
        balanced = works.take(rows)
        balance(balanced, survey)
        works.put(rows, balanced)

    works.reach = works.boxes(works.extent)
    trace_slopes(works, survey)
    is_off = ~grid.meets(works.reach)
    works.status[is_off] = int(Status.OFF_THE_DEM)
    works.reach[~works.is_applied] = np.nan


def ground_used(works: Earthworks, rows: Ints) -> Floats:
    """Boxes around the ground that these edits were worked out from; NaN if none was."""
    target = works.target[rows]
    margin = np.select(
        [target == "fractal_fill", target == "smooth"],
        [SURROUNDINGS + patches.SIDE, works.width[rows] / works.cell_side[rows] + patches.SIDE],
        patches.SIDE,
    )
    # An edit that found no ground has no reach, but would come to life on a filled void.
    around = works.boxes(np.where(works.has_slopes, works.collar, works.extent))[rows]
    low = np.fmin(works.reach[rows, :2], around[:, :2]) - margin[:, None]
    high = np.fmax(works.reach[rows, 2:], around[:, 2:]) + margin[:, None]
    boxes = np.hstack([low, high])
    boxes[np.isin(target, _GROUND_FREE_TARGETS) & ~works.has_slopes[rows]] = np.nan
    return boxes
