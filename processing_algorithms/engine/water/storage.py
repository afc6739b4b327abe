"""How much a pond holds at each level, up to that at which it spills."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from ..arrays import Bools, Floats
from ..errors import TerrainError
from ..grid import Window
from ..ground import Ground
from ..limits import MAX_STAGES, MAX_WHOLE_SIDE
from ..translation import tr
from ..work import Work
from .lattice import Lattice
from .routing import Routing

_AROUND = np.ones((3, 3), bool)
_ANOTHER_HOLLOW = 0.25  # of the depth: the pond spills into a deeper dip outside its polygon
_LEAST_MARGIN = 8  # in cells


@dataclass(frozen=True)
class Pond:
    spill: float
    floor: float
    # For its cells in the order in which they flood: that level, and running totals before each.
    wetted_at: Floats
    areas: Floats
    moments: Floats  # area times height above the floor
    z_factor: float

    @classmethod
    def within(cls, polygon: Any, ground: Ground, work: Work) -> Pond | None:
        """The largest hollow in a polygon, which is in cells. Its water may reach beyond that."""
        grid, box = ground.grid.window, Window.around(np.array([polygon.bounds]))
        margin = max(box.clipped(grid).shape) // 4 + _LEAST_MARGIN
        while (window := box.padded(margin).clipped(grid)).cells:
            if window.cells > MAX_WHOLE_SIDE**2:
                text = tr("A pond is limited to {side:,} × {side:,} cells.")
                raise TerrainError(text.format(side=MAX_WHOLE_SIDE))
            heights, lattice = ground.read(window), Lattice(window, ground.scale)
            levels = lattice.inner(Routing.of(lattice.holding(heights), lattice, work).levels)
            is_inside = shapely.contains_xy(polygon, *window.centres())
            ponds, count = ndimage.label(levels > heights, _AROUND)
            volumes = np.bincount(
                ponds[is_inside], np.fmax(levels - heights, 0)[is_inside], count + 1
            )
            is_wet = (ponds == volumes.argmax()) & (volumes.max() > 0)
            if window == grid or not _may_reach_beyond(is_wet, window, grid):
                if not is_wet.any():
                    return None
                wetted_at = _wetted_at(heights, is_wet, is_inside, lattice, work)
                areas = ground.cell_areas(window)[is_wet]
                return cls._of(
                    heights[is_wet], wetted_at, areas, levels[is_wet][0], ground.z_factor
                )
            margin *= 3
        return None

    @classmethod
    def _of(
        cls, heights: Floats, wetted_at: Floats, areas: Floats, spill: float, z_factor: float
    ) -> Pond:
        order, floor = np.argsort(wetted_at), float(wetted_at.min())
        if len(
            sills := wetted_at[
                (wetted_at - heights > _ANOTHER_HOLLOW * (wetted_at - floor)) & (wetted_at > floor)
            ]
        ):
            spill = float(sills.min())
            order = order[wetted_at[order] < spill]
        moments = areas * (heights.astype(float) - floor)
        totals = (
            np.append(0, np.cumsum(values[order], dtype=float)) for values in (areas, moments)
        )
        return cls(
            float(spill),
            floor,
            wetted_at[order].astype(float),
            next(totals),
            next(totals),
            z_factor,
        )

    @property
    def capacity(self) -> float:
        return float(self.at(np.array([self.spill]))[1][0])

    def at(self, levels: Floats) -> tuple[Floats, Floats]:
        """The water's area and volume. Ground at the very level counts as wet."""
        wet = np.searchsorted(self.wetted_at, levels, "right")
        volumes = self.areas[wet] * (levels - self.floor) - self.moments[wet]
        return self.areas[wet], volumes.clip(0) * self.z_factor

    def stages(self, interval: float) -> Floats:
        """The floor, the multiples of an interval above it, and the spill level."""
        if (self.spill - self.floor) / interval > MAX_STAGES:
            raise TerrainError(
                tr("INTERVAL gives a pond over {count:,} rows.").format(count=MAX_STAGES)
            )
        first, last = (
            np.floor(self.floor / interval + 1e-3) + 1,
            np.ceil(self.spill / interval - 1e-3),
        )
        between = np.round(np.arange(first, last, dtype=float) * interval, 9)
        return np.concatenate([[self.floor], between, [self.spill]])


def _may_reach_beyond(is_wet: Bools, window: Window, grid: Window) -> bool:
    """Whether the water stands against a side of the window, where it was let out too soon."""
    sides = is_wet[:, :2], is_wet[:2], is_wet[:, -2:], is_wet[-2:]
    return any(
        side.any() and own != end for side, own, end in zip(sides, window, grid, strict=True)
    )


def _wetted_at(
    heights: Floats, is_wet: Bools, is_inside: Bools, lattice: Lattice, work: Work
) -> Floats:
    """A hollow outside the polygon floods only once the water from inside tops the sill between."""
    levels = heights.copy()
    if (is_wet & ~is_inside).any():
        # Water that comes in over a sill stands as high as water that would leave over it.
        walled = np.where(is_wet, np.where(is_inside, np.nan, heights), heights[is_wet].max() + 1)
        levels = lattice.inner(Routing.of(lattice.holding(walled), lattice, work).levels)
    return np.maximum(levels, heights)[is_wet]
