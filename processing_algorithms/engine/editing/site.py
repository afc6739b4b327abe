"""Visiting the ground under many edits, one tile at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..arrays import Floats, Ints, groups
from ..grid import Window
from ..ground import Ground
from ..work import Work
from .geometry import patches

Result = TypeVar("Result")
Surface = Callable[[Floats, Floats], Floats]  # heights at cell coordinates; NaN where it has none

# Fixed to the grid, so that a footprint's sums are the same whichever edits are surveyed with it.
_TILE_SIZE = (2048, 1024)
_SMALL_SIDE = 640


@dataclass(frozen=True)
class Survey:
    """The ground that a pass works on, and all else that its targets are made from."""

    ground: Ground
    work: Work
    seed: int = 0
    surface: Surface | None = None  # the raster SURFACE

    def visit(
        self, boxes: Floats, inspect: Callable[[Ints, Window], Result]
    ) -> Iterator[tuple[Ints, Result]]:
        """For each window, the boxes that it serves and what `inspect` finds in it.

        A small box is served whole by one window, and a large one in parts by the tiles it meets.
        """
        grid = self.ground.grid.window
        boxes = np.clip(np.nan_to_num(boxes), 0, grid[2:] * 2)
        sides = boxes[:, 2:] - boxes[:, :2]
        is_small = ((sides > 0) & (sides <= _SMALL_SIDE)).all(axis=1)
        small, stops = np.flatnonzero(is_small), []
        col, row = (boxes[small, :2] // _TILE_SIZE).astype(int).T
        for _, members in groups(patches.keys_of(0, col, row)):
            stops.append(
                (small[members], Window.around(boxes[small[members]]).aligned(patches.SIDE))
            )
        if not is_small.all():
            stops += windows_around(boxes * ~is_small[:, None], grid, _TILE_SIZE)
        return self.work.each(lambda stop: (stop[0], inspect(*stop)), stops)


def windows_around(boxes: Floats, grid: Window, size: tuple[int, int]) -> list[tuple[Ints, Window]]:
    """For each tile of a size that boxes meet: which do, and the blocks of it around them."""
    boxes = np.clip(np.nan_to_num(boxes), 0, grid[2:] * 2)
    low, high = (boxes[:, :2] // size).astype(int), np.ceil(boxes[:, 2:] / size).astype(int)
    high[(boxes[:, 2:] <= boxes[:, :2]).any(axis=1)] = 0
    keys = patches.keys_in(np.arange(len(boxes)), *low.T, *high.T)
    found = []
    for _, members in groups(patches.block_of(keys)):
        rows = patches.edit_of(keys[members])
        corner = np.array(patches.place_of(keys[members[0]])) * size
        tile = Window(*corner.tolist(), *(corner + size).tolist())
        found.append((rows, Window.around(boxes[rows]).clipped(tile).aligned(patches.SIDE)))
    return found
