"""The targets that are neither flat nor a plain offset."""

from __future__ import annotations

from typing import Any

import numpy as np
import shapely

from ..arrays import Floats, Ints, groups, objects
from ..grid import Metric, Window
from ..ground import Ground
from .earthworks import Earthworks, Status, sampled
from .geometry.edges import edges_along, paths_of
from .geometry.spans import Spans
from .site import Surface, Survey
from .targets import fractal_targets
from .targets.membrane import Membrane
from .targets.vertex_heights import across_rings, along_edges


def set_surface(works: Earthworks, row: int, survey: Survey) -> None:
    """Gives one edit its surface, or a status that says why it has none."""
    target, ground = works.target[row], survey.ground
    one, metric = works.take(np.array([row])), works.metric(row, ground.scale)
    surface: Surface | None
    if target == "vertex_z":
        surface = _through_vertices(works.spine[row], metric)
    elif target == "surface":
        surface = survey.surface if _meets_surface(one, survey) else None
    elif target == "fractal_relief":
        surface, works.level[row] = fractal_targets.relief(one, metric, survey), 0
    elif shapely.get_dimensions(works.spine[row]) == 1 and target == "interpolate":
        surface = _even_grade(works.spine[row], metric, ground)
    else:
        surface = _interpolated(one, metric, survey)
    works.surface[row] = surface
    if surface is None:
        works.status[row] = Status.MISSES_SURFACE if target == "surface" else Status.NO_GROUND


def _through_vertices(spine: Any, metric: Metric) -> Surface:
    edges = edges_along(*paths_of(objects([spine])), 1)[0]
    return (across_rings if shapely.get_dimensions(spine) == 2 else along_edges)(edges, metric)


def _even_grade(spine: Any, metric: Metric, ground: Ground) -> Surface | None:
    """Each line at one grade between the ground at its ends, or the nearest to them there is."""
    if shapely.get_type_id(spine) == shapely.GeometryType.MULTILINESTRING:
        spine = shapely.line_merge(spine)

    vertices, path, shape = paths_of(
        objects([shapely.segmentize(spine, max(1, spine.length / 1e6))])
    )
    x, y, heights = vertices.T
    chainage = np.append(0, np.cumsum(np.hypot(*metric.to_ground(np.diff(x), np.diff(y)))))
    heights[:] = ground.sample(x, y)
    for _, members in groups(path):
        known = members[~np.isnan(heights[members])]
        if len(known):
            ends = known[[0, -1]]
            heights[members] = np.interp(chainage[members], chainage[ends], heights[ends])
    graded = ~np.isnan(heights)
    if not graded.any():
        return None
    return along_edges(edges_along(vertices[graded], path[graded], shape[graded], 1)[0], metric)


def _interpolated(one: Earthworks, metric: Metric, survey: Survey) -> Surface | None:
    ground = survey.ground
    footprint = shapely.clip_by_rect(one.footprint[0], *ground.grid.window.padded(1))
    if footprint.is_empty:
        return None
    membrane = Membrane(footprint, metric)
    ring = ground.cells(membrane.cols, membrane.rows)
    if np.isnan(ring).all():
        return None
    smooth = membrane.surface(membrane.stretched(ring))
    if one.target[0] == "interpolate":
        return smooth
    detail = fractal_targets.detail(one, membrane, metric, survey)
    return lambda x, y: smooth(x, y) + detail(x, y)


def _meets_surface(one: Earthworks, survey: Survey) -> bool:
    surface = survey.surface
    if surface is None:
        return False

    def has_heights(x: Floats, y: Floats) -> bool:
        return not np.isnan(sampled(surface, x, y)).all()

    def inspect(_: Ints, window: Window) -> bool:
        return has_heights(*Spans.of(one, window, survey.ground.scale).centres())

    return has_heights(*shapely.get_coordinates(one.footprint).T) or any(
        found for _, found in survey.visit(one.bounds, inspect)
    )
