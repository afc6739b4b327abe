"""Exact distance from cells to the nearest of many edges.

Squares of cells are split as a quadtree. Each keeps only the edges that can be nearest to one of
its cells, and all (square, edge) pairs of all edits travel together in flat arrays. What is left
at the level of patches is measured cell by cell.

A search may be `lifted`: it then minimises distance plus the height of the edge's point, which
gives the envelope of cones standing on the edges.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...arrays import (
    Bools,
    Floats,
    Ints,
    distinct,
    groups,
    locate,
    owners,
    ranges,
    run_starts,
    runs,
)
from . import patches
from .edges import Frames
from .patches import CELLS, SIDE
from .spans import Spans

_PAIRS_AT_ONCE = 4096  # their cells' values stay in the processor's cache
_FEW_EDGES = 8
_STEPS = np.arange(SIDE, dtype=np.float32)[:, None] - (SIDE - 1) / 2


class Band(NamedTuple):
    """The ground around footprints, out to each edit's reach from its edges."""

    footprints: Spans
    reach: Floats
    is_outlined: Bools  # whether the edges bound the footprint, or run along its middle


class _Squares(NamedTuple):
    keys: Ints
    counts: Ints
    edges: Ints  # each square's candidates in turn

    def where(self, keep: Bools) -> _Squares:
        if keep.all():
            return self
        return _Squares(self.keys[keep], self.counts[keep], self.edges[keep.repeat(self.counts)])

    def quartered(self) -> _Squares:
        col, row = patches.place_of(self.keys)
        first = patches.keys_of(patches.edit_of(self.keys), 2 * col, 2 * row)
        below = first + patches.NEXT_ROW
        keys = np.concatenate([first, first + 1, below, below + 1])
        return _Squares(keys, np.concatenate([self.counts] * 4), np.concatenate([self.edges] * 4))


@dataclass(frozen=True)
class Nearest:
    """For each patch, the edges among which its cells find their nearest."""

    frames: Frames
    lifted: bool
    keys: Ints  # ascending
    firsts: Ints
    counts: Ints
    edges: Ints

    @classmethod
    def within(cls, frames: Frames, edit: Ints, boxes: Floats, band: Band) -> Nearest:
        """The patches of the band's window that have cells in the band.

        Each edit has a box in cells that holds its band. Distances past it may be too long.
        """
        window = band.footprints.window
        boxes = np.clip(boxes, window[:2] * 2, window[2:] * 2) / SIDE
        boxes = np.hstack([np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])]).astype(int)
        return _Search(frames, edit, boxes, band).run()

    @classmethod
    def at(cls, frames: Frames, edit: Ints, keys: Ints, *, lifted: bool = False) -> Nearest:
        """Exactly these ascending patches. The edit of each must have an edge."""
        starts, _ = runs(patches.edit_of(keys))
        corners = patches.boxes_of(keys) // SIDE
        boxes = np.zeros((edit.max(initial=0) + 1, 4), int)
        boxes[patches.edit_of(keys[starts])] = np.hstack(
            [
                np.minimum.reduceat(corners[:, :2], starts),
                np.maximum.reduceat(corners[:, 2:], starts),
            ]
        )
        return _Search(frames, edit, boxes, keys, lifted).run()

    def distances(self) -> Floats:
        """For each cell the least distance or, if lifted, the least distance plus height."""
        result = np.empty((len(self.keys), CELLS), np.float32)
        for members, pairs in self._batches():
            if self.lifted:
                result[members] = pairs.least(pairs.lifted_distances()).T
            else:
                result[members] = pairs.least(pairs.squared_distances()).T
        return result if self.lifted else np.sqrt(result, out=result)

    def distances_and_heights(self) -> tuple[Floats, Floats]:
        """For each cell, the distance to the nearest point of an edge and the height there."""
        squared, heights = np.empty((2, len(self.keys), CELLS), np.float32)
        for members, pairs in self._batches():
            candidates = pairs.squared_distances()
            least = pairs.least(candidates)
            is_nearest = candidates.reshape(CELLS, -1, len(members)) == least[:, None]
            squared[members] = least.T
            heights[members] = pairs.least(
                np.where(is_nearest.reshape(CELLS, -1), pairs.nearest_heights(), np.inf)
            ).T
        return np.sqrt(squared, out=squared), heights

    def _batches(self) -> Iterator[tuple[Ints, _Pairs]]:
        """Patches with about as many candidates each, padded to the same number by repeats."""
        # Few are not worth sorting finely.
        digits = 3 if len(self.edges) > 4 * _PAIRS_AT_ONCE else 1
        step = 1 << np.maximum(np.frexp(self.counts)[1] - digits, 0)
        if len(self.keys) * self.counts.max(initial=0) <= _PAIRS_AT_ONCE:
            step = self.counts.max(initial=1)
        col, row = patches.place_of(self.keys)
        for count, alike in groups(-(-self.counts // step) * step):
            size = max(_PAIRS_AT_ONCE // count, 1)
            for start in range(0, len(alike), size):
                members = alike[start : start + size]
                rank = np.minimum(np.arange(count)[:, None], self.counts[members] - 1)
                frames = self.frames.take(self.edges[self.firsts[members] + rank])
                centre = (col[members] + 0.5) * SIDE, (row[members] + 0.5) * SIDE
                yield members, _Pairs(frames, *centre)


class _Pairs:
    """(candidate, patch) pairs. Values are (cell, pair), which gives numpy long rows."""

    def __init__(self, frames: Frames, x: Floats, y: Floats) -> None:
        self._patches = len(x)
        self._frames = frames
        self._u, self._v = frames.locate(x, y)

    def least(self, values: Floats) -> Floats:
        values = values.reshape(CELLS, -1, self._patches)
        return values.min(axis=1) if values.shape[1] > 1 else values[:, 0]

    def squared_distances(self) -> Floats:
        middle, half_length = self._part_abreast()
        beyond = self._along(middle)
        np.abs(beyond, out=beyond)
        np.maximum(beyond, half_length, out=beyond)
        beyond -= half_length
        beyond *= beyond
        across = self._across()
        across *= across
        beyond += across
        return beyond

    def nearest_heights(self) -> Floats:
        middle, half_length = self._part_abreast()
        foot = np.minimum(np.maximum(self._along(middle), -half_length), half_length)
        return self._heights(foot, middle)

    def lifted_distances(self) -> Floats:
        half_length = self._frames.half_length
        origin = np.clip(self._u, -half_length, half_length)
        along, across = self._along(origin), np.abs(self._across())
        foot = along - (across + 1e-6) * _single(_lean(self._frames.z_per_u))
        np.maximum(foot, _single(-half_length - origin), out=foot)
        np.minimum(foot, _single(half_length - origin), out=foot)
        along -= foot
        return np.sqrt(along * along + across * across) + self._heights(foot, origin)

    def _part_abreast(self) -> tuple[Floats, Floats]:
        """The middle and half length of the part of each edge that the patch can be nearest to.

        Cutting off the rest keeps the numbers small enough for single precision.
        """
        frames = self._frames
        extent = SIDE / 2 * (np.abs(frames.u_per_x) + np.abs(frames.u_per_y))
        low = np.minimum(np.maximum(self._u - extent, -frames.half_length), frames.half_length)
        high = np.minimum(np.maximum(self._u + extent, -frames.half_length), frames.half_length)
        return (low + high) / 2, _single((high - low) / 2)

    def _along(self, origin: Floats) -> Floats:
        return _over_cells(self._u - origin, self._frames.u_per_x, self._frames.u_per_y)

    def _across(self) -> Floats:
        return _over_cells(self._v, self._frames.v_per_x, self._frames.v_per_y)

    def _heights(self, foot: Floats, origin: Floats) -> Floats:
        frames = self._frames
        return foot * _single(frames.z_per_u) + _single(frames.middle_z + frames.z_per_u * origin)


def _single(values: Floats) -> Floats:
    return values.astype(np.float32).reshape(-1)


def _over_cells(at_centre: Floats, per_x: Floats, per_y: Floats) -> Floats:
    rows = _STEPS * _single(per_y) + _single(at_centre)
    return (rows[:, None] + _STEPS * _single(per_x)).reshape(CELLS, -1)


def _lean(z_per_u: Floats) -> Floats:
    """How far down a rising edge the best point lies, per unit of distance across it.

    Distance plus height is least where the ray's cosine to the edge equals the edge's grade. On
    an edge steeper than that can be, it is least at the low end.
    """
    return z_per_u / np.sqrt(np.maximum(1 - z_per_u**2, 1e-30))


@dataclass
class _Search:
    frames: Frames
    edit: Ints  # of each edge, ascending
    boxes: Ints  # of each edit, in blocks
    wanted: Band | Ints
    lifted: bool = False

    def run(self) -> Nearest:
        edge_counts = np.bincount(self.edit, minlength=len(self.boxes))
        width, height = (self.boxes[:, 2:] - self.boxes[:, :2]).T
        # With few edges there is little to discard, so such edits start further down the tree.
        # So do all when there are few pairs, as each level costs a fixed time.
        affordable = np.sqrt(2 * _PAIRS_AT_ONCE / max(len(self.edit), 1))
        squares_across = np.maximum(np.where(edge_counts <= _FEW_EDGES, 8, 2), affordable)
        extent = np.maximum(np.sqrt(width * height), np.maximum(width, height) / 4)
        roots = np.ceil(np.log2(np.maximum(extent / squares_across, 1))).astype(int)
        roots[edge_counts * width * height == 0] = -1
        squares = _Squares(*np.empty((3, 0), int))
        for level in range(roots.max(initial=-1), -1, -1):
            edits = np.flatnonzero(roots == level)
            low, high = self.boxes[edits, :2] >> level, -(-self.boxes[edits, 2:] >> level)
            keys = patches.keys_in(edits, *low.T, *high.T)
            counts = edge_counts[patches.edit_of(keys)]
            edges = ranges(run_starts(edge_counts)[patches.edit_of(keys)], counts)
            joined = zip(squares.quartered(), (keys, counts, edges), strict=True)
            squares = self._needed(_Squares(*map(np.concatenate, joined)), level)
            if len(squares.keys):
                squares = self._pruned(squares, level)
        order = np.argsort(squares.keys, kind="stable")
        keys, firsts, counts = squares.keys, run_starts(squares.counts), squares.counts
        return Nearest(
            self.frames, self.lifted, keys[order], firsts[order], counts[order], squares.edges
        )

    @cached_property
    def _diagonals(self) -> Floats:
        """The longer diagonal of a cell on the ground, at each edge."""
        _, _, u_per_x, u_per_y, v_per_x, v_per_y, *_ = self.frames
        skew = u_per_x * u_per_y + v_per_x * v_per_y
        return np.sqrt(u_per_x**2 + u_per_y**2 + v_per_x**2 + v_per_y**2 + 2 * np.abs(skew))

    def _needed(self, squares: _Squares, level: int) -> _Squares:
        if not isinstance(self.wanted, Band):
            wanted = distinct(patches.coarsened(self.wanted, level))
            return squares.where(locate(wanted, squares.keys) >= 0)
        left, top, right, bottom = self.wanted.footprints.window.coarsened(SIDE << level)
        col, row = patches.place_of(squares.keys)
        return squares.where((col >= left) & (col < right) & (row >= top) & (row < bottom))

    def _pruned(self, squares: _Squares, level: int) -> _Squares:
        """Without the edges that lose, at every cell, to the point nearest the square's centre.

        Distance to an edge is convex, so it stays above its tangent plane at the centre. Distance
        to the winning point rises above its own by at most radius² / (2 distance).
        """
        side = SIDE << level
        col, row = patches.place_of(squares.keys)
        square, frames = owners(squares.counts), self.frames.take(squares.edges)
        u, v = frames.locate(((col + 0.5) * side)[square], ((row + 0.5) * side)[square])
        v += 1e-9  # a centre on the edge would have no gradient
        foot = u - np.abs(v) * _lean(frames.z_per_u) if self.lifted else u
        foot = np.minimum(np.maximum(foot, -frames.half_length), frames.half_length)
        u -= foot
        distance = np.sqrt(u * u + v * v) + 1e-30
        value = distance + frames.middle_z + frames.z_per_u * foot if self.lifted else distance
        best = np.full(len(col), np.inf)
        np.minimum.at(best, square, value)
        excess = value - best[square]
        winner = np.empty(len(col), int)
        ties = np.flatnonzero(excess == 0)
        winner[square[ties]] = ties

        half_side = (side - 1) / 2
        radius = half_side * self._diagonals.take(squares.edges.take(winner))
        gradient_x = (u * frames.u_per_x + v * frames.v_per_x) / distance
        gradient_y = (u * frames.u_per_y + v * frames.v_per_y) / distance
        divergence = np.abs(gradient_x - gradient_x[winner][square])
        divergence += np.abs(gradient_y - gradient_y[winner][square])
        bulge = radius * np.minimum(radius / (2 * distance[winner]), 2)
        # Near ties all stay, so that single precision picks the same one in any tiling.
        bulge += 1e-4 * radius + 1e-5 * np.abs(best)
        keep = excess <= half_side * divergence + bulge[square]
        radius *= 1.05  # other edges may have a slightly different ground scale
        keep &= excess <= (2 * radius + 1e-5 * np.abs(best))[square]

        if isinstance(self.wanted, Band):
            footprints, reach, is_outlined = self.wanted
            edit = patches.edit_of(squares.keys)
            limit = reach[edit] + radius
            # A square that no edge crosses is wholly inside the footprint if any cell of it is.
            clear = np.flatnonzero((best > radius) & (best < limit) & is_outlined[edit])
            limit[clear[footprints.hold(edit[clear], col[clear] * side, row[clear] * side)]] = 0
            keep &= distance < limit[square]
        kept = np.flatnonzero(keep)
        counts = np.bincount(square[kept], minlength=len(col))
        return _Squares(squares.keys[counts > 0], counts[counts > 0], squares.edges[kept])
