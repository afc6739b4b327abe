"""Finding, for each patch, the few edges that can matter to its cells.

Squares of cells are split as a quadtree. Each keeps only the edges that can win at one of its
cells, and all (square, edge) pairs of all edits travel together in flat arrays.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints, distinct, locate, owners, ranges, run_starts, runs
from ...work import heed_cancel
from . import patches
from .bundles import Bundles
from .edges import Frames
from .pairs import PAIRS_AT_ONCE, RIVAL_RANGE, lean
from .patches import SIDE
from .spans import Spans

_FEW_EDGES, _MANY_EDGES = 8, 2048
_CANDIDATES_AT_ONCE = 1 << 16
_BUNDLES_ACROSS = 6  # a square smaller than this many times their slack needs the edges themselves


class Aim(Enum):
    """What the edges are wanted for."""

    DISTANCE = auto()  # from the footprint
    CONES = auto()  # the least distance plus height: the envelope of cones standing on the edges
    HEIGHTS = auto()  # the distance, and the height of the edges that are about as near


class Band(NamedTuple):
    """The ground within each edit's reach of its footprint."""

    footprints: Spans
    reach: Floats
    is_hollow: Bools  # whether the footprint itself may be left out, which needs an outline


class Squares(NamedTuple):
    keys: Ints
    counts: Ints
    edges: Ints  # each square's candidates in turn

    @classmethod
    def joined(cls, parts: list[Squares]) -> Squares:
        if len(parts) == 1:
            return parts[0]
        return cls(*map(np.concatenate, zip(np.empty((3, 0), np.int64), *parts, strict=True)))

    def where(self, keep: Bools) -> Squares:
        if keep.all():
            return self
        return Squares(self.keys[keep], self.counts[keep], self.edges[keep.repeat(self.counts)])

    def batches(self) -> Iterator[Squares]:
        if 0 < len(self.edges) <= _CANDIDATES_AT_ONCE:
            yield self
            return
        starts = np.append(run_starts(self.counts), len(self.edges))
        for first, count in zip(*runs(starts[:-1] // _CANDIDATES_AT_ONCE), strict=True):
            heed_cancel()
            some, edges = slice(first, first + count), slice(starts[first], starts[first + count])
            yield Squares(self.keys[some], self.counts[some], self.edges[edges])

    def unbundled(self, bundles: Bundles) -> Squares:
        members = bundles.counts[self.edges]
        counts = np.bincount(owners(self.counts), members, len(self.keys)).astype(np.int64)
        return Squares(self.keys, counts, ranges(bundles.firsts[self.edges], members))

    def quartered(self) -> Squares:
        col, row = patches.place_of(self.keys)
        first = patches.keys_of(patches.edit_of(self.keys), 2 * col, 2 * row)
        below = first + patches.NEXT_ROW
        keys = np.concatenate([first, first + 1, below, below + 1])
        return Squares(keys, np.concatenate([self.counts] * 4), np.concatenate([self.edges] * 4))


@dataclass
class Search:
    frames: Frames
    edit: Ints  # of each edge, ascending
    boxes: Ints  # of each edit, in blocks
    wanted: Band | Ints
    aim: Aim
    slack: Floats | None = None  # if the edges stand in for bundles

    def run(self) -> Squares:
        roots = self._roots()
        squares, top = Squares.joined([]), int(roots.max(initial=-1))
        if len(self.edit) > _MANY_EDGES and not isinstance(self.wanted, Band):
            bundles = Bundles.of(self.frames, self.edit)
            in_cells = np.median(bundles.slack / self._diagonals[bundles.stand_ins])
            last = int(np.log2(max(_BUNDLES_ACROSS * in_cells / SIDE, 1))) + 1
            frames, edit = self.frames.take(bundles.stand_ins), self.edit[bundles.stand_ins]
            coarse = replace(self, frames=frames, edit=edit, slack=bundles.slack)
            squares = coarse._descend(squares, roots, range(top, last - 1, -1)).unbundled(bundles)
            top = min(top, last - 1)
        return self._descend(squares, roots, range(top, -1, -1))

    @cached_property
    def _edge_counts(self) -> Ints:
        return np.bincount(self.edit, minlength=len(self.boxes))

    def _roots(self) -> Ints:
        """The level at which each edit starts; -1 if it never does."""
        edge_counts = self._edge_counts
        width, height = (self.boxes[:, 2:] - self.boxes[:, :2]).T
        # With few edges there is little to discard, so such edits start further down the tree.
        # So do all when there are few pairs, as each level costs a fixed time.
        affordable = np.sqrt(2 * PAIRS_AT_ONCE / max(len(self.edit), 1))
        squares_across = np.maximum(np.where(edge_counts <= _FEW_EDGES, 8.0, 2.0), affordable)
        extent = np.maximum(np.sqrt(width * height), np.maximum(width, height) / 4)
        roots = np.ceil(np.log2(np.maximum(extent / squares_across, 1))).astype(np.int64)
        roots[edge_counts * width * height == 0] = -1
        return roots

    def _descend(self, squares: Squares, roots: Ints, levels: range) -> Squares:
        for level in levels:
            heed_cancel()
            parts = [squares.quartered()] if len(squares.keys) else []
            if len(edits := np.flatnonzero(roots == level)):
                parts.append(self._covering(edits, level))
            squares = self._needed(Squares.joined(parts), level)
            squares = Squares.joined([self._pruned(batch, level) for batch in squares.batches()])
        return squares

    def _covering(self, edits: Ints, level: int) -> Squares:
        """The squares over these edits' boxes, each with all its edit's edges."""
        low, high = self.boxes[edits, :2] >> level, -(-self.boxes[edits, 2:] >> level)
        keys = patches.keys_in(edits, *low.T, *high.T)
        edit, counts = patches.edit_of(keys), self._edge_counts
        return Squares(keys, counts[edit], ranges(run_starts(counts)[edit], counts[edit]))

    @cached_property
    def _diagonals(self) -> Floats:
        """The longer diagonal of a cell on the ground, at each edge."""
        _, _, u_per_x, u_per_y, v_per_x, v_per_y, *_ = self.frames
        skew = u_per_x * u_per_y + v_per_x * v_per_y
        return np.sqrt(u_per_x**2 + u_per_y**2 + v_per_x**2 + v_per_y**2 + 2 * np.abs(skew))

    @cached_property
    def _widest(self) -> Floats:
        """The greatest radius of each edit."""
        widest = np.zeros(len(self.boxes))
        np.maximum.at(widest, self.edit, self.frames.radius)
        return widest

    def _needed(self, squares: Squares, level: int) -> Squares:
        if not isinstance(self.wanted, Band):
            wanted = distinct(patches.coarsened(self.wanted, level))
            return squares.where(locate(wanted, squares.keys) >= 0)
        left, top, right, bottom = self.wanted.footprints.window.coarsened(SIDE << level)
        col, row = patches.place_of(squares.keys)
        return squares.where((col >= left) & (col < right) & (row >= top) & (row < bottom))

    def _pruned(self, squares: Squares, level: int) -> Squares:
        """Without the edges that lose, at every cell, to the point nearest the square's centre.

        Distance to an edge is convex, so it stays above its tangent plane at the centre. Distance
        to the winning point rises above its own by at most radius² / (2 distance).
        """
        side = SIDE << level
        col, row = patches.place_of(squares.keys)
        square, frames = owners(squares.counts), self.frames.take(squares.edges)
        u, v = frames.locate(((col + 0.5) * side)[square], ((row + 0.5) * side)[square])
        v += 1e-9  # a centre on the edge would have no gradient
        is_lifted = self.aim is Aim.CONES
        foot = u - np.abs(v) * lean(frames.z_per_u) if is_lifted else u
        foot = np.minimum(np.maximum(foot, -frames.half_length), frames.half_length)
        u -= foot
        distance = np.sqrt(u * u + v * v) + 1e-30
        value = distance + (
            frames.middle_z + frames.z_per_u * foot if is_lifted else -frames.radius
        )
        best = np.full(len(col), np.inf)
        np.minimum.at(best, square, value)
        excess = value - best[square]
        winner = np.empty(len(col), np.int64)
        ties = np.flatnonzero(excess == 0)
        winner[square[ties]] = ties
        slack = 0 if self.slack is None else self.slack.take(squares.edges)
        excess -= slack

        # Outside a band, heights are asked for anywhere in the square, not only at cells' centres.
        is_anywhere = self.aim is Aim.HEIGHTS and not isinstance(self.wanted, Band)
        half_side = (side if is_anywhere else side - 1) / 2
        radius = half_side * self._diagonals.take(squares.edges.take(winner))
        gradient_x = (u * frames.u_per_x + v * frames.v_per_x) / distance
        gradient_y = (u * frames.u_per_y + v * frames.v_per_y) / distance
        bulge = radius * np.minimum(radius / (2 * distance[winner]), 2)
        # Near ties all stay, so that single precision picks the same one in any tiling.
        bulge += 1e-4 * radius + 1e-5 * np.abs(best)

        def may_come_within(times: int, shortfall: Floats) -> Bools:
            """Of so many times the winner's value, given how far from that it is at the centre."""
            divergence = np.abs(gradient_x - (times * gradient_x[winner])[square])
            divergence += np.abs(gradient_y - (times * gradient_y[winner])[square])
            return shortfall <= half_side * divergence + (times * bulge)[square]

        radius *= 1.05  # other edges may have a slightly different ground scale
        keep = excess <= (2 * radius + 1e-5 * np.abs(best))[square]
        keep &= may_come_within(1, excess)
        if self.aim is Aim.HEIGHTS:
            farthest = distance[winner] + radius
            if isinstance(self.wanted, Band):
                reach = self.wanted.reach[patches.edit_of(squares.keys)]
                farthest = np.minimum(farthest, reach + self._widest[patches.edit_of(squares.keys)])
            is_rival = distance - slack <= (RIVAL_RANGE * farthest + radius)[square]
            shortfall = distance - slack - RIVAL_RANGE * distance[winner][square]
            is_rival &= may_come_within(RIVAL_RANGE, shortfall)
            if (
                self.slack is None
            ):  # edges that are all at one height, as a shore is, need no rivals
                differs = (frames.middle_z != frames.middle_z[winner][square]) | (
                    frames.z_per_u != 0
                )
                is_rival &= (np.bincount(square, differs & (is_rival | keep)) > 0)[square]
            keep |= is_rival

        if isinstance(self.wanted, Band):
            footprints, reach, is_hollow = self.wanted
            edit = patches.edit_of(squares.keys)
            limit = reach[edit] + radius
            # A square that no edge crosses is wholly inside the footprint if any cell of it is.
            clear = np.flatnonzero((best > radius) & (best < limit) & is_hollow[edit])
            limit[clear[footprints.hold(edit[clear], col[clear] * side, row[clear] * side)]] = 0
            keep &= (best < limit)[square] if self.aim is Aim.HEIGHTS else value < limit[square]
        kept = np.flatnonzero(keep)
        counts = np.bincount(square[kept], minlength=len(col))
        return Squares(squares.keys[counts > 0], counts[counts > 0], squares.edges[kept])
