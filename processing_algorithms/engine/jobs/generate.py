"""Making rasters of fractal ground, from nothing or from a coarser DEM."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

import numpy as np

from ..arrays import Floats
from ..fractal.roughness import Roughness
from ..fractal.settings import HURST, Fractal
from ..fractal.terrain import Terrain
from ..grid import Grid, GroundScale, Window
from ..rasters import crs
from ..rasters.dem import Dem
from ..rasters.formats import Destination
from ..rasters.layout import Layout, check_size
from ..rasters.output import RasterOutput
from ..rasters.source import check_grid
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
    terrain = Terrain(fractal, grid.window, crs.ground_scale(grid))
    settings = {**asdict(fractal), "corner_heights": " ".join(map(str, fractal.corner_heights))}
    layout = Layout(grid, metadata={k.upper(): str(v) for k, v in settings.items() if v != ""})
    with Staging() as staging, RasterOutput(destination, layout, staging) as output:
        terrain.prepare(work.part(0, 0.5))
        _fill(output, terrain.tiles, lambda tile: (tile, terrain.heights(tile)), work.part(0.5, 1))
        staging.publish()


def sketch(fractal: Fractal, grid: Grid) -> Floats:
    """The same large forms on a few cells. Halving the size leaves out only the finest level."""
    factor = 1 << max((max(grid.width, grid.height) - 1).bit_length() - _SKETCH_LEVELS, 0)
    small = grid.window.coarsened(factor)
    metric = crs.ground_scale(grid).middle(grid.window)
    terrain = Terrain(fractal, small, GroundScale(np.reshape(metric, (3, 1, 1))))
    terrain.prepare(Work(threads=1))
    return terrain.heights(small)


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
            _fill(
                output,
                refinement.tiles,
                lambda tile: (tile.refined(factor), refinement.heights(tile)),
                work.part(0.05, 1),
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


def _fill(
    output: RasterOutput,
    tiles: Sequence[Window],
    compute: Callable[[Window], tuple[Window, Floats]],
    work: Work,
) -> None:
    end = 0.5 if output.is_copied else 1
    work.part(0, end).map(lambda tile: output.write(*compute(tile)), tiles)
    output.finish(work.part(end, 1))
