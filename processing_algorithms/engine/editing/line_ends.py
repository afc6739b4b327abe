"""The ends of lines, toward which a ditch closes and a crown gives way."""

from __future__ import annotations

import numpy as np

from ..arrays import Ints, Objects, floored, owners, ranges, split
from .crown import TILT
from .geometry.edges import RADIUS
from .landings import Landings, road_network
from .site import Site
from .solved import Solved


def discs_at_ends(pieces: Solved, edit: Ints, site: Site, *, landed_only: bool = False) -> Objects:
    """For each edit, discs that cover its lines' free ends and what of them is on paved ground."""
    count, is_line = int(edit[-1]) + 1, pieces.footprints.dimension == 1
    edges, edit = pieces.footprints.edges[is_line], edit[is_line]
    discs, owner = np.empty((0, 7)), edit[:0]
    if len(edit) and len((network := road_network(edges, edit, site)).edges):
        landings = Landings.of(network, site)
        chain, side = np.nonzero(~np.isnan(landings.at_end) if landed_only else network.is_free)
        landed, outer = landings.length[chain, side], network.outer_edges[chain, side]
        steps = floored(np.ceil(2 * landed / network.edges[outer, RADIUS]))
        end = owners(steps + 1)
        way = ranges(np.zeros_like(steps), steps + 1) / np.maximum(steps, 1)[end] * landed[end]
        chainage = network.extents[chain, side][end] + np.round(way * (1 - 2 * side[end]) * 64) / 64
        chainage = chainage.clip(*network.extents[chain[end]].T)
        centres, at = network.points(chainage), network.edge_at(chainage)
        discs = np.column_stack([centres, centres, network.edges[at, RADIUS]])
        discs[:, TILT], owner = landings.tilt[chain, side][end], edit[network.piece[at]]
    return split(discs[np.argsort(owner, kind="stable")], np.bincount(owner, minlength=count))
