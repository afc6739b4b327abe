"""The level to which water stands: the lowest from which it can reach the sea.

Each cell belongs to the basin of the pit that it drains to. In each of Borůvka's rounds every
basin then joins the one beyond its lowest pass, and stands at least as high as that pass. Heights
are only compared, never added, so the levels are exactly those of a priority flood.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, components, integers
from ..work import Work
from .lattice import NOWHERE, SEA, Cells, Directions, Lattice, shifted


class _Passes(NamedTuple):
    """Between two basins. Basin 0 is the sea's."""

    one: Cells
    other: Cells
    height: Floats


def water_levels(heights: Floats, directions: Directions, lattice: Lattice, work: Work) -> Floats:
    """Given directions that never lead uphill or in a circle."""
    basins, count = _basins(heights, directions, lattice, work.part(0, 0.4))
    passes = lattice.each(
        lambda strip: _passes_in(strip, heights, basins, lattice), work.part(0.4, 0.7)
    )
    spill, levels = _spill_levels(passes, count, heights.dtype, work), heights.copy()

    def flood(strip: slice) -> None:
        np.maximum(heights[strip], spill.take(basins[strip]), out=levels[strip])

    lattice.each(flood, work.part(0.9, 1))
    return levels


def _basins(
    heights: Floats, directions: Directions, lattice: Lattice, work: Work
) -> tuple[Cells, int]:
    """By pointer jumping: each cell looks twice as far downstream at each round."""
    ends, offsets = np.zeros(lattice.size, np.int32), lattice.offsets.astype(np.int32)

    def start(strip: slice) -> Cells:
        cells, is_land = np.arange(strip.start, strip.stop, dtype=np.int32), heights[strip] > SEA
        ends[strip] = (cells + offsets.take(directions[strip])) * is_land
        return cells[(directions[strip] == NOWHERE) & is_land]

    def jump(strip: slice) -> bool:
        """Other threads may be moving the same pointers, but only ever downstream."""
        for _ in range(3):
            onward = ends.take(ends[strip])
            if np.array_equal(onward, ends[strip]):
                return False
            ends[strip] = onward
        return True

    pits, moving = np.concatenate(lattice.each(start, work.part(0, 0.2))), lattice.strips
    while moving:
        moving = [
            s for s, goes_on in zip(moving, work.quiet().map(jump, moving), strict=True) if goes_on
        ]
    numbers = np.zeros(lattice.size, np.int32)
    numbers[pits] = integers(1, len(pits) + 1)

    def renumber(strip: slice) -> None:
        ends[strip] = numbers.take(ends[strip])

    lattice.each(renumber, work.part(0.8, 1))
    return ends, len(pits) + 1


def _passes_in(strip: slice, heights: Floats, basins: Cells, lattice: Lattice) -> _Passes:
    east, south = 1, lattice.width
    own, right, below, both = (
        heights[shifted(strip, step)] for step in (0, east, south, south + east)
    )
    # A way across a corner counts only if it is lower than both ways around.
    is_falling = np.maximum(own, both) < np.minimum(right, below)
    is_rising = np.maximum(right, below) < np.minimum(own, both)
    pairs = (
        (0, east, True),
        (0, south, True),
        (0, south + east, is_falling),
        (east, south, is_rising),
    )
    found = []
    for first, second, is_open in pairs:
        one, other = shifted(strip, first), shifted(strip, second)
        at = np.flatnonzero((basins[one] != basins[other]) & is_open)
        height = np.maximum(heights[one].take(at), heights[other].take(at))
        found.append((basins[one].take(at), basins[other].take(at), height))
    return _Passes(*map(np.concatenate, zip(*found, strict=True)))


def _spill_levels(passes: list[_Passes], count: int, dtype: np.dtype, work: Work) -> Floats:
    rounds = []
    while count > 1:
        lowest, joins = np.full(count, np.inf, dtype), []
        for one, other, height in passes:
            work.check()
            np.minimum.at(lowest, one, height)
            np.minimum.at(lowest, other, height)
        lowest[0], beyond = SEA, np.zeros(count, np.int32)
        for one, other, height in passes:
            work.check()
            for near, far in ((one, other), (other, one)):
                at = np.flatnonzero(height == lowest.take(near))
                beyond[near.take(at)] = far.take(at)
        first = components(count, integers(1, count), beyond[1:].astype(np.int64))
        merged = (np.cumsum(first == integers(count), dtype=np.int32) - 1).take(first)
        for one, other, height in (passes.pop() for _ in range(len(passes))):
            work.check()
            one, other = merged.take(one), merged.take(other)
            at = np.flatnonzero(one != other)
            joins.append(_Passes(one.take(at), other.take(at), height.take(at)))
        rounds.append((lowest, merged))
        passes, count = _fewer(joins), int(merged.max()) + 1
    levels = np.full(1, SEA, dtype)
    for lowest, merged in reversed(rounds):
        levels = np.maximum(lowest, levels.take(merged))
    return levels


def _fewer(parts: list[_Passes]) -> list[_Passes]:
    """Joined in twos, since each round leaves about half of each."""
    twos = (parts[at : at + 2] for at in range(0, len(parts), 2))
    return [_Passes(*map(np.concatenate, zip(*two, strict=True))) for two in twos]
