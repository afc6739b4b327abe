"""Making rasters of fractal ground, from nothing or from another DEM."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from ..arrays import Floats
from ..erosion.valleys import erode
from ..fractal.randoms import Field
from ..fractal.roughness import Roughness
from ..fractal.settings import HURST, Fractal
from ..fractal.terrain import Terrain, rescaling
from ..grid import Grid, GroundScale, Metric, Window
from ..ground import gathered
from ..rasters import crs
from ..rasters.dem import Dem
from ..rasters.formats import Destination
from ..rasters.layout import Layout, check_fits_in_memory, check_size
from ..rasters.output import RasterOutput
from ..rasters.source import check_grid, only_nodata
from ..rasters.staging import Staging
from ..translation import tr
from ..work import Work

_SKETCH_LEVELS = 8
_REFINING_LAGS = (1, 2, 4, 8)  # those nearest to the scales that are added


def grid_over(extent: Sequence[float], cell: float, wkt: str) -> Grid:
    """The square cells that cover (west, south, east, north), from its north-west corner."""
    west, south, east, north = extent
    across, down = (east - west) / cell, (north - south) / cell
    check_size(across, down)
    # An extent that is a whole number of cells, but for rounding, gets no extra one.
    width, height = (max(math.ceil(cells - 1e-4), 1) for cells in (across, down))
    grid = Grid(width, height, (west, cell, 0.0, north, 0.0, -cell), wkt)
    check_grid(grid, tr("The output"))
    return grid


def generate_dem(fractal: Fractal, grid: Grid, destination: Destination, work: Work) -> None:
    if fractal.erosion:
        check_fits_in_memory(grid.window)
    scale = crs.ground_scale(grid)
    terrain = Terrain(fractal, grid.window, scale)
    settings = {**asdict(fractal), "corner_heights": " ".join(map(str, fractal.corner_heights))}
    layout = Layout(grid, metadata={k.upper(): str(v) for k, v in settings.items() if v != ""})
    with Staging() as staging, RasterOutput(destination, layout, staging) as output:
        made = 0.9 if fractal.erosion else 0.5
        heights = _prepared(terrain, fractal, scale.middle(grid.window), work.part(0, made))
        output.fill(heights, terrain.tiles, work.part(made, 1))
        staging.publish()


def _prepared(terrain: Terrain, fractal: Fractal, cell: Metric, work: Work) -> Field:
    terrain.prepare(work.part(0, 0.1 if fractal.erosion else 1))
    if not fractal.erosion:
        return terrain.heights
    whole = Window.around(np.array(terrain.tiles))
    heights = gathered(terrain.heights, whole, np.float32, work.part(0.1, 0.15))
    wanted = float(heights.min()), float(heights.max())
    erode(heights, cell, fractal.erosion, fractal.seed, work.part(0.15, 1))
    rescale = rescaling((float(heights.min()), float(heights.max())), wanted)
    return lambda tile: rescale(heights[tile.within(whole)].copy(), tile)


def sketch(fractal: Fractal, grid: Grid) -> Floats:
    """The same large forms on a few cells. Halving the size leaves out only the finest level."""
    factor = 1 << max((max(grid.width, grid.height) - 1).bit_length() - _SKETCH_LEVELS, 0)
    small = grid.window.coarsened(factor)
    metric = crs.ground_scale(grid).middle(grid.window)
    terrain = Terrain(fractal, small, GroundScale(np.reshape(metric, (3, 1, 1))))
    cell = Metric(*(side * factor for side in metric))
    return _prepared(terrain, fractal, cell, Work(threads=1))(small)


def erode_dem(dem: Dem, strength: float, seed: int, destination: Destination, work: Work) -> None:
    whole, layout = dem.grid.window, Layout.like(dem)
    check_fits_in_memory(whole)
    settings = {"STRENGTH": str(strength), "SEED": str(seed)}
    layout = replace(layout, metadata={**layout.metadata, **settings})
    cell = Metric(*(side / dem.units.z_factor for side in dem.ground.scale.middle(whole)))
    with Staging(dem.files) as staging, RasterOutput(destination, layout, staging) as output:
        heights = dem.read_whole(np.empty(whole.shape, dem.dtype), work.part(0, 0.05))
        if np.isnan(np.fmin.reduce(heights, axis=None)):
            raise only_nodata(dem.name)
        erode(heights, cell, strength, seed, work.part(0.05, 0.95))
        output.fill(lambda tile: heights[tile.within(whole)], dem.tiles(), work.part(0.95, 1))
        staging.publish()


def refine_dem(
    dem: Dem, factor: int, hurst: float | None, seed: int, destination: Destination, work: Work
) -> float:
    """Returns the Hurst exponent of the detail, which is measured if none is given."""
    from ..fractal.refinement import Refinement  # generating is quicker than importing scipy

    layout = replace(Layout.like(dem), grid=dem.grid.refined(factor))
    with Staging(dem.files) as staging:
        check_size(layout.grid.width, layout.grid.height)
        if hurst is None:
            hurst = _own_hurst(dem, factor, work.part(0, 0.05))
        settings = {"FACTOR": str(factor), "HURST": str(hurst), "SEED": str(seed)}
        layout = replace(layout, metadata={**layout.metadata, **settings})
        refinement = Refinement(dem.ground, factor, hurst, seed)
        with RasterOutput(destination, layout, staging) as output:
            tiles = [tile.refined(factor) for tile in refinement.tiles]
            output.fill(
                lambda t: refinement.heights(t.coarsened(factor)), tiles, work.part(0.05, 1)
            )
        staging.publish()
    return hurst


def _own_hurst(dem: Dem, factor: int, work: Work) -> float:
    roughness = Roughness.measured(dem.read, dem.grid.window, work, _REFINING_LAGS)
    if len(roughness.lags) < 2:
        return HURST.maximum  # too flat or too small to tell, and so to matter
    return round(
        float(np.clip(roughness.hurst_before_averaging(factor), HURST.minimum, HURST.maximum)), 3
    )
