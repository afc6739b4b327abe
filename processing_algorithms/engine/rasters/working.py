"""A GeoTIFF that is rewritten in place, overviews included, while QGIS shows it."""

from __future__ import annotations

import threading
from pathlib import Path

import numpy as np
from osgeo import gdal

from ..arrays import Floats
from ..grid import SQUARE, Window
from .calls import gdal_calls
from .output import Layout
from .staging import cannot_write

_LEVELS = SQUARE.bit_length() - 1
_SMALLEST_OVERVIEW = 256
_BLOCK = 128  # a small change rewrites little


class WorkingRaster:
    def __init__(self, path: Path, layout: Layout) -> None:
        self.path, self._layout = path, layout
        self._failure, self._lock = cannot_write(path), threading.Lock()
        longest = max(layout.grid.width, layout.grid.height)
        factors = [2**n for n in range(1, _LEVELS + 1) if longest >= _SMALLEST_OVERVIEW << n]
        blocks = f"BLOCKXSIZE={_BLOCK}", f"BLOCKYSIZE={_BLOCK}"
        with gdal_calls(self._failure):
            with layout.create(path, "TILED=YES", "SPARSE_OK=YES", "BIGTIFF=YES", *blocks) as empty:
                if factors:
                    empty.BuildOverviews("NONE", factors)
            self._dataset = gdal.Open(str(path), gdal.GA_Update)
            band = self._dataset.GetRasterBand(1)
            self._bands = [band, *map(band.GetOverview, range(len(factors)))]

    def write(self, window: Window, heights: Floats) -> None:
        """The window must be made of squares, but may end at the raster's border."""
        levels = [heights]
        while len(levels) < len(self._bands):
            levels.append(_halved(levels[-1]))
        levels = [self._layout.marked(level) for level in levels]
        with self._lock, gdal_calls(self._failure):
            for number, (band, level) in enumerate(zip(self._bands, levels, strict=True)):
                band.WriteArray(level, window.left >> number, window.top >> number)
            self._dataset.FlushCache()

    def close(self) -> None:
        self._bands = []
        with gdal_calls(self._failure):
            self._dataset.Close()


def forget_cached_blocks() -> None:
    """Empties GDAL's cache, where another reader of a working raster may hold its old blocks."""
    size = gdal.GetCacheMax()
    gdal.SetCacheMax(0)
    gdal.SetCacheMax(size)


def _halved(heights: Floats) -> Floats:
    """The mean of each two by two, or where one has no data, the highest of the others."""
    rows, cols = heights.shape
    if rows % 2 or cols % 2:
        heights = np.pad(heights, ((0, rows % 2), (0, cols % 2)), "edge")
    pairs = heights[::2] + heights[1::2]
    means = (pairs[:, ::2] + pairs[:, 1::2]) / 4
    if np.isnan(means.min()):
        pairs = np.fmax(heights[::2], heights[1::2])
        np.copyto(means, np.fmax(pairs[:, ::2], pairs[:, 1::2]), where=np.isnan(means))
    return means
