"""Ground on one grid, which rivers cut and slopes wear down.

By the stream power law a river that has cut for long enough falls at `steepness * area ** -3/8`.
Each step moves every cell toward that fall above the cell that it drains to, from the sea upward,
so it is stable and leaves no pond. Large rivers get there at once, and hillsides slowly.

Only arithmetic and square roots are used. They round alike on every machine, and a last digit
could turn a river.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..fractal.randoms import uniforms
from ..grid import Window
from ..water.lattice import NOWHERE, SEA, STRIP_CELLS, Directions, Lattice, shifted
from ..water.routing import Routing, Weights
from ..work import Work

_PACE = np.float32(0.4)  # times the root of a cell's area in cells
_LEAST_FALL = np.float32(0.2)  # of the steady one
_CLIFF = np.float32(1.15)  # the steepest slope, over that at which slopes rest
_CREEP, _CHANNEL_CELLS = np.float32(0.22), np.float32(20)
_WHIM = 1.7  # the most by which a way down may seem steeper than it is, less one


@dataclass
class Landscape:
    """All its arrays are flat, as its lattice holds them."""

    lattice: Lattice
    heights: Floats
    steepness: Floats  # the slope of a river that drains one cell
    is_sea: Bools | None  # where the ground stays at 0
    repose: float  # the slope at which hillsides rest
    # No cell rises above its own, or that of one upstream: so a river cuts its way out of a hollow.
    # Without them a cell gains at most its own fall in a step, so that no valley silts up.
    ceilings: Floats | None
    weights: Weights

    def cut(self, work: Work) -> None:
        """One step."""
        lattice, heights = self.lattice, self.heights
        routing = self._routing(work.part(0, 0.5))
        directions, areas = routing.directions, np.ones(lattice.size, np.float32)
        batches = [cells.astype(np.int32) for cells in routing.carry(areas, work.part(0.5, 0.7))]
        ceilings = None if self.ceilings is None else self.ceilings.copy()
        if ceilings is not None:
            for cells in batches:
                np.minimum.at(
                    ceilings, routing.receivers(cells.astype(np.int64)), ceilings.take(cells)
                )
            np.minimum(heights, ceilings, out=heights)
        del routing
        if self.is_sea is not None:
            heights[self.is_sea] = 0
        while batches:
            work.check()
            some, count = [], 0
            while batches and count < STRIP_CELLS:
                some.append(batches.pop())
                count += len(some[-1])
            self._settle(
                np.concatenate(some).astype(np.int64),
                [*map(len, some)],
                directions,
                areas,
                ceilings,
            )
        self._weather(areas, work.part(0.9, 1))

    def _routing(self, work: Work) -> Routing:
        if self.is_sea is not None:
            self.heights[self.is_sea] = SEA
        return Routing.of(self.heights, self.lattice, work, self.weights)

    def _settle(
        self,
        cells: Ints,
        counts: list[int],
        directions: Directions,
        areas: Floats,
        ceilings: Floats | None,
    ) -> None:
        """Batches of these sizes, each of which drains only to cells that are settled."""
        heights, repose, ways = self.heights, np.float32(self.repose), directions.take(cells)
        receivers = cells + self.lattice.offsets.take(ways)
        lengths = self._lengths().take(ways)
        is_outlet = heights.take(receivers) == np.float32(SEA)  # it keeps its height
        receivers[is_outlet], lengths[is_outlet] = cells[is_outlet], 0
        root = np.sqrt(areas.take(cells))
        slope = self.steepness.take(cells) * np.sqrt(np.sqrt(root)) / root
        fall = lengths * slope * repose / np.sqrt(slope * slope + repose * repose)
        kept = 1 / (1 + _PACE * root)
        own = heights.take(cells)
        start = kept * own + (1 - kept) * fall
        highest = own + fall if ceilings is None else ceilings.take(cells)
        least, most, end = _LEAST_FALL * fall, _CLIFF * repose * lengths, 0
        for count in counts:
            batch, end = slice(end, end + count), end + count
            below = heights.take(receivers[batch])
            rise = np.minimum(start[batch] - kept[batch] * below, highest[batch] - below)
            heights[cells[batch]] = below + np.minimum(np.maximum(rise, least[batch]), most[batch])

    def _weather(self, areas: Floats, work: Work) -> None:
        """Cliffs between valleys fall back, and soil creeps where there is no channel."""
        lattice, heights = self.lattice, self.heights
        rows, worn = heights.reshape(-1, lattice.width), np.empty_like(heights)
        rows[0], rows[-1] = rows[1], rows[-2]
        rows[:, 0], rows[:, -1] = rows[:, 1], rows[:, -2]
        rises = _CLIFF * np.float32(self.repose) * self._lengths()

        def weather(strip: slice) -> None:
            own = heights[strip]
            beside = [heights[shifted(strip, step)] for step in lattice.offsets[:NOWHERE].tolist()]
            mean = (beside[0] + beside[1] + beside[2] + beside[3]) / 4
            worn[strip] = own + _CREEP * (mean - own) / (1 + areas[strip] / _CHANNEL_CELLS)
            for way in range(0, NOWHERE, 2):  # opposite ways are equally long
                lowest = np.minimum(beside[way], beside[way + 1]) + rises[way]
                np.minimum(worn[strip], lowest, out=worn[strip])

        lattice.each(weather, work)
        rows = worn.reshape(rows.shape)
        rows[[0, -1]] = rows[:, [0, -1]] = SEA
        if self.is_sea is not None:
            worn[self.is_sea] = 0
        self.heights = worn

    def _lengths(self) -> Floats:
        return self.lattice.lengths(self.lattice.strips[0]).astype(np.float32)


def random_weights(lattice: Lattice, *stream: int | str) -> Weights:
    """Water that always took the steepest way would run in straight lines along the grid."""
    length = min(lattice.size, STRIP_CELLS)
    table = uniforms(Window(0, 0, 2 * length, 1), *stream, "weight")[0]
    table = (1 + _WHIM * table * table).astype(np.float32)
    starts = uniforms(Window(0, 0, NOWHERE, len(lattice.strips)), *stream, "start") * length

    def weights(strip: slice) -> list[Floats]:
        own = starts[(strip.start - lattice.strips[0].start) // STRIP_CELLS].astype(np.int64)
        return [table[at : at + strip.stop - strip.start] for at in own.tolist()]

    return weights
