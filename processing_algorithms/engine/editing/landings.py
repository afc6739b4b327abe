"""Where lines end on platforms that were made before them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import shapely

from ..arrays import Floats, groups, runs
from .geometry.boxes import meeting
from .geometry.edges import RADIUS, X0, X1, Y0, Y1
from .geometry.footprints import OUTWARD
from .geometry.network import Network, end_places, quantised
from .site import Site


class Landings(NamedTuple):
    """For both ends of each chain. The heights are NaN unless it is free and on a platform."""

    length: Floats  # of the line on the platform; 0 if it never leaves it
    at_end: Floats  # the platform's height
    at_edge: Floats

    @classmethod
    def of(cls, network: Network, site: Site) -> Landings:
        shape, scale = network.nodes.shape, site.ground.scale
        found = cls(np.zeros(shape), np.full(shape, np.nan), np.full(shape, np.nan))
        if (platforms := site.platforms()) is None:
            return found
        chain, side = np.nonzero(network.is_free)
        own = network.outer_edges[chain, side]
        places = end_places(network.edges)[2 * own + side]
        reach = network.edges[own, RADIUS] / scale.at(*places.T).long_side
        boxes = np.tile(places, 2) + np.outer(reach, OUTWARD)
        end, row = meeting(boxes, platforms.footprints.bounds)
        distance = shapely.distance(shapely.points(places[end]), platforms.footprints.plan[row])
        # Of those that the end's footprint touches, the nearest and then the topmost.
        order = np.lexsort((-row, -platforms.stacking.pass_index[row], distance, end))
        order = order[(distance <= reach[end])[order]]
        order = order[runs(end[order])[0]]
        for edit, members in groups(platforms.stacking.edit[row[order]]):
            area = shapely.union_all(platforms.footprints.plan[platforms.stacking.edit == edit])
            for index, on in zip(end[order[members]], row[order[members]], strict=True):
                where = chain[index], side[index]
                ends = network.extents[where], _leaving(network, *where, area)
                x, y, _ = network.points(np.array(ends)).T
                formation = platforms.formation[on : on + 1]
                heights = formation.level + formation.relief(np.zeros(2, np.int64), x, y, scale)
                found.length[where] = abs(ends[1] - ends[0])
                found.at_end[where], found.at_edge[where] = heights
        found.length[found.length.sum(axis=1) >= network.lengths] = 0
        found.at_edge[found.length == 0] = found.at_end[found.length == 0]
        return found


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
