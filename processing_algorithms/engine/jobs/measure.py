"""Measuring a DEM's roughness."""

from __future__ import annotations

from collections.abc import Sequence

from ..errors import TerrainError
from ..fractal.roughness import Roughness
from ..rasters.dem import Dem
from ..rasters.staging import Staging
from ..translation import tr
from ..work import Work
from .roughness_page import roughness_page

_FEWEST_LAGS = 3


def measure_roughness(
    dem: Dem, extent: Sequence[float] | None, report: str, work: Work
) -> Roughness:
    """Within (west, south, east, north), if given. An empty `report` path writes none."""
    window = dem.grid.window_over(extent) if extent else dem.grid.window
    if not window.cells:
        raise TerrainError(tr("EXTENT does not overlap “{name}”.").format(name=dem.name))
    with Staging(dem.files) as staging:
        if report:
            staging.place_for(report)
        roughness = Roughness.measured(dem.read, window, work)
        if len(roughness.lags) < _FEWEST_LAGS:
            raise TerrainError(
                tr(
                    "“{name}” has no roughness to measure: it is flat, or has fewer than about "
                    "12 × 12 cells with data."
                ).format(name=dem.name)
            )
        if report:
            staging.write_text(report, roughness_page(dem, roughness))
        staging.publish()
    return roughness
