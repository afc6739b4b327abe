"""The ground that no edit may change."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools
from ..grid import GroundScale, Window
from .geometry.footprints import Footprints
from .geometry.spans import Spans


@dataclass(frozen=True)
class Kept:
    """All that is inside any of some polygons, or outside all of some others."""

    inside: Footprints | None = None
    outside: Footprints | None = None

    def cells(self, window: Window, scale: GroundScale) -> Bools | None:
        """None if there are none."""
        if self.inside is None and self.outside is None:
            return None
        is_kept = np.zeros(window.shape, bool)
        if self.outside is not None:
            is_kept = ~_covered(self.outside, window, scale)
        if self.inside is not None:
            is_kept |= _covered(self.inside, window, scale)
        return is_kept if is_kept.any() else None


def _covered(polygons: Footprints, window: Window, scale: GroundScale) -> Bools:
    is_covered = np.zeros(window.shape, bool)
    if len(rows := np.flatnonzero(window.meets(polygons.bounds))):
        is_covered.reshape(-1)[Spans.of(polygons[rows], window, scale).cells()] = True
    return is_covered
