"""Contours of heights in memory, traced by GDAL."""

from __future__ import annotations

import numpy as np
from osgeo import gdal, gdal_array, ogr

from ..arrays import Floats, Objects, objects
from ..grid import Grid
from ..translation import tr
from ..work import Work
from .calls import carrying_on, gdal_calls
from .layout import LOWEST_FLOAT

_IN_MEMORY = "MEM" if int(gdal.VersionInfo()) >= 3110000 else "Memory"


def traced_contours(
    heights: Floats, grid: Grid, interval: float, base: float, work: Work
) -> tuple[Objects, Floats]:
    """Lines on the map as WKB, and their levels. It overwrites the heights' voids."""
    heights[np.isnan(heights)] = LOWEST_FLOAT
    options = [
        f"LEVEL_INTERVAL={interval!r}",
        f"LEVEL_BASE={base!r}",
        f"NODATA={LOWEST_FLOAT!r}",
        "ELEV_FIELD=0",
    ]
    with gdal_calls(tr("The contours cannot be drawn:")), carrying_on(work) as callback:
        raster = gdal_array.OpenArray(heights)
        raster.SetGeoTransform(grid.transform)
        band = raster.GetRasterBand(1)
        band.SetNoDataValue(LOWEST_FLOAT)  # newer GDALs count the levels without the option
        vectors = gdal.GetDriverByName(_IN_MEMORY).Create("", 0, 0, 0, gdal.GDT_Unknown)
        layer = vectors.CreateLayer("contours", geom_type=ogr.wkbLineString)
        layer.CreateField(ogr.FieldDefn("level", ogr.OFTReal))
        gdal.ContourGenerateEx(band, layer, options=options, callback=callback)
        found = [(bytes(each.GetGeometryRef().ExportToWkb()), each.GetField(0)) for each in layer]
    return objects(wkb for wkb, _ in found), np.array([level for _, level in found])
