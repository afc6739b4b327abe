"""Writing a raster of heights, in any format that can hold them."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal, gdal_array

from ..arrays import Floats
from ..errors import TerrainError
from ..grid import Grid, Window
from ..limits import MAX_CELLS, MAX_SIDE
from ..translation import tr
from ..work import Work
from .calls import gdal_calls
from .dem import Dem, DemSource
from .staging import Staging, cannot_write

NODATA = float(np.finfo(np.float32).min)
_NODATA_AS_TEXT = -1e10  # for other formats, whose text headers would round the lowest float
_PREFERRED_DRIVERS = {"tif": "GTiff", "tiff": "GTiff", "nc": "netCDF", "img": "HFA", "grd": "GS7BG"}
_HEIGHT_TOLERANCE = 5e-4


@dataclass(frozen=True)
class Destination:
    path: str
    creation_options: tuple[str, ...] = ()

    @property
    def extension(self) -> str:
        return Path(self.path).suffix[1:].lower()


@dataclass(frozen=True)
class Layout:
    """All about a raster but its heights."""

    grid: Grid
    dtype: np.dtype[Any] = field(default=np.dtype(np.float32))
    unit: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict)
    nodata: float = NODATA

    @classmethod
    def like(cls, dem: Dem) -> Layout:
        unit = dem.declared_unit.symbol if dem.declared_unit else ""
        return cls(
            dem.grid, dem.dtype, unit, {"AREA_OR_POINT": "Point"} if dem.has_point_cells else {}
        )

    def create(self, path: Path, *options: str, driver: str = "GTiff") -> Any:
        """An empty dataset. Call it within `gdal_calls`."""
        kind = gdal_array.NumericTypeCodeToGDALTypeCode(self.dtype)
        grid = self.grid
        dataset = gdal.GetDriverByName(driver).Create(
            str(path), grid.width, grid.height, 1, kind, list(options)
        )
        dataset.SetMetadata(dict(self.metadata))
        dataset.SetGeoTransform(grid.transform)
        if grid.crs:
            dataset.SetProjection(grid.crs)
        dataset.GetRasterBand(1).SetNoDataValue(self.nodata)
        if self.unit:
            dataset.GetRasterBand(1).SetUnitType(self.unit)
        return dataset

    def marked(self, heights: Floats) -> Floats:
        """With the nodata value in place of NaN."""
        return np.fmax(heights, self.nodata) if np.isnan(heights.min()) else heights


def check_size(width: float, height: float) -> None:
    if width * height > MAX_CELLS or max(width, height) > MAX_SIDE:
        raise TerrainError(
            tr(
                "The output would have {width:,.0f} × {height:,.0f} cells. The limit is "
                "{cells:,} cells, and {side:,} along a side. Check the extent and the cell size."
            ).format(width=width, height=height, cells=MAX_CELLS, side=MAX_SIDE)
        )


class RasterOutput:
    """Takes windows of heights from any thread, into a tiled GeoTIFF.

    Another format, or one with creation options, is copied from that at the end, so that each
    compressed block is written once, whatever its shape.
    """

    def __init__(self, destination: Destination, layout: Layout, staging: Staging) -> None:
        check_size(layout.grid.width, layout.grid.height)
        self._options = destination.creation_options
        self._failure, self._lock = cannot_write(Path(destination.path)), threading.Lock()
        with gdal_calls(self._failure):
            self._driver = _driver_for(destination)
            is_tiff = self._driver.ShortName == "GTiff"
            self.is_copied = bool(self._options) or not is_tiff
            self._layout = layout = layout if is_tiff else replace(layout, nodata=_NODATA_AS_TEXT)
            size = layout.grid.window.cells * layout.dtype.itemsize
            self._path = staging.place_for(destination.path, size)
            self._tiled = self._path.with_name(".tiled.tif") if self.is_copied else self._path
            self._dataset = layout.create(self._tiled, "TILED=YES")

    def __enter__(self) -> RasterOutput:
        return self

    def __exit__(self, *_: object) -> None:
        if self._dataset is not None:
            # Closing a GeoTIFF fills in every block not yet written, which can take minutes.
            self._dataset.MarkSuppressOnClose()
            with suppress(TerrainError), gdal_calls(self._failure):
                self._dataset.Close()

    def write(self, window: Window, heights: Floats) -> None:
        heights = self._layout.marked(heights)
        with self._lock, gdal_calls(self._failure):
            band = self._dataset.GetRasterBand(1)
            band.WriteArray(heights, window.left, window.top)
            band.FlushCache()

    def finish(self, work: Work) -> None:
        with gdal_calls(self._failure):
            dataset, self._dataset = self._dataset, None
            dataset.Close()
            if self.is_copied:
                self._copy(work)
                gdal.GetDriverByName("GTiff").Delete(str(self._tiled))

    def _copy(self, work: Work) -> None:
        def carry_on(fraction: float, *_: object) -> bool:
            work.report(fraction)
            return not work.is_cancelled()

        given = {option.partition("=")[0].upper() for option in self._options}
        defaults = {"GTiff": {"TILED": "YES", "BIGTIFF": "IF_SAFER"}}.get(
            self._driver.ShortName, {}
        )
        options = [f"{name}={value}" for name, value in defaults.items() if name not in given]
        is_narrowed = "Float64" not in _data_types(self._driver)
        try:
            gdal.Translate(
                str(self._path),
                str(self._tiled),
                format=self._driver.ShortName,
                outputType=gdal.GDT_Float32 if is_narrowed else gdal.GDT_Unknown,
                creationOptions=[*options, *self._options],
                callback=carry_on,
            ).Close()
        finally:
            work.check()
        if self._driver.ShortName != "GTiff":
            self._verify()

    def _verify(self) -> None:
        """Some drivers drop a rotation, nodata or digits without a word."""
        grid = self._layout.grid
        col, row = (np.linspace(0, size - 1, 64).astype(int) for size in (grid.width, grid.height))
        col, row = (index.ravel() for index in np.meshgrid(col, row))
        with Dem(DemSource(str(self._tiled))) as meant, Dem(DemSource(str(self._path))) as written:
            x, y = written.grid.to_cells(*grid.to_map(col + 0.5, row + 0.5))
            is_in_place = np.allclose(np.array([x, y]) % 1, 0.5, atol=0.02)
            heights = written.ground.cells(np.floor(x).astype(int), np.floor(y).astype(int))
            expected = meant.ground.cells(col, row)
        # Creation options may ask for a loss of digits.
        tolerance = np.inf if self._options else _HEIGHT_TOLERANCE
        if not (is_in_place and np.allclose(heights, expected, 0, tolerance, equal_nan=True)):
            raise _unfit(self._driver.LongName)


def _data_types(driver: Any) -> str:
    return str(driver.GetMetadataItem(gdal.DMD_CREATIONDATATYPES) or "Float32 Float64")


def _driver_for(destination: Destination) -> Any:
    extension = destination.extension or "tif"
    if extension in _PREFERRED_DRIVERS:
        drivers = [gdal.GetDriverByName(_PREFERRED_DRIVERS[extension])]
    else:
        drivers = [gdal.GetDriver(index) for index in range(gdal.GetDriverCount())]
    drivers = [
        driver
        for driver in filter(None, drivers)
        if extension in (driver.GetMetadataItem(gdal.DMD_EXTENSIONS) or "").lower().split()
        and driver.GetMetadataItem(gdal.DCAP_RASTER)
        and any(map(driver.GetMetadataItem, (gdal.DCAP_CREATE, gdal.DCAP_CREATECOPY)))
    ]
    for driver in drivers:
        if "Float" in _data_types(driver) and driver.ShortName != "VRT":
            _check_holds_nothing_else(destination, driver)
            return driver
    raise _unfit(f".{extension}")


def _check_holds_nothing_else(destination: Destination, driver: Any) -> None:
    if driver.ShortName != "GPKG" or not gdal.IdentifyDriver(destination.path):
        return
    with gdal.OpenEx(destination.path) as existing:
        if existing.GetLayerCount() or existing.GetSubDatasets():
            raise FileExistsError(tr("It holds other layers, which would be lost."))


def _unfit(format_name: str) -> TerrainError:
    return TerrainError(
        tr(
            "The format {format} cannot hold this raster’s heights and grid. "
            "Save it as a GeoTIFF (.tif)."
        ).format(format=format_name)
    )
