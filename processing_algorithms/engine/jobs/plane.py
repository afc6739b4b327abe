"""The flat coordinates of CAD and mesh files, which have one unit for lengths and heights."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..grid import Grid
from ..rasters import crs
from ..units import Unit, Units


class Plane(NamedTuple):
    source: str  # the DEM's CRS
    wkt: str
    unit: Unit
    z_factor: float
    is_moved: bool  # whether it has another CRS than the DEM

    @classmethod
    def of(cls, grid: Grid, units: Units, *, true_to_scale: bool = False) -> Plane:
        wkt = crs.planar(grid, true_to_scale=true_to_scale)
        is_moved = bool(wkt) and (
            crs.is_in_degrees(grid.crs) or wkt != crs.planar(grid, true_to_scale=False)
        )
        unit = crs.length_unit(wkt) if wkt else units.length
        return cls(grid.crs, wkt, unit, units.height.per(unit), is_moved)

    def place(self, east: Floats, north: Floats, up: Floats) -> Floats:
        """From the DEM's map and its unit of height, to rows of x, y and z."""
        return np.array([*crs.reprojection(self.source, self.wkt)(east, north), up * self.z_factor])
