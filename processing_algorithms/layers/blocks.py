"""Heights as QGIS reads them."""

from typing import Any

from qgis.core import QgsRasterBlock

from ..engine.limits import LARGEST_HEIGHT


def heights_of(block: QgsRasterBlock) -> Any:
    """An array with NaN at nodata. numpy is imported late, so that QGIS starts without it."""
    import numpy as np

    heights = np.ma.filled(block.as_numpy(use_masking=True).astype(float), np.nan)
    return np.where(np.abs(heights) < LARGEST_HEIGHT, heights, np.nan)
