"""The outlines of footprints: the ground along them, and the targets' heights along them."""

from __future__ import annotations

import numpy as np
import shapely

from ...arrays import Bools, Floats, Ints, Objects, groups
from ...grid import Window
from ...ground import Ground
from ..earthworks import Earthworks
from ..geometry.edges import edges_along, paths_of

_STRAIGHT = 1e-7  # the most that heights or positions bend at a vertex that can be left out


def lowest_on_outlines(works: Earthworks, ground: Ground) -> Floats:
    """For each edit; NaN where all of its outline is off the ground."""
    outlines = shapely.boundary(works.footprint)
    on_grid = shapely.clip_by_rect(outlines, *ground.grid.window.padded(1))
    xy, edit = shapely.get_coordinates(shapely.segmentize(on_grid, 0.25), return_index=True)
    lowest = np.full(len(works), np.nan)
    np.fmin.at(lowest, edit, ground.sample(*xy.T))
    return lowest


def set_uneven_rims(works: Earthworks, ground: Ground) -> None:
    """Gives the targets' heights to the rims of edits along which they vary."""
    is_uneven = (works.is_tilted | works.has_surface) & ~works.follows_ground & works.is_applied
    rows = np.flatnonzero(is_uneven & (works.has_slopes | (works.extent > 0)))
    if not len(rows):
        return
    outlines = works.footprint[rows]
    is_curved = works.has_surface[rows]
    outlines[is_curved] = _densified(outlines[is_curved], ground.grid.window)
    vertices, path, shape = paths_of(outlines)
    x, y, edit = vertices[:, 0], vertices[:, 1], rows[shape]
    heights = works.relief(edit, x, y)
    # Where a surface has no height the ground is kept, so the transition starts from that.
    lacking = np.flatnonzero(np.isnan(heights))
    heights[lacking] = ground.sample(x[lacking], y[lacking]) - works.level[edit[lacking]]
    _bridge_gaps(heights, shape)
    vertices[:, 2] = heights
    keep = _bends(vertices, path)
    works.rim[rows] = edges_along(vertices[keep], path[keep], shape[keep], len(rows))
    works.has_uneven_rim[rows] = True


def _densified(outlines: Objects, grid: Window) -> Objects:
    """With a vertex at every cell, or as near that as an outline far beyond the grid allows."""
    most_vertices = 100 * (grid.width + grid.height)
    return shapely.segmentize(outlines, np.maximum(1, shapely.length(outlines) / most_vertices))


def _bridge_gaps(heights: Floats, shape: Ints) -> None:
    affected = np.flatnonzero(np.isin(shape, shape[np.isnan(heights)]))
    for _, members in groups(shape[affected]):
        members = affected[members]
        known = members[~np.isnan(heights[members])]
        heights[members] = np.interp(members, known, heights[known]) if len(known) else 0


def _bends(vertices: Floats, path: Ints) -> Bools:
    keep = np.ones(len(path), bool)
    keep[1:-1] = (np.abs(np.diff(vertices, 2, axis=0)) > _STRAIGHT).any(axis=1)
    keep[1:-1] |= path[2:] != path[:-2]
    return keep
