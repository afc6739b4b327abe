"""Cut and fill by feature."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, distinct, integers, locate
from ..grid import GroundScale, Window
from ..ground import Ground, part_of
from ..work import Work
from .applying import DETAILED_COST, Grading
from .geometry import patches
from .geometry.edges import Frames, flattened
from .geometry.nearest import Nearest
from .geometry.spans import Spans
from .outcomes import Outcomes
from .plan import Plan


class Quantities:
    """What each of a plan's features did to the ground of its pass, summed over windows."""

    def __init__(self, plan: Plan, outcomes: Outcomes, source: Ground | None = None) -> None:
        """The source is the plan's ground, unless that has been edited already."""
        self.plan, self.outcomes, self.lock = plan, outcomes, threading.Lock()
        self._source = source or plan.ground
        self.sums = np.zeros((5, len(plan.pieces)))  # cut, fill, topsoil, area and the footprint's
        self.depths = np.zeros((2, len(plan.pieces)))  # of cut and fill

    def counting(self, window: Window) -> _Counter:
        """Counts the cells of this window only, and only where the source has data."""
        return _Counter(self, window, self._source.read(window))

    def count(self, windows: Sequence[Window], work: Work) -> None:
        def count_one(window: Window) -> None:
            self.plan.before_and_after(window, work, self.counting(window))

        work.map(count_one, windows)


@dataclass
class _Counter:
    totals: Quantities
    window: Window
    source: Floats
    cost: int = DETAILED_COST

    def see(self, grading: Grading, ground: Floats) -> None:
        totals, part, dem = self.totals, grading.footprints.window, self.totals.plan.ground
        if not part.clipped(self.window).cells:
            return
        totals.outcomes.see(grading, ground)
        source, change = part_of(self.source, self.window, part), ground.copy()
        areas = dem.cell_areas(part) * ~np.isnan(source)
        grading.apply(change)
        change -= ground
        edit, cells, share, inside = _shares(grading)
        rise, area = change.take(cells), areas.take(cells) * share
        counted = np.flatnonzero((area > 0) & ((rise != 0) | (integers(len(cells)) < inside)))
        cells, rise, area = cells[counted], rise[counted].astype(float), area[counted]
        piece, count = (
            _nearest_pieces(grading, edit[counted], cells, dem.scale),
            len(grading.pieces),
        )

        disturbed = area * (rise != 0)
        topsoil = totals.plan.earthworks.topsoil_on(ground.take(cells), source.take(cells))
        stripped = disturbed * dem.z_factor * (0 if topsoil is None else topsoil)
        volume = rise * area * dem.z_factor + stripped
        amounts = np.maximum(-volume, 0), np.maximum(volume, 0), stripped, disturbed
        sums = [np.bincount(piece, v, count) for v in (*amounts, area * (counted < inside))]
        depths = np.zeros((2, count))
        np.maximum.at(depths[0], piece, 0 - rise)  # never a negative zero
        np.maximum.at(depths[1], piece, rise)
        rows = grading.pieces.stacking.row
        with totals.lock:
            totals.sums[:, rows] += sums
            totals.depths[:, rows] = np.maximum(totals.depths[:, rows], depths)


def _shares(grading: Grading) -> tuple[Ints, Ints, Floats, int]:
    """Edits, cells and shares, and how many of the first are in footprints.

    A footprint's cell is its edit's, and others go by the weights.
    """
    footprints, window = grading.footprints, grading.footprints.window
    owner = np.full(window.cells, -1, np.int32)
    owner[grading.cells] = np.repeat(footprints.edit, footprints.lengths)
    inside = np.flatnonzero(owner >= 0)

    keys, weight = grading.blends.keys, grading.blends.weight
    if (slopes := grading.slopes) is not None:
        keys = np.append(keys, slopes.keys)
        weight = np.concatenate([weight, slopes.weights(grading.edits)])
    blocks = patches.Blocks(keys)
    total = blocks.fold(np.add, weight)[locate(blocks.keys, patches.block_of(keys))]
    cells = patches.gather(integers(window.cells), window, keys)
    outside = (weight > 0) & (owner[cells] < 0)
    return (
        np.concatenate([owner[inside], patches.edit_of(keys).repeat(outside.sum(axis=1))]),
        np.concatenate([inside, cells[outside]]),
        np.concatenate([np.ones(len(inside)), weight[outside] / total[outside]]),
        len(inside),
    )


def _nearest_pieces(grading: Grading, edit: Ints, cells: Ints, scale: GroundScale) -> Ints:
    """For cells of edits: the polygon that holds each, or else the nearest piece."""
    edit_of_piece = grading.edit_of_piece
    own = grading.pieces.footprints
    window = grading.footprints.window
    piece = np.searchsorted(edit_of_piece, edit)
    is_joined = np.bincount(edit_of_piece) > 1
    if not len(shared := np.flatnonzero(is_joined[edit])):
        return piece
    edit, cells = edit[shared], cells[shared]
    row, col = np.divmod(cells, window.width)
    keys, place = patches.holding(edit, col + window.left, row + window.top)
    edges, piece_of_edge = flattened(own.edges)
    nearest = Nearest.at(Frames.of(edges, scale), edit_of_piece[piece_of_edge], distinct(keys))
    piece[shared] = piece_of_edge[nearest.nearest_edges()[locate(nearest.keys, keys), place]]

    polygons = np.flatnonzero(is_joined[edit_of_piece] & (own.dimension == 2))
    spans = Spans.of(own[polygons], window, scale)
    holder = np.full(window.cells, -1, np.int64)
    holder[spans.cells()] = polygons[spans.edit].repeat(spans.lengths)
    is_held = (holder[cells] >= 0) & (edit_of_piece[holder[cells]] == edit)
    piece[shared[is_held]] = holder[cells[is_held]]
    return piece
