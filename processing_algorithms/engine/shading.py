"""Hillshades for pictures that QGIS does not draw."""

from __future__ import annotations

import numpy as np

from .arrays import Floats


def hillshade(heights: Floats, across: float, down: float) -> Floats:
    """From 0 to 1, lit from the first row and column, for cells of this size."""
    south, east = np.gradient(np.pad(heights, 1, "edge"), down, across)
    return ((0.5 * (east + south) + 0.707) / np.sqrt(1 + east**2 + south**2))[1:-1, 1:-1].clip(0, 1)
