"""From a bare fractal surface to terrain: its style, its corners and its range of heights."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Floats
from ..grid import GroundScale, Window
from ..work import Work
from .isotropy import Stretch
from .methods import check_method_fits, check_tiles, fractal_field
from .randoms import Field
from .settings import Fractal

_TILE = (2048, 512)
_KEPT_CELLS = 20_000_000  # tiles beyond these are computed again instead of being kept

Step = Callable[[Floats, Window], Floats]  # may overwrite the heights it is given


class Terrain:
    """The heights of any of its tiles, once `prepare` has seen them all."""

    def __init__(self, fractal: Fractal, grid: Window, scale: GroundScale) -> None:
        self._fractal, self._grid = fractal, grid
        self._stretch = Stretch.of(grid, scale)
        check_method_fits(fractal.method, self._stretch.lattice)
        if fractal.tileable:
            check_tiles(fractal, grid, self._stretch.lattice)
        self.tiles = grid.tiles(*_TILE)
        self._steps: list[Step] = []
        self._kept: dict[Window, tuple[int, Floats]] = {}
        self._field: Field

    def prepare(self, work: Work) -> None:
        fractal, lattice = self._fractal, self._stretch.lattice
        repeats = fractal.tileable and fractal.style != "island"
        field = fractal_field(
            fractal.method, fractal.hurst, fractal.seed, lattice, work.part(0, 0.1), repeats=repeats
        )
        self._field = self._stretch.applied(field)
        start = 0.1
        if fractal.style != "plain":
            self._steps.append(rescaling(self._range(work.part(start, 0.55)), (0, 1)))
            self._steps.append(_ridged if fractal.style == "ridged" else self._island)
            start = 0.55
        if not fractal.corner_heights:
            wanted = fractal.min_height, fractal.max_height
            self._steps.append(rescaling(self._range(work.part(start, 1)), wanted))
            return
        own_corners = [float(self.heights(corner)[0, 0]) for corner in self._corners()]
        self._steps.append(lambda heights, tile: heights - self._bilinear(own_corners, tile))
        low, high = self._range(work.part(start, 1))
        gain = np.float32((fractal.max_height - fractal.min_height) / (high - low or np.inf))
        corners = fractal.corner_heights
        self._steps.append(lambda heights, tile: heights * gain + self._bilinear(corners, tile))

    def heights(self, tile: Window) -> Floats:
        done, heights = self._kept.pop(tile) if tile in self._kept else (0, self._field(tile))
        for step in self._steps[done:]:
            heights = step(heights, tile)
        return heights

    def _range(self, work: Work) -> tuple[float, float]:
        keepers = set(self.tiles[: _KEPT_CELLS // self.tiles[0].cells])

        def measure(tile: Window) -> tuple[float, float]:
            heights = self.heights(tile)
            if tile in keepers:
                self._kept[tile] = len(self._steps), heights
            return float(heights.min()), float(heights.max())

        lows, highs = zip(*work.each(measure, self.tiles), strict=True)
        return min(lows), max(highs)

    def _corners(self) -> list[Window]:
        right, bottom = self._grid.right - 1, self._grid.bottom - 1
        places = ((0, 0), (right, 0), (right, bottom), (0, bottom))
        return [Window(0, 0, 1, 1).shifted(*place) for place in places]

    def _fractions(self, tile: Window) -> tuple[Floats, Floats]:
        """From 0 in the grid's first column or row to 1 in its last."""
        x, y = tile.centres()
        across, down = (
            (x - 0.5) / max(self._grid.width - 1, 1),
            (y - 0.5) / max(self._grid.height - 1, 1),
        )
        return across.astype(np.float32), down.astype(np.float32)

    def _bilinear(self, corners: Sequence[float], tile: Window) -> Floats:
        north_west, north_east, south_east, south_west = np.array(corners, np.float32)
        across, down = self._fractions(tile)
        north = north_west * (1 - across) + north_east * across
        return north * (1 - down) + (south_west * (1 - across) + south_east * across) * down

    def _island(self, heights: Floats, tile: Window) -> Floats:
        """Ridges that sink toward the border. What sinks below the lowest height is sea."""
        across, down = self._fractions(tile)
        inland = 1 - (2 * across - 1) ** 2 - (2 * down - 1) ** 2
        land = np.maximum((_ridged(heights, tile) + np.float32(0.3)) * inland - np.float32(0.28), 0)
        return land * (land + 1)  # flatter along the coast


def _ridged(heights: Floats, tile: Window) -> Floats:
    """Folded about the middle contour, which becomes a sharp crest between round valleys."""
    folded = 1 - np.abs(2 * heights - 1)
    return folded * folded


def rescaling(found: tuple[float, float], wanted: tuple[float, float]) -> Step:
    low, high, least, greatest = map(np.float32, (*found, *wanted))
    gain = (greatest - least) / (high - low) if high > low else np.float32(0)

    def rescale(heights: Floats, tile: Window) -> Floats:
        summits = np.flatnonzero(heights == high if gain else [])
        heights -= low
        heights *= gain
        heights += least
        # Rounding may leave the top a last digit over or under.
        np.minimum(heights, greatest, out=heights)
        heights.flat[summits] = greatest
        return heights

    return rescale
