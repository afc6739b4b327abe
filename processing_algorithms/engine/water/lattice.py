"""A whole DEM as one flat array with a ring of sea around it, worked on in strips.

The sea is wherever water leaves: beyond the border, and at nodata.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from ..grid import GroundScale, Window
from ..work import Work

Result = TypeVar("Result")
Cells = NDArray[np.int32]  # indices into the flat array; half the memory of `Ints`
Directions = NDArray[np.uint8]

SEA = -1e30
# Across and down. Those along the grid come first, so that they win a tie in a search by steps.
STEPS = np.array(
    [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (-1, 1), (1, -1), (0, 0)], np.int64
)
NOWHERE = 8
STRIP_CELLS = 1 << 18  # smaller ones make threads queue for the interpreter


@dataclass(frozen=True)
class Lattice:
    grid: Window
    scale: GroundScale

    @property
    def width(self) -> int:
        return self.grid.width + 2

    @property
    def size(self) -> int:
        return self.width * (self.grid.height + 2)

    @cached_property
    def offsets(self) -> Ints:
        """From a cell to its neighbour in each direction."""
        return STEPS @ np.array([1, self.width], np.int64)

    @cached_property
    def strips(self) -> list[slice]:
        """They hold every cell of the grid, and all their neighbours are in the array."""
        first, last = self.width + 1, self.size - self.width - 1
        return [slice(at, min(at + STRIP_CELLS, last)) for at in range(first, last, STRIP_CELLS)]

    def each(self, compute: Callable[[slice], Result], work: Work) -> list[Result]:
        return work.map(compute, self.strips)

    def inner(self, values: NDArray[Any]) -> NDArray[Any]:
        """The grid's own rows and columns, as a view."""
        return values.reshape(-1, self.width)[1:-1, 1:-1]

    def ringed(self, dtype: Any) -> Floats:
        """With sea around the grid. Filling it all would hold up a cancel."""
        values = np.zeros((self.grid.height + 2, self.width), dtype)
        values[[0, -1]] = values[:, [0, -1]] = SEA
        return values.reshape(-1)

    def holding(self, heights: Floats) -> Floats:
        values = self.ringed(heights.dtype)
        self.inner(values)[:] = np.fmax(heights, heights.dtype.type(SEA))
        return values

    def lengths(self, strip: slice) -> Floats:
        """Of a step in each direction, on the ground."""
        row = self.grid.top + (strip.start + strip.stop) / 2 / self.width - 1
        return np.hypot(
            *self.scale.at(self.grid.left + self.grid.width / 2, row).to_ground(
                *STEPS.T.astype(float)
            )
        )


def shifted(strip: slice, offset: int) -> slice:
    return slice(strip.start + offset, strip.stop + offset)


def in_batches(cells: NDArray[Any]) -> list[NDArray[Any]]:
    return [cells[at : at + STRIP_CELLS] for at in range(0, len(cells), STRIP_CELLS)]
