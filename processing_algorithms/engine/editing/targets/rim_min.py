"""The target `rim_min`: the lowest ground on the outline, over which a lake would spill."""

from __future__ import annotations

import numpy as np

from ..formation import Formation, added_height
from ..placed import Placed
from ..site import Site


def lowest_on_rim(edits: Placed, site: Site) -> Formation:
    edit, heights, _ = site.along_outlines(edits.footprints)
    lowest = np.full(len(edits), np.nan)
    np.fmin.at(lowest, edit, heights)
    return Formation.flat(edits, lowest + added_height(edits), site.ground)
