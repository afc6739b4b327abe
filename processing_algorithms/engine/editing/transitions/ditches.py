"""Where a ditch stays open, so that it does not moat a road's end or its way onto a platform."""

from __future__ import annotations

import numpy as np

from ...arrays import Floats, Ints, Objects, distinct, floored, lengths, owners, ranges, split
from ...grid import GroundScale
from ..geometry import patches
from ..geometry.edges import RADIUS, Frames, flattened
from ..geometry.junctions import network_of
from ..geometry.nearest import Nearest
from ..landings import Landings
from ..site import Site
from ..solved import Solved
from .sections import column

_TAPER = 4  # in widths of the ditch


def mouths_of(pieces: Solved, edit: Ints, site: Site) -> Objects:
    """For each edit, discs that cover its lines' free ends and what of them lies on platforms."""
    count, is_line = int(edit[-1]) + 1, pieces.footprints.dimension == 1
    edges, edit = pieces.footprints.edges[is_line], edit[is_line]
    discs, owner = np.empty((0, 7)), edit[:0]
    if len(edit) and len(
        (network := network_of(edges, edit, site.ground.scale, closes_loops=True)).edges
    ):
        chain, side = np.nonzero(network.is_free)
        landed, outer = (
            Landings.of(network, site).length[chain, side],
            network.outer_edges[chain, side],
        )
        steps = floored(np.ceil(2 * landed / network.edges[outer, RADIUS]))
        end = owners(steps + 1)
        way = ranges(np.zeros_like(steps), steps + 1) / np.maximum(steps, 1)[end] * landed[end]
        chainage = network.extents[chain, side][end] + np.round(way * (1 - 2 * side[end]) * 64) / 64
        chainage = chainage.clip(*network.extents[chain[end]].T)
        centres, at = network.points(chainage), network.edge_at(chainage)
        discs, owner = (
            np.column_stack([centres, centres, network.edges[at, RADIUS]]),
            edit[network.piece[at]],
        )
    return split(discs[np.argsort(owner, kind="stable")], np.bincount(owner, minlength=count))


def ditch_depths(edits: Solved, keys: Ints, scale: GroundScale) -> Floats:
    """For the cells of ascending patches."""
    edit, profiles, mouths = patches.edit_of(keys), edits.profiles, edits.transitions.mouths
    depths = column(profiles.ditch_depth[edit]).repeat(patches.CELLS, axis=1)
    ditched = distinct(edit[profiles.ditch_depth[edit] > 0])
    ditched = ditched[lengths(mouths[ditched]) > 0]
    if len(rows := np.flatnonzero(np.isin(edit, ditched))):
        discs, owner = flattened(mouths[ditched])
        distance = Nearest.at(Frames.of(discs, scale), ditched[owner], keys[rows]).distances()
        width = 2 * depths[rows] * column(profiles.cut_run[edit[rows]])
        depths[rows] *= np.clip((distance / width - 1) / _TAPER, 0, 1)
    return depths
