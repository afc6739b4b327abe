"""Edits placed on a grid, with all that is needed to compute any cell of them alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntFlag

import numpy as np
import shapely

from ..arrays import Bools, Floats, Ints, Objects, groups
from ..grid import GroundScale, Metric
from ..ground import Ground
from .edits import Edits
from .geometry.edges import flat_edges, single_parts
from .settings import DEFAULT_WIDTH_IN_CELLS, FLAT_TARGETS, FOLLOWING_TARGETS
from .site import Surface

_SEGMENTS_PER_QUARTER_CIRCLE = 16
_POINTS_AT_ONCE = 1 << 18
COLLAR_IN_CELLS = 12
SURROUNDINGS = 64  # how many cells around its footprint a fractal fill learns from


class Status(IntFlag):
    OK = 0
    OFF_THE_DEM = 1
    NO_GROUND = 2
    MISSES_SURFACE = 4
    SLOPE_LEAVES_DEM = 8
    SLOPE_MEETS_NODATA = 16


NOT_APPLIED = Status.OFF_THE_DEM | Status.NO_GROUND | Status.MISSES_SURFACE


@dataclass
class Earthworks(Edits):
    """Shapes and (left, top, right, bottom) boxes are in cells. Lengths are on the ground."""

    spine: Objects  # the geometry as drawn
    footprint: Objects  # as a polygon
    bounds: Floats
    edges: Objects  # the footprint is what they enclose or, given a radius, what lies within it
    radius: Floats
    cell_side: Floats  # no cell nearby is narrower
    cell_diagonal: Floats
    collar: Floats  # how far side slopes hold their edge against neighbours, at the least
    cut_run: Floats  # length per unit of height
    fill_run: Floats
    tilt: Floats  # the pivot's x and y, and the rise per cell in each
    is_tilted: Bools
    follows_ground: Bools
    may_cut: Bools
    may_fill: Bools
    has_slopes: Bools
    is_rounded: Bools

    # The rest depends on other edits or on the ground. A plan fills it in.
    pass_index: Ints  # the pass, counted from 0
    level: Floats
    surface: Objects  # a Surface of heights above the level, or None
    rim: Objects  # the edges that the transition starts from, with heights above the level
    has_uneven_rim: Bools  # if so, the rim is the footprint's outline; if not, it is `edges`
    extent: Floats  # how far from the footprint the transition goes
    daylight: Objects  # where side slopes lie
    spill_share: Floats  # how much of their depth they have where they would not reach from...
    unspilled_level: Floats  # ...this level, a hair away; only for a balance
    reach: Floats  # a box around every cell that may change; NaN if none
    status: Ints

    @classmethod
    def placed(cls, edits: Edits, ground: Ground) -> Earthworks:
        count, scale = len(edits), ground.scale
        spine, footprint, radius = _shapes(edits, ground)
        bounds = shapely.bounds(footprint).reshape(count, 4)
        metric = _metric_of(bounds, scale)
        edges = flat_edges(np.where(radius > 0, spine, footprint))
        width = np.where(
            np.isnan(edits.width), DEFAULT_WIDTH_IN_CELLS * metric.long_side, edits.width
        )
        is_tilted = (edits.grade != 0) & np.isin(edits.target, FLAT_TARGETS)
        tilt = np.zeros((count, 4))
        tilt[is_tilted] = _tilts(edits.take(is_tilted), footprint[is_tilted], ground)
        has_transition = edits.target != "fractal_fill"
        has_slopes = (edits.transition == "slope") & has_transition
        return cls(
            **{**vars(edits), "width": width},
            spine=spine,
            footprint=footprint,
            bounds=bounds,
            edges=edges,
            radius=radius,
            cell_side=scale.shortest_side(bounds + np.outer(width / metric.short_side, _OUTWARD)),
            cell_diagonal=metric.diagonal,
            collar=COLLAR_IN_CELLS * metric.long_side,
            cut_run=edits.cut_slope * ground.z_factor,
            fill_run=edits.fill_slope * ground.z_factor,
            tilt=tilt,
            is_tilted=is_tilted,
            follows_ground=np.isin(edits.target, FOLLOWING_TARGETS),
            may_cut=edits.operation != "fill",
            may_fill=edits.operation != "cut",
            has_slopes=has_slopes,
            is_rounded=edits.transition == "smooth",
            pass_index=np.zeros(count, int),
            level=np.zeros(count),
            surface=np.full(count, None),
            rim=edges.copy(),
            has_uneven_rim=np.zeros(count, bool),
            extent=np.where(has_transition & ~has_slopes, width, 0),
            daylight=np.full(count, None),
            spill_share=np.ones(count),
            unspilled_level=np.zeros(count),
            reach=np.full((count, 4), np.nan),
            status=np.zeros(count, int),
        )

    @property
    def has_surface(self) -> Bools:
        return np.fromiter((surface is not None for surface in self.surface), bool, len(self))

    @property
    def is_applied(self) -> Bools:
        return self.status & int(NOT_APPLIED) == 0

    @property
    def rim_radius(self) -> Floats:
        return np.where(self.has_uneven_rim, 0, self.radius)

    def boxes(self, distance: Floats) -> Floats:
        """Boxes around the ground within a distance of each footprint."""
        # The polygon of a line or a point falls a little short of its true footprint.
        return self.bounds + np.outer((distance + self.radius / 50) / self.cell_side + 1, _OUTWARD)

    def metric(self, row: int, scale: GroundScale) -> Metric:
        return Metric(*(value[0] for value in _metric_of(self.bounds[[row]], scale)))

    def relief(self, edit: Ints, x: Floats, y: Floats) -> Floats:
        """The targets' heights above their levels, at points given with their edits."""
        pivot_x, pivot_y, per_x, per_y = (column[edit] for column in self.tilt.T)
        relief = (x - pivot_x) * per_x + (y - pivot_y) * per_y
        on_surface = np.flatnonzero(self.has_surface[edit])
        for row, members in groups(edit[on_surface]):
            points = on_surface[members]
            relief[points] = sampled(self.surface[row], x[points], y[points])
        return relief


def sampled(surface: Surface, x: Floats, y: Floats) -> Floats:
    """A few points at a time, since a surface may need dozens of numbers for each."""
    chunks = [slice(start, start + _POINTS_AT_ONCE) for start in range(0, len(x), _POINTS_AT_ONCE)]
    return np.concatenate([np.empty(0), *(surface(x[chunk], y[chunk]) for chunk in chunks)])


_OUTWARD = np.array([-1, -1, 1, 1])


def _metric_of(bounds: Floats, scale: GroundScale) -> Metric:
    return scale.at((bounds[:, 0] + bounds[:, 2]) / 2, (bounds[:, 1] + bounds[:, 3]) / 2)


def _shapes(edits: Edits, ground: Ground) -> tuple[Objects, Objects, Floats]:
    """Each edit's spine, footprint and radius."""

    def to_cells(xyz: Floats) -> Floats:
        xyz[:, 0], xyz[:, 1] = ground.grid.to_cells(xyz[:, 0], xyz[:, 1])
        return xyz

    scale = ground.scale
    spine = shapely.transform(edits.geometry, to_cells, include_z=True)
    if not scale.is_uniform:
        # Each edge is measured at one scale, so none may be long enough to span several.
        longest = np.maximum(min(scale.spacing) / 4, shapely.length(spine) / 10_000)
        spine = shapely.segmentize(spine, longest)
    metric = _metric_of(shapely.bounds(spine).reshape(-1, 4), scale)
    radius = np.fmax(edits.footprint_width, metric.diagonal * (1 + 1e-6)) / 2
    is_area = shapely.get_dimensions(spine) == 2
    footprint = spine.copy()
    footprint[~is_area] = _buffered(
        spine[~is_area], radius[~is_area], Metric(*(value[~is_area] for value in metric))
    )
    for row in np.flatnonzero(
        shapely.get_type_id(spine) == shapely.GeometryType.GEOMETRYCOLLECTION
    ):
        parts = single_parts(spine[[row]])
        is_polygon = shapely.get_dimensions(parts) == 2
        radii = np.where(is_polygon, 0, radius[row])
        footprint[row] = shapely.union_all(
            _buffered(parts, radii, Metric(*(np.full(len(parts), value[row]) for value in metric)))
        )
        parts[is_polygon] = shapely.boundary(parts[is_polygon])
        spine[row] = shapely.geometrycollections(single_parts(parts))
    return spine, footprint, np.where(is_area, 0, radius)


def _buffered(shapes: Objects, radius: Floats, metric: Metric) -> Objects:
    """Buffers that are round on the ground."""

    def converted(shapes: Objects, convert: Callable[..., tuple[Floats, Floats]]) -> Objects:
        xy, shape = shapely.get_coordinates(shapes, return_index=True)
        at_vertices = Metric(*(value[shape] for value in metric))
        return shapely.set_coordinates(shapes.copy(), np.column_stack(convert(at_vertices, *xy.T)))

    on_ground = converted(shapes, Metric.to_ground)
    buffers = shapely.buffer(on_ground, radius, quad_segs=_SEGMENTS_PER_QUARTER_CIRCLE)
    return converted(buffers, Metric.to_cells)


def _tilts(edits: Edits, footprint: Objects, ground: Ground) -> Floats:
    x, y = shapely.get_coordinates(shapely.centroid(footprint)).T
    metric = ground.scale.at(x, y)
    _, a, b, _, c, d = ground.grid.transform
    handedness = np.sign(a * d - b * c)
    north = np.array(metric.to_ground(-b * handedness, a * handedness))
    north /= np.hypot(*north)
    east = np.array([north[1], -north[0]]) * handedness
    aspect = np.radians(edits.aspect)
    rise = -(east * np.sin(aspect) + north * np.cos(aspect)) * edits.grade / 100 / ground.z_factor
    return np.column_stack([x, y, rise[0] * metric.a, rise[0] * metric.b + rise[1] * metric.c])
