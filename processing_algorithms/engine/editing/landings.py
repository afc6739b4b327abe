"""Where lines end on the platforms, or cross the roads, that were made before them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import shapely

from ..arrays import Floats, Ints, Objects, groups, runs
from ..grid import GroundScale
from .crown import fall_at
from .geometry.boxes import meeting
from .geometry.edges import RADIUS, X0, X1, Y0, Y1, flattened
from .geometry.footprints import OUTWARD
from .geometry.junctions import crossing_chainages, network_of
from .geometry.network import Network, end_places, quantised
from .site import Site
from .solved import Solved
from .transitions.rims import outlines_of


def road_network(per_piece: Objects, edit: Ints, site: Site) -> Network:
    """A line that crosses an earlier road ends on it from either side, so it meets its level."""
    network = network_of(per_piece, edit, site.ground.scale, closes_loops=True)
    if not len(network.edges) or (paved := site.paved()) is None or not paved.placed.is_road.any():
        return network
    roads = flattened(paved.footprints.edges[paved.placed.is_road])[0].T
    return network.split_at(crossing_chainages(network, roads), is_parted=True)


class Landings(NamedTuple):
    """For both ends of each chain. The heights are NaN unless it is free and on paved ground."""

    length: Floats  # of the line on that; 0 if it never leaves it
    at_end: Floats  # its height
    at_edge: Floats
    tilt: Floats  # its rise per cell in x and y; 0 elsewhere

    @classmethod
    def of(cls, network: Network, site: Site) -> Landings:
        shape, scale = network.nodes.shape, site.ground.scale
        at_end, at_edge = np.full((2, *shape), np.nan)
        found = cls(np.zeros(shape), at_end, at_edge, np.zeros((*shape, 2)))
        if (paved := site.paved()) is None:
            return found
        chain, side = np.nonzero(network.is_free)
        own = network.outer_edges[chain, side]
        places = end_places(network.edges)[2 * own + side]
        reach = network.edges[own, RADIUS] / scale.at(*places.T).long_side
        boxes = np.tile(places, 2) + np.outer(reach, OUTWARD)
        end, row = meeting(boxes, paved.footprints.bounds)
        distance = shapely.distance(shapely.points(places[end]), paved.footprints.plan[row])
        distance = (distance - (paved.footprints.radius / paved.footprints.cell_side)[row]).clip(0)
        # Of those that the end's footprint touches: the nearest, a platform, and the topmost.
        is_road, pass_index = paved.placed.is_road[row], paved.stacking.pass_index[row]
        order = np.lexsort((-row, -pass_index, is_road, distance, end))
        order = order[(distance <= reach[end])[order]]
        order = order[runs(end[order])[0]]
        for edit, members in groups(paved.stacking.edit[row[order]]):
            pieces, ends = paved[paved.stacking.edit == edit], end[order[members]]
            where = chain[ends], side[ends]
            (area,) = outlines_of(pieces.footprints, pieces.stacking.edit, scale)
            start = network.extents[where]
            edge = np.array([_leaving(network, *each, area) for each in zip(*where, strict=True)])
            x, y, _ = network.points(np.append(start, edge)).T
            found.length[where] = np.abs(edge - start)
            heights, tilts = _surface_at(pieces.joined()[0], x, y, scale)
            at_end[where], at_edge[where] = heights.reshape(2, -1)
            found.tilt[where] = tilts[: len(ends)]
        found.length[found.length.sum(axis=1) >= network.lengths] = 0
        at_edge[found.length == 0] = at_end[found.length == 0]
        return found


def _surface_at(edit: Solved, x: Floats, y: Floats, scale: GroundScale) -> tuple[Floats, Floats]:
    """Its heights, and the tilts that it would have without a crown."""
    first = np.zeros(len(x), np.int64)
    step = np.maximum(edit.footprints.radius / edit.footprints.cell_side, 1)
    east, west, south, north, here = (
        edit.formation.relief(first, x + across * step, y + down * step, scale)
        for across, down in ((1, 0), (-1, 0), (0, 1), (0, -1), (0, 0))
    )
    here -= fall_at(edit, first, x, y, scale) if edit.has_fall.any() else 0
    return edit.formation.level + here, np.column_stack([east - west, south - north]) / (2 * step)


def _leaving(network: Network, chain: int, side: int, area: shapely.Geometry) -> float:
    """The chainage at which a chain, followed from one end, is first outside an area."""
    first, last = network.outer_edges[chain]
    edges = network.edges[first : last + 1]
    vertices = np.vstack([edges[:, [X0, Y0]], edges[-1, [X1, Y1]]])
    line = shapely.linestrings(vertices)
    outside = shapely.points(shapely.get_coordinates(shapely.difference(line, area)))
    if not len(outside):
        return float(network.extents[chain, side])
    along = shapely.line_locate_point(line, outside)
    in_cells = np.append(0, np.cumsum(np.hypot(*np.diff(vertices, axis=0).T)))
    chainage = np.append(network.start[first : last + 1], network.extents[chain, 1])
    return float(quantised(np.interp(along.max() if side else along.min(), in_cells, chainage)))
