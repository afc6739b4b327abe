"""The volumes above and below a base, within each of some polygons or over a whole DEM."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import shapely

from ..arrays import Floats, Ints, Objects, objects
from ..editing.edits import Edits
from ..editing.formation import Form
from ..editing.geometry.spans import Spans
from ..editing.placed import Placed
from ..editing.site import Site
from ..editing.targets.registry import TARGETS
from ..grid import Window
from ..mesh.outlines import data_outline
from ..rasters.dem import Dem
from ..rasters.source import only_nodata
from ..work import Work
from .other_raster import resampled

_TARGETS = {"rim": "interpolate", "rim_min": "rim_min", "level": "level", "surface": "surface"}
_RIM_INSET = 0.75  # in cells: past the outermost centres, which then are the rim


class Stockpiles(NamedTuple):
    """A value for each polygon."""

    level: Floats  # of the base, if it is level
    above: Floats
    below: Floats
    area: Floats
    no_data: Floats  # the percentage of that on which the DEM or the base has no height


def whole_of(dem: Dem, base: str, work: Work) -> Objects:
    """The polygon that stands for a DEM."""
    outline = shapely.box(*dem.grid.window)
    if base.startswith("rim"):
        parts = shapely.get_parts(data_outline(dem.ground, dem.grid.window, work))
        outline = shapely.union_all(shapely.polygons(shapely.get_exterior_ring(parts)))
        if (outline := outline.buffer(-_RIM_INSET, join_style="mitre")).is_empty:
            raise only_nodata(dem.name)
    return objects([shapely.transform(outline, dem.grid.points_to_map)])


def measure_volumes(
    dem: Dem, polygons: Objects, base: str, heights: Floats, surface: Dem | None, work: Work
) -> Stockpiles:
    """Each polygon is measured alone, by the cells whose centres it holds."""
    ground, other = dem.ground, resampled(surface, dem) if surface else None
    edits = Edits.of(polygons, target=_TARGETS[base], height=heights, width=0)
    placed = Placed.of(edits, Site(ground, work.quiet()))
    site = Site(ground, work.part(0, 0.4), surface=other)
    formation = work.apart(lambda _: TARGETS[_TARGETS[base]].solve(placed, site))
    is_aligned = surface is not None and surface.grid == dem.grid

    def measure(rows: Ints, window: Window) -> Floats:
        spans = Spans.of(placed.footprints[rows], window, ground.scale)
        cells, own = spans.cells(), spans.edit.repeat(spans.lengths)
        rise = ground.read(window).take(cells) - formation.level[rows].take(own)
        if other is not None and is_aligned:
            rise -= other.ground.read(window).take(cells) * other.factor
        elif formation.is_uneven.any():
            rise -= formation[rows].relief(own, *spans.centres(), ground.scale)
        area = np.ascontiguousarray(ground.cell_areas(window)).take(cells)
        amounts = np.fmax(rise, 0) * area, np.fmax(-rise, 0) * area, area * ~np.isnan(rise), area
        return np.array([np.bincount(own, amount, len(rows)) for amount in amounts])

    sums = np.zeros((4, len(polygons)))
    for rows, found in Site(ground, work.part(0.4, 1)).visit(placed.footprints.boxes(), measure):
        sums[:, rows] += found
    above, below, known, visited = sums
    area = shapely.area(placed.footprints.plan) * placed.metric.area
    # What lies off the grid has no cells to count.
    inner = shapely.clip_by_rect(placed.footprints.plan, *ground.grid.window.aligned(8))
    share = (
        shapely.area(inner)
        / shapely.area(placed.footprints.plan)
        * known
        / np.maximum(visited, 1e-300)
    )
    level = np.where(formation.form == Form.LEVEL, formation.level * ground.sign, np.nan)
    above, below = np.where(known > 0, [above, below], np.nan) * ground.z_factor
    return Stockpiles(level, above, below, area, np.round(100 * (1 - share), 9) + 0.0)
