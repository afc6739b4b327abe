"""Filling a DEM's voids, from file to file."""

from __future__ import annotations

import numpy as np

from ..rasters.dem import Dem
from ..rasters.formats import Destination
from ..rasters.layout import Layout, check_fits_in_memory
from ..rasters.output import RasterOutput
from ..rasters.staging import Staging
from ..voids.filling import Voids, fill_voids
from ..work import Work


def fill_dem(
    dem: Dem, max_area: float | None, seed: int | None, destination: Destination, work: Work
) -> tuple[int, int]:
    """Returns how many voids it filled, and how many were too large."""
    whole = dem.grid.window
    check_fits_in_memory(whole)
    with (
        Staging(dem.files) as staging,
        RasterOutput(destination, Layout.like(dem), staging) as output,
    ):
        heights = dem.read_whole(np.empty(whole.shape, dem.dtype), work.part(0, 0.1))
        voids, cell = (
            Voids.of(heights, dem.ground, max_area, work.quiet()),
            dem.ground.scale.middle(whole),
        )
        fill_voids(heights, voids.is_void, float(cell.c / cell.a), seed, work.part(0.2, 0.9))
        output.fill(lambda tile: heights[tile.within(whole)], dem.tiles(), work.part(0.9, 1))
        staging.publish()
    return voids.filled, voids.too_large
