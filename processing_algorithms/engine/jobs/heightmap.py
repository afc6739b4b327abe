"""A DEM as the 16-bit picture that game engines and renderers take."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Floats, floored, integers
from ..errors import TerrainError
from ..grid import Grid, Window
from ..limits import MAX_HEIGHTMAP_SIDE
from ..rasters.calls import gdal_calls
from ..rasters.dem import Dem
from ..rasters.png import write_png
from ..rasters.staging import Staging, cannot_write
from ..translation import tr
from ..work import Work

EXTENSIONS = "png", "r16", "raw"
_STEPS = 65535
_UNREAL_RANGE = 512  # the centimetres that its heights span at a Z scale of 1
_CELLS_AT_ONCE = 1 << 21


class Heightmap(NamedTuple):
    size: Window
    lowest: float  # in the DEM's unit
    highest: float
    metres: tuple[float, float, float, float]  # between samples each way; the lowest; the highest
    has_voids: bool

    def advice(self) -> list[str]:
        across, down, low, high = self.metres
        width, height = self.size.width, self.size.height
        unity = tr(
            "Unity: 16 bit, byte order Windows, flip vertically. Terrain size X {x:.6g}, "
            "Y {y:.6g}, Z {z:.6g}; position Y {low:.6g}."
        ).format(x=across * (width - 1), y=high - low, z=down * (height - 1), low=low)
        if width != height or (width - 1) & (width - 2):
            unity += " " + tr("It needs a SIZE such as 513, 1025, 2049 or 4097.")
        unreal = tr("Unreal: scale X {x:.6g}, Y {y:.6g}, Z {z:.6g}; location Z {middle:.8g}.")
        return [
            tr("{width:,} × {height:,} samples.").format(width=width, height=height),
            unity,
            unreal.format(
                x=100 * across,
                y=100 * down,
                z=100 * (high - low) / _UNREAL_RANGE,
                middle=50 * (low + high),
            ),
        ]


def export_heightmap(dem: Dem, side: int | None, path: str, work: Work) -> Heightmap:
    """North is up, and the outer samples lie on the centres of the DEM's outer cells."""
    whole = dem.grid.window
    size = Window(0, 0, side, side) if side else whole
    if max(size.shape) > MAX_HEIGHTMAP_SIDE:
        raise TerrainError(
            tr("A heightmap has at most {side:,} samples along a side. Set SIZE.").format(
                side=MAX_HEIGHTMAP_SIDE
            )
        )
    with Staging(dem.files) as staging:
        place = staging.place_for(path, 2 * size.cells)
        floor, ceiling, has_voids = dem.survey(work.part(0, 0.2))
        # Tiles share their outer samples, so those of a DEM that repeats are a whole period apart.
        wraps = bool(side) and dem.is_tileable
        _, a, _, _, _, d = dem.grid.transform
        x = _positions(whole.width - (not wraps), size.width, is_reversed=a < 0)
        y = _positions(whole.height - (not wraps), size.height, is_reversed=d > 0)
        heights = _resampled(dem, x, y, floor, work.part(0.2, 0.6), wraps=wraps)
        heights.clip(0, np.float32(ceiling - floor), out=heights)  # a cubic overshoots at cliffs
        low, high = floor + float(heights.min()), floor + float(heights.max())
        heights -= heights.min()
        heights *= np.float32(_STEPS / (high - low or 1))
        samples = np.rint(heights, out=heights).clip(0, _STEPS, out=heights).astype("<u2")
        grid = _grid_through(dem.grid, x, y)
        with gdal_calls(cannot_write(Path(path))):
            if place.suffix.lower() == ".png":
                write_png(samples, grid, dem, (low, high), place, work.part(0.6, 1))
            else:
                samples.tofile(place)
        work.check()
        staging.publish()
    cell, length = dem.ground.scale.middle(whole), dem.units.length.metres or 1
    steps = float(cell.a) * abs(_step(x)) * length, float(cell.c) * abs(_step(y)) * length
    up = dem.ground.metres_high
    return Heightmap(size, low, high, (*steps, low * up, high * up), has_voids)


def _positions(last: int, count: int, *, is_reversed: bool) -> Floats:
    return np.linspace(0, last, count)[:: -1 if is_reversed else 1]


def _step(positions: Floats) -> float:
    return float(np.diff(positions[:2]).sum()) or 1


def _weights(positions: Floats, cells: int, *, wraps: bool) -> Any:
    """A cubic that passes through the cells' heights, widened to average where samples are few."""
    spread = max(abs(_step(positions)), 1)
    reach = int(np.ceil(2 * spread))
    taps = floored(positions)[:, None] + integers(1 - reach, reach + 1)
    t = np.minimum(np.abs(taps - positions[:, None]) / spread, 2)
    weights = np.where(t < 1, (1.5 * t - 2.5) * t * t + 1, ((2.5 - 0.5 * t) * t - 4) * t + 2)
    weights /= weights.sum(axis=1, keepdims=True)
    rows = np.broadcast_to(integers(len(taps))[:, None], taps.shape).ravel()
    taps, weights = taps.ravel(), weights.ravel()
    if not wraps:  # slopes carry on past the border, as twice its height less the mirror image's
        border = taps.clip(0, cells - 1)
        rows, weights = np.tile(rows, 2), np.concatenate([2 * weights, -weights])
        taps = np.concatenate([border, (2 * border - taps).clip(0, cells - 1)])
    matrix = sparse.csr_matrix((weights, (rows, taps % cells)), (len(positions), cells))
    matrix.eliminate_zeros()
    return matrix.astype(np.float32)


def _resampled(dem: Dem, x: Floats, y: Floats, floor: float, work: Work, *, wraps: bool) -> Floats:
    """Above the floor, at which voids lie."""
    whole, heights = dem.grid.window, np.zeros((len(y), len(x)), np.float32)
    across, down = (
        _weights(x, whole.width, wraps=wraps),
        _weights(y, whole.height, wraps=wraps).tocsc(),
    )

    def share_of(band: Window) -> tuple[Any, Floats]:
        own = down[:, band.top : band.bottom].tocsr()
        rows = np.flatnonzero(np.diff(own.indptr))
        cells = np.fmax(dem.read(band) - floor, 0).astype(np.float32)
        return rows, (across @ (own[rows] @ cells).T).T

    growth = max(len(y) / whole.height, 1) * max(len(x), whole.width)
    bands = whole.tiles(whole.width, max(int(_CELLS_AT_ONCE / growth), 1))
    for rows, share in work.each(share_of, bands):
        heights[rows] += share
    return heights


def _grid_through(grid: Grid, x: Floats, y: Floats) -> Grid:
    _, a, b, _, c, d = grid.transform
    across, down = _step(x), _step(y)
    east, north = grid.to_map(x[0] + 0.5 - across / 2, y[0] + 0.5 - down / 2)
    transform = float(east), a * across, b * down, float(north), c * across, d * down
    return replace(grid, width=len(x), height=len(y), transform=transform)
