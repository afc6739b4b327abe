"""From the layers of a survey to shapes whose Z is their height."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import shapely

from ..engine.arrays import objects
from ..engine.errors import TerrainError
from ..engine.grid import Grid
from ..engine.jobs.build import Surveyed
from ..engine.limits import MAX_NUMBER, NODATA_MARKERS
from ..engine.translation import some_of, tr
from ..engine.work import Work
from .rasters import wkt_of
from .shapes import ShapeSource

_TRIAL_SIDE = 1000


def grid_around(source: ShapeSource) -> Grid:
    """Until the DEM's is known, it says where shapes go, and how closely curves are kept."""
    box = source.extent
    cell = max(box.width(), box.height(), 1e-6) / _TRIAL_SIDE if not box.isNull() else 1
    corner = (0, 0) if box.isNull() else (box.xMinimum(), box.yMaximum())
    return Grid(
        _TRIAL_SIDE, _TRIAL_SIDE, (corner[0], cell, 0, corner[1], 0, -cell), wkt_of(source.crs)
    )


def read_survey(
    source: ShapeSource, grid: Grid, warn: Callable[[str], object], work: Work
) -> Surveyed:
    """A feature's value is its height, and otherwise its Z. One with neither is left out."""
    ids, shapes, values = source.read(grid, work)
    xyz, row = shapely.get_coordinates(shapes, include_z=True, return_index=True)
    if source.has_values:
        xyz[:, 2] = values[row]
        shapes = shapely.set_coordinates(shapely.force_3d(shapes), xyz)
    z = xyz[:, 2]
    is_lacking = (
        np.bincount(row, ~(np.abs(z) <= MAX_NUMBER) | np.isin(z, NODATA_MARKERS), len(ids)) > 0
    )
    if is_lacking.all() or not (z.any() or source.has_values):
        raise TerrainError(
            tr(
                "“{layer}” has no heights: it is empty, or they are all missing or 0. "
                "Set HEIGHT to the field that has them."
            ).format(layer=source.name)
        )
    if is_lacking.any():
        text = tr(
            "Left out, for want of a height: {count:,} of the features of “{layer}” (id {ids})."
        )
        warn(
            text.format(
                count=is_lacking.sum(), layer=source.name, ids=some_of(ids[is_lacking].tolist())
            )
        )
    ids = ids[~is_lacking]
    return Surveyed(shapes[~is_lacking], lambda row: source.name_of(ids[row]))


def read_breaklines(source: ShapeSource | None, grid: Grid, work: Work) -> Surveyed:
    """Their vertices may lack heights. A line drawn in 2D has none, though CAD gives it 0."""
    if source is None:
        return Surveyed(objects([]), str)
    ids, shapes, _ = source.read(grid, work)
    xyz = shapely.get_coordinates(shapes, include_z=True)
    xyz[np.isin(xyz[:, 2], NODATA_MARKERS) | (not xyz[:, 2].any()), 2] = np.nan
    return Surveyed(
        shapely.set_coordinates(shapely.force_3d(shapes), xyz), lambda row: source.name_of(ids[row])
    )
