"""Where water goes from each cell, through ponds and over flats, and how much passes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, integers
from ..work import Work
from .lattice import NOWHERE, SEA, Cells, Directions, Lattice, in_batches, shifted
from .ponds import water_levels

# For a strip, a weight on the slope of each of its cells in each direction.
Weights = Callable[[slice], list[Floats]]
_UNROUTED = 9
_PROMPT_SHARE = 0.3  # of the cells on a wandering front, which move on at each turn
_BACKWARD = 1, 3, 5, 7  # the directions toward earlier cells


@dataclass(frozen=True)
class Routing:
    """Each cell sends its water to one of its eight neighbours, and all of it reaches the sea."""

    lattice: Lattice
    levels: Floats  # of the water's surface, or of the ground where none stands
    directions: Directions

    @classmethod
    def of(
        cls, heights: Floats, lattice: Lattice, work: Work, weights: Weights | None = None
    ) -> Routing:
        directions = _steepest(heights, lattice, weights, work.part(0, 0.2))
        levels = water_levels(heights, directions, lattice, work.part(0.2, 0.8))
        _cross_flats(levels, directions, lattice, work.part(0.8, 1), wanders=bool(weights))
        return cls(lattice, levels, directions)

    def receivers(self, cells: Ints) -> Ints:
        return cells + self.lattice.offsets.take(self.directions.take(cells))

    def accumulate(self, amounts: Floats, work: Work) -> None:
        """Adds to each cell's amount those of all the cells upstream."""
        for _ in self.carry(amounts, work):
            pass

    def carry(self, amounts: Floats, work: Work) -> Iterator[Ints]:
        """The same, giving the cells of the land in batches, each after all that drain to it."""
        lattice, directions = self.lattice, self.directions
        waiting = np.full(lattice.size, 255, np.uint8)  # the sea waits for ever

        def count_donors(strip: slice) -> Cells:
            donors = np.zeros(strip.stop - strip.start, np.uint8)
            for direction, offset in enumerate(lattice.offsets[:NOWHERE].tolist()):
                donors += (directions[shifted(strip, -offset)] == direction).view(np.uint8)
            donors[directions[strip] == NOWHERE] = 255
            waiting[strip] = donors
            return np.flatnonzero(donors == 0).astype(np.int32) + np.int32(strip.start)

        front, done = lattice.each(count_donors, work.part(0, 0.1)), 0
        last_donor, one, offsets = np.zeros(lattice.size, np.uint8), np.uint8(1), lattice.offsets
        while front:
            onward = []
            for batch in front:
                cells = batch.astype(np.int64, copy=False)
                work.check()
                yield cells
                way = directions.take(cells)
                receivers = cells + offsets.take(way)
                np.add.at(amounts, receivers, amounts.take(cells))
                np.subtract.at(waiting, receivers, one)
                last_donor[receivers] = way  # so that a cell with several is taken only once
                is_ready = (waiting.take(receivers) == 0) & (last_donor.take(receivers) == way)
                onward.append(receivers[is_ready])
            if len(front) > 1:
                done += sum(map(len, front))
                work.report(0.1 + 0.9 * done / lattice.size)
                onward = in_batches(np.concatenate(onward, dtype=np.int32))
            front = [batch for batch in onward if len(batch)]


def _steepest(heights: Floats, lattice: Lattice, weights: Weights | None, work: Work) -> Directions:
    """A cell with no lower neighbour leads to an earlier one of its height, if there is one.

    That makes a flat one basin, and not one for each cell.
    """
    directions = np.full(lattice.size, NOWHERE, np.uint8)

    def choose(strip: slice) -> None:
        own, lengths = heights[strip], lattice.lengths(strip)
        factors = [np.float32(lengths[:NOWHERE].min() / length) for length in lengths[:NOWHERE]]
        weighted = weights(strip) if weights else None
        best = np.zeros(len(own), np.int32)
        for direction, offset in enumerate(lattice.offsets[:NOWHERE].tolist()):
            slope = (own - heights[shifted(strip, offset)]).astype(np.float32, copy=False)
            slope *= factors[direction]
            if weighted:
                slope *= weighted[direction]
            # Positive floats sort as their bits do, so the lowest four can carry the direction.
            key = slope.view(np.int32)
            key &= np.int32(~15)
            key |= np.int32(direction + 8 * (direction in _BACKWARD))
            np.maximum(best, key, out=best)
        is_stuck = (best < 8) | (own <= SEA)
        directions[strip] = np.where(
            is_stuck, np.uint8(NOWHERE), best.astype(np.uint8) & np.uint8(7)
        )

    lattice.each(choose, work)
    return directions


def _cross_flats(
    levels: Floats, directions: Directions, lattice: Lattice, work: Work, *, wanders: bool
) -> None:
    """Leads water over ponds and flats to where it runs on, by the fewest steps or winding."""
    offsets = lattice.offsets[:NOWHERE].tolist()

    def mark(strip: slice) -> None:
        below = levels.take(
            integers(strip.start, strip.stop) + lattice.offsets.take(directions[strip])
        )
        directions[strip][(below >= levels[strip]) & (levels[strip] > SEA)] = _UNROUTED

    def find_exits(strip: slice) -> tuple[Cells, Directions]:
        cells = np.flatnonzero(directions[strip] == _UNROUTED) + strip.start
        own, way = levels.take(cells), np.full(len(cells), _UNROUTED, np.uint8)
        for direction in reversed(range(NOWHERE)):
            beside = cells + offsets[direction]
            theirs = levels.take(beside)
            way[(theirs < own) | ((theirs == own) & (directions.take(beside) != _UNROUTED))] = (
                direction
            )
        return cells[way != _UNROUTED].astype(np.int32), way[way != _UNROUTED]

    lattice.each(mark, work.part(0, 0.2))
    exits = lattice.each(find_exits, work.part(0.2, 0.6))
    front, ways = map(np.concatenate, zip(*exits, strict=True))
    directions[front], turn = ways, 0
    backward = lattice.offsets[NOWHERE - 1 :: -1, None].astype(np.int32)
    while len(front):
        reached = []
        if wanders and turn:
            is_late = _lots(front, turn) > _PROMPT_SHARE
            reached, front = [front[is_late]], front[~is_late]
        for batch in in_batches(front):
            work.check()
            around = (batch - backward).ravel()
            at = np.flatnonzero(directions.take(around) == _UNROUTED)
            if not turn:  # only an exit can lie beside a lower flat
                at = at[levels.take(around.take(at)) == levels.take(batch.take(at % len(batch)))]
            cells, ways = around.take(at), (NOWHERE - 1 - at // len(batch)).astype(np.uint8)
            directions[cells] = ways  # of several, the last holds
            reached.append(cells[directions.take(cells) == ways])
        front, turn = np.concatenate(reached), turn + 1


def _lots(cells: Cells, turn: int) -> Floats:
    """From 0 to 1, as if at random."""
    mixed = (cells.view(np.uint32) + np.uint32(turn * 0x632BE5AB % 2**32)) * np.uint32(0x9E3779B1)
    return (mixed ^ (mixed >> np.uint32(15))) * np.uint32(0x85EBCA6B) / 2.0**32
