"""Grids, windows on them, and how large their cells are on the ground.

Cell coordinates run from (0, 0) at the first cell's outer corner; its centre is (0.5, 0.5).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .arrays import Bools, Boxes, Floats, Ints, floored, integers
from .translation import tr

# The side of the squares by which a preview is rewritten. Each is whole cells in every overview.
SQUARE = 64


class Window(NamedTuple):
    """A rectangle of cells. `right` and `bottom` are just past it."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, boxes: Boxes) -> Window:
        """The smallest window that holds every (left, top, right, bottom) row."""
        low, high = np.floor(boxes[:, :2].min(axis=0)), np.ceil(boxes[:, 2:].max(axis=0))
        return cls(int(low[0]), int(low[1]), int(high[0]), int(high[1]))

    @property
    def width(self) -> int:
        return max(self.right - self.left, 0)

    @property
    def height(self) -> int:
        return max(self.bottom - self.top, 0)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def cells(self) -> int:
        return self.width * self.height

    def padded(self, cells: int) -> Window:
        return Window(self.left - cells, self.top - cells, self.right + cells, self.bottom + cells)

    def shifted(self, cols: int, rows: int) -> Window:
        return Window(self.left + cols, self.top + rows, self.right + cols, self.bottom + rows)

    def aligned(self, step: int) -> Window:
        """Grown until each side lies on a multiple of `step`."""
        left, top, right, bottom = self
        return Window(
            left - left % step, top - top % step, right + -right % step, bottom + -bottom % step
        )

    def coarsened(self, factor: int) -> Window:
        """The cells that cover this window on a grid whose cells are `factor` times as wide."""
        return Window(*(side // factor for side in self.aligned(factor)))

    def refined(self, factor: int) -> Window:
        return Window(*(side * factor for side in self))

    def clipped(self, other: Window) -> Window:
        return Window(
            max(self.left, other.left),
            max(self.top, other.top),
            min(self.right, other.right),
            min(self.bottom, other.bottom),
        )

    def holds(self, other: Window) -> bool:
        return other.clipped(self) == other

    def meets(self, boxes: Boxes) -> Bools:
        """Which (left, top, right, bottom) rows reach into the window. NaN rows do not."""
        left, top, right, bottom = boxes.T
        return (left < self.right) & (right > self.left) & (top < self.bottom) & (bottom > self.top)

    def within(self, outer: Window) -> tuple[slice, slice]:
        """This window's place in an array that covers `outer`."""
        row, col = self.top - outer.top, self.left - outer.left
        return slice(row, row + self.height), slice(col, col + self.width)

    def centres(self) -> tuple[Floats, Floats]:
        """The cells' centres: a row of x and a column of y, which broadcast to the window."""
        return (
            integers(self.left, self.right)[None, :] + 0.5,
            integers(self.top, self.bottom)[:, None] + 0.5,
        )

    def tiles(self, width: int, height: int) -> list[Window]:
        """The window cut along the grid's multiples of a tile size, row by row."""
        return [
            Window(left, top, left + width, top + height).clipped(self)
            for top in range(self.top - self.top % height, self.bottom, height)
            for left in range(self.left - self.left % width, self.right, width)
        ]


@dataclass(frozen=True)
class Grid:
    """A raster's cells and where they lie on the map."""

    width: int
    height: int
    transform: tuple[float, ...] = (0.0, 1.0, 0.0, 0.0, 0.0, -1.0)  # in GDAL's order
    crs: str = ""  # WKT, empty if unknown

    def __str__(self) -> str:
        text = tr("{width:,} × {height:,} cells of {cell:g}.")
        return text.format(width=self.width, height=self.height, cell=self.cell_size)

    @property
    def window(self) -> Window:
        return Window(0, 0, self.width, self.height)

    @property
    def cell_size(self) -> float:
        """The side of a square of a cell's area, in the CRS's units."""
        _, a, b, _, c, d = self.transform
        return float(abs(a * d - b * c) ** 0.5)

    @property
    def is_mirrored(self) -> bool:
        """As a south-up grid is: its rows in order would show the map's mirror image."""
        _, a, b, _, c, d = self.transform
        return a * d > b * c

    def to_map(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        east, a, b, north, c, d = self.transform
        return east + a * x + b * y, north + c * x + d * y

    def points_to_map(self, xy: Floats) -> Floats:
        """With a row for each point, as shapely gives them."""
        return np.column_stack(self.to_map(*xy.T))

    def to_cells(self, map_x: Floats, map_y: Floats) -> tuple[Floats, Floats]:
        east, a, b, north, c, d = self.transform
        dx, dy, area = map_x - east, map_y - north, a * d - b * c
        return (d * dx - b * dy) / area, (a * dy - c * dx) / area

    def extent(self, window: Window | None = None) -> tuple[float, float, float, float]:
        """The west, south, east and north limits of a window, or of the whole grid."""
        left, top, right, bottom = window or self.window
        x, y = self.to_map(np.array([left, right] * 2), np.array([top, top, bottom, bottom]))
        return float(x.min()), float(y.min()), float(x.max()), float(y.max())

    def window_over(self, extent: Sequence[float]) -> Window:
        """The cells whose centres are within the bounds of (west, south, east, north)."""
        west, south, east, north = extent
        x, y = self.to_cells(np.array([west, east] * 2), np.array([south, south, north, north]))
        sides = np.clip([x.min(), y.min(), x.max(), y.max()], 0, [self.width, self.height] * 2)
        return Window(*np.round(sides).astype(np.int64).tolist())

    def cropped(self, window: Window) -> Grid:
        _, a, b, _, c, d = self.transform
        east, north = self.to_map(np.array(window.left), np.array(window.top))
        return Grid(window.width, window.height, (float(east), a, b, float(north), c, d), self.crs)

    def refined(self, factor: int) -> Grid:
        east, a, b, north, c, d = self.transform
        transform = (east, a / factor, b / factor, north, c / factor, d / factor)
        return Grid(self.width * factor, self.height * factor, transform, self.crs)


class Metric(NamedTuple):
    """Ground lengths near a point: a step (dx, dy) in cells is (a dx + b dy, c dy) long."""

    a: Floats
    b: Floats
    c: Floats

    @classmethod
    def of_steps(cls, along_row: Floats, along_column: Floats) -> Metric:
        """From the ground vectors of one step each way, their components on the first axis."""
        a = np.sqrt((along_row**2).sum(axis=0))
        b = (along_row * along_column).sum(axis=0) / a
        return cls(a, b, np.sqrt((along_column**2).sum(axis=0) - b**2))

    def of(self, rows: Ints | int) -> Metric:
        """Of some of the points."""
        return Metric(*(values[rows] for values in self))

    def to_ground(self, dx: Floats, dy: Floats) -> tuple[Floats, Floats]:
        return self.a * dx + self.b * dy, self.c * dy

    def to_cells(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return (x - self.b * y / self.c) / self.a, y / self.c

    @property
    def area(self) -> Floats:
        return self.a * self.c

    @property
    def long_side(self) -> Floats:
        return np.maximum(self.a, np.hypot(self.b, self.c))

    @property
    def short_side(self) -> Floats:
        """The least ground distance between neighbouring rows or columns."""
        return self.area / self.long_side

    @property
    def diagonal(self) -> Floats:
        return np.hypot(self.a + np.abs(self.b), self.c)


@dataclass(frozen=True)
class GroundScale:
    """The size of cells on the ground, anywhere on a grid."""

    lattice: Floats  # (3, n, n) metrics from corner to corner; n is 1 where grid distance serves
    spacing: tuple[float, float] = (np.inf, np.inf)  # between lattice points, in cells

    @classmethod
    def uniform(cls, grid: Grid) -> GroundScale:
        _, a, b, _, c, d = grid.transform
        return cls(np.reshape(Metric.of_steps(np.array([a, c]), np.array([b, d])), (3, 1, 1)))

    @property
    def is_uniform(self) -> bool:
        return bool(self.lattice.shape[1] == 1)

    def at(self, x: Floats | float, y: Floats | float) -> Metric:
        """The metric at cell coordinates; beyond the grid, that at its border."""
        if self.is_uniform:
            shape = np.broadcast(x, y).shape
            return Metric(*(np.full(shape, value) for value in self.lattice.ravel()))
        last = self.lattice.shape[1] - 1
        across = np.clip(x / self.spacing[0], 0, last - 1e-9)
        down = np.clip(y / self.spacing[1], 0, last - 1e-9)
        col, row = floored(across), floored(down)
        across, down = across - col, down - row
        upper, lower = (
            self.lattice[:, r, col] * (1 - across) + self.lattice[:, r, col + 1] * across
            for r in (row, row + 1)
        )
        return Metric(*(upper * (1 - down) + lower * down))

    def middle(self, window: Window) -> Metric:
        return self.at((window.left + window.right) / 2, (window.top + window.bottom) / 2)

    def shortest_side(self, boxes: Floats) -> Floats:
        """For each box, a length that no cell side in or near it falls below."""
        if self.is_uniform:
            return self.at(boxes[:, 0], 0).short_side
        corners = self.at(boxes[:, [0, 0, 2, 2]], boxes[:, [1, 3, 1, 3]]).short_side
        middles = self.at(boxes[:, ::2].mean(axis=1), boxes[:, 1::2].mean(axis=1)).short_side
        return 0.9 * np.minimum(corners.min(axis=1), middles)
