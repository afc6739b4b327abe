"""Side slopes: the lowest and highest that ground may lie, given its distance from a footprint.

Fill must reach the floor, max(z(p) - |x - p| / fill run) over the rim's points p. Cut must come
down to the ceiling, min(z(p) + |x - p| / cut run). Unlike the height of the nearest rim point,
these envelopes are continuous around concave footprints.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...arrays import Bits, Floats, Ints, Table
from ...grid import GroundScale, Window
from ..earthworks import Earthworks
from ..geometry import patches
from ..geometry.edges import Z0, Z1, Frames, edges_near
from ..geometry.nearest import Nearest
from .blends import LEAST_FRACTION, Pulls, following_rise

_STEEPENINGS = (1.5, 2.5, 5, 16, 256)


@dataclass
class Daylight(Table):
    """Patches near a footprint, with the cells that its slopes fill and cut before daylight."""

    keys: Ints
    filled: Bits
    cut: Bits
    spilled: Bits  # those of them that get only the edit's spill share


class Limits(NamedTuple):
    """Each cell's distance from the footprint, and the floor and ceiling above its ground."""

    distance: Floats
    floor: Floats
    ceiling: Floats


def limits(
    works: Earthworks, keys: Ints, window: Window, ground: Floats, scale: GroundScale
) -> Limits:
    """For ascending patches of a window, each within its edit's extent of the footprint."""
    edit = patches.edit_of(keys)
    rims = _Rims(works, window, scale)
    distance = Nearest.at(rims.frames, rims.edit, keys).distances()
    distance = np.maximum(distance - works.rim_radius.astype(np.float32)[edit, None], 0)
    floor = distance / -works.fill_run.astype(np.float32)[edit, None]
    ceiling = distance / works.cut_run.astype(np.float32)[edit, None]
    uneven = np.flatnonzero(works.has_uneven_rim[edit])
    if len(uneven):
        floor[uneven], ceiling[uneven] = rims.envelopes(keys[uneven])

    heights = patches.gather(ground, window, keys)
    rise = works.level.astype(ground.dtype)[edit, None] - heights
    following = np.flatnonzero(works.follows_ground[edit])
    rise[following] = following_rise(works, keys[following]) + 0 * heights[following]
    return Limits(distance, floor + rise, ceiling + rise)


class Slopes:
    """The side slopes of a pass's edits in a window."""

    def __init__(
        self, works: Earthworks, window: Window, ground: Floats, scale: GroundScale
    ) -> None:
        daylight = _daylight_in(works, window)
        self.keys = daylight.keys
        edit = patches.edit_of(self.keys)
        distance, floor, ceiling = limits(works, self.keys, window, ground, scale)
        # Past the daylight line a slope asks for nothing, but still bounds what others may do.
        self._floor = np.where(patches.unpack(daylight.filled), floor, np.minimum(floor, 0))
        self._ceiling = np.where(patches.unpack(daylight.cut), ceiling, np.maximum(ceiling, 0))
        if daylight.spilled.any():
            share = np.where(patches.unpack(daylight.spilled), works.spill_share[edit, None], 1)
            np.multiply(self._floor, share, out=self._floor, where=self._floor > 0)
            np.multiply(self._ceiling, share, out=self._ceiling, where=self._ceiling < 0)
        self.fill, self.cut = np.maximum(self._floor, 0), np.maximum(-self._ceiling, 0)

        def per_patch(column: Floats) -> Floats:
            return column.astype(np.float32)[edit, None]

        cut_run, fill_run, collar = map(per_patch, (works.cut_run, works.fill_run, works.collar))
        # Where its operation forbids the target, an edit's edge is at the height of the ground.
        no_fill, no_cut = (np.flatnonzero(~may[edit]) for may in (works.may_fill, works.may_cut))
        ground_ceiling = distance[no_fill] / cut_run[no_fill]
        self._ceiling[no_fill] = np.minimum(self._ceiling[no_fill], ground_ceiling)
        self._floor[no_cut] = np.maximum(self._floor[no_cut], -distance[no_cut] / fill_run[no_cut])
        # As for a blend, the weight is the way still to go over the way already come.
        to_go = self.fill * fill_run + self.cut * cut_run + np.maximum(collar - distance, 0)
        self._weight = to_go / np.maximum(distance, LEAST_FRACTION * collar)

    def pulls(self, rise: Floats) -> Pulls:
        """What each edit asks of ground that slopes have already raised by `rise`."""
        return Pulls(self.keys, self._weight, np.clip(rise, self._floor, self._ceiling))


def _daylight_in(works: Earthworks, window: Window) -> Daylight:
    blocks, found = window.coarsened(patches.SIDE), []
    for row in np.flatnonzero(works.has_slopes):
        whole = works.daylight[row]
        rows = np.searchsorted(whole.keys, np.array([blocks.top, blocks.bottom]) * patches.NEXT_ROW)
        part = whole.take(slice(*rows))
        found.append(replace(part, keys=patches.with_edit(part.keys, row)))
    daylight = Daylight.stacked(found)
    return daylight.take(window.meets(patches.boxes_of(daylight.keys)))


class _Rims:
    """The rim edges that can shape the slopes in a window."""

    def __init__(self, works: Earthworks, window: Window, scale: GroundScale) -> None:
        self._works = works
        # A far edge can win by being higher or lower than the near ones.
        spread = np.zeros(len(works))
        for row in np.flatnonzero(works.has_uneven_rim):
            spread[row] = np.ptp(works.rim[row][:, [Z0, Z1]])
        reach = works.extent + works.radius + spread * np.maximum(works.cut_run, works.fill_run)
        edges, self.edit = edges_near(works.rim, window, reach / works.cell_side + 1)
        self.frames = Frames.of(edges, scale)

    def envelopes(self, keys: Ints) -> tuple[Floats, Floats]:
        """The floor and the ceiling above the edits' levels.

        Where two parts of a rim are too close for their difference in height, the floor is above
        the ceiling. Both slopes are then steepened until they agree, which meets both parts.
        """
        floor, ceiling = self._steepened(keys, 1)
        pending = np.arange(len(keys))
        low, high = floor, ceiling
        for steepening in _STEEPENINGS:
            in_conflict = (low > high).any(axis=1)
            pending, low, high = pending[in_conflict], low[in_conflict], high[in_conflict]
            if not len(pending):
                break
            next_low, next_high = self._steepened(keys[pending], steepening)
            gap, is_open = low - high, low > high
            closing = np.maximum(gap - (next_low - next_high), 1e-30)
            share = np.minimum(np.where(is_open, gap, 0) / closing, 1)
            agreed = (low + high + share * (next_low - low + next_high - high)) / 2
            floor[pending] = np.where(is_open, agreed, floor[pending])
            ceiling[pending] = np.where(is_open, agreed, ceiling[pending])
            low, high = np.where(is_open, next_low, 0), np.where(is_open, next_high, 0)
        return floor, ceiling

    def _steepened(self, keys: Ints, steepening: float) -> tuple[Floats, Floats]:
        def envelope(run: Floats) -> Floats:
            lift = run[self.edit]
            frames = self.frames._replace(
                middle_z=self.frames.middle_z * lift, z_per_u=self.frames.z_per_u * lift
            )
            least = Nearest.at(frames, self.edit, keys, lifted=True).distances()
            return least / run.astype(np.float32)[patches.edit_of(keys), None]

        # The gentler slope gives way first, which leaves nearly a plane between two edges.
        works = self._works
        longest = np.maximum(works.fill_run, works.cut_run) / steepening
        return envelope(-np.minimum(works.fill_run, longest)), envelope(
            np.minimum(works.cut_run, longest)
        )
