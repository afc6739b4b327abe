"""Cut and fill by feature."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints, distinct, integers, locate
from ..grid import GroundScale, Window
from .applying import DETAILED_COST, Grading
from .geometry import patches
from .geometry.edges import Frames, flattened
from .geometry.nearest import Nearest
from .geometry.spans import Spans
from .outcomes import Outcomes
from .plan import Plan
from .volumes import cell_areas


class Figures(NamedTuple):
    """What one feature did. Only a flat target has a level."""

    level: float | None
    cut: float
    fill: float
    net: float
    area: float
    cut_depth: float
    fill_depth: float
    bank_slope: float | None  # the run per rise of a bank that is steeper than was asked


class Quantities:
    """What each of a plan's features did to the ground of its pass, summed over windows."""

    def __init__(self, plan: Plan, outcomes: Outcomes) -> None:
        self.plan, self.outcomes, self.lock = plan, outcomes, threading.Lock()
        self.sums = np.zeros((3, len(plan.pieces)))  # cut, fill and area
        self.depths = np.zeros((2, len(plan.pieces)))  # of cut and fill

    def counting(self, window: Window) -> _Counter:
        """Counts the cells of this window only, and only where the source has data."""
        return _Counter(self, window, ~np.isnan(self.plan.ground.read(window)))

    def figures(self, rows: Ints | slice = slice(None)) -> dict[int, Figures]:
        """By id."""
        pieces, ground, bank = self.plan.pieces, self.plan.ground, self.outcomes.bank
        has_level = pieces.placed.whose_target(lambda target: target.has_level) & pieces.is_applied
        nothing = np.full(len(pieces), None)
        level = np.where(has_level, pieces.formation.level * ground.sign, nothing)
        slope = np.where(bank > 0, 1 / np.maximum(bank * ground.z_factor, 1e-30), nothing)
        cut, fill, area = self.sums
        columns = level, cut, fill, fill - cut, area, *self.depths, slope
        figures = map(Figures, *(column[rows].tolist() for column in columns))
        return dict(zip(pieces.id[rows].tolist(), figures, strict=True))


@dataclass
class _Counter:
    totals: Quantities
    window: Window
    has_data: Bools
    cost: int = DETAILED_COST

    def see(self, grading: Grading, ground: Floats) -> None:
        totals, part, dem = self.totals, grading.footprints.window, self.totals.plan.ground
        if not (common := part.clipped(self.window)).cells:
            return
        totals.outcomes.see(grading, ground)
        areas, change = np.zeros(part.shape, np.float32), ground.copy()
        areas[common.within(part)] = self.has_data[common.within(self.window)]
        areas *= cell_areas(part, dem)
        grading.apply(change)
        change -= ground
        edit, cells, share = _shares(grading)
        rise, area = change.take(cells), areas.take(cells) * share
        counted = np.flatnonzero((area > 0) & (rise != 0))
        piece = _nearest_pieces(grading, edit[counted], cells[counted], dem.scale)
        rise, area, count = rise[counted].astype(float), area[counted], len(grading.pieces)
        volume = rise * area * dem.z_factor
        sums = [
            np.bincount(piece, v, count)
            for v in (np.maximum(-volume, 0), np.maximum(volume, 0), area)
        ]
        depths = np.zeros((2, count))
        np.maximum.at(depths[0], piece, -rise)
        np.maximum.at(depths[1], piece, rise)
        rows = grading.pieces.stacking.row
        with totals.lock:
            totals.sums[:, rows] += sums
            totals.depths[:, rows] = np.maximum(totals.depths[:, rows], depths)


def _shares(grading: Grading) -> tuple[Ints, Ints, Floats]:
    """Edits, cells and shares. A footprint's cell is its edit's, and others go by the weights."""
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
