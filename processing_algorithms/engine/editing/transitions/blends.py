"""Blend buffers: how strongly each edit draws the cells around it, and toward what height."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints, Table
from ...grid import GroundScale
from ..earthworks import Earthworks
from ..geometry import patches
from ..geometry.edges import Frames, edges_near
from ..geometry.nearest import Band, Nearest
from ..geometry.spans import Spans

# On the edge itself the weight would be infinite.
LEAST_FRACTION = 1e-7


@dataclass
class Pulls(Table):
    """For each patch's cells, the weight k = (1 - λ) / λ and the rise h2 - h1 that it asks for."""

    keys: Ints
    weight: Floats
    rise: Floats


def blend(works: Earthworks, footprints: Spans, ground: Floats, scale: GroundScale) -> Pulls:
    """The pulls of those edits that have a blend buffer, in the footprints' window."""
    window, radius = footprints.window, works.rim_radius
    reach = works.extent + radius
    edges, edit = edges_near(works.rim, window, reach / works.cell_side)
    blends = (~works.has_slopes & (works.extent > 0))[edit]
    band = Band(footprints, reach, radius == 0)
    nearest = Nearest.within(Frames.of(edges[:, blends], scale), edit[blends], works.reach, band)
    keys, edit = nearest.keys, patches.edit_of(nearest.keys)

    rise = patches.gather(ground, window, keys)
    np.subtract(works.level.astype(ground.dtype)[edit, None], rise, out=rise)
    if works.has_uneven_rim.any():
        distance, rim_heights = nearest.distances_and_heights()
        rise += rim_heights
    else:
        distance = nearest.distances()
    following = np.flatnonzero(works.follows_ground[edit])
    rise[following] = following_rise(works, keys[following])
    _limit_to_operation(rise, works, edit)

    if radius.any():
        distance -= radius.astype(np.float32)[edit, None]
    fraction = np.divide(distance, works.extent.astype(np.float32)[edit, None], out=distance)
    np.clip(fraction, LEAST_FRACTION, 1, out=fraction)
    rounded = np.flatnonzero(works.is_rounded[edit])
    part = fraction[rounded]
    fraction[rounded] = np.minimum(part * part * (3 - 2 * part), 1)
    weight = np.divide(1, fraction, out=fraction)
    weight -= 1
    return Pulls(keys, weight, rise)


def following_rise(works: Earthworks, keys: Ints) -> Floats:
    """How far above the ground a target that follows it lies, at each cell of these patches."""
    edit = patches.edit_of(keys)
    rise = np.repeat(works.level[edit, None], patches.CELLS, axis=1)
    varying = np.flatnonzero(works.has_surface[edit])
    if len(varying):
        x, y = patches.centres_of(keys[varying])
        relief = works.relief(edit[varying].repeat(patches.CELLS), x.ravel(), y.ravel())
        rise[varying] += np.nan_to_num(relief).reshape(-1, patches.CELLS)
    return rise


def _limit_to_operation(rise: Floats, works: Earthworks, edit: Ints) -> None:
    for is_allowed, limit in ((works.may_fill, np.minimum), (works.may_cut, np.maximum)):
        if not is_allowed.all():
            limited = np.flatnonzero(~is_allowed[edit])
            rise[limited] = limit(rise[limited], 0)
