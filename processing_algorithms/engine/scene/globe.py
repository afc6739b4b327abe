"""Where a grid's cells lie on the globe, in a frame that is level at its middle."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..grid import Window

_RADIUS, _ECCENTRICITY_SQUARED = 6378137.0, 6.69437999014e-3  # of WGS 84
NODES = 65  # along a side of the lattice, between which places are interpolated


@dataclass(frozen=True)
class Globe:
    """In metres east, north and up. Each array is (3, rows, columns) on the lattice."""

    grid: Window
    places: Floats  # of height 0
    ups: Floats
    transform: list[float] | None = None  # from that frame to the Earth's, by columns

    @staticmethod
    def lattice(grid: Window) -> tuple[Floats, Floats]:
        """Its cell coordinates, from the first centre to the last."""
        x, y = np.meshgrid(*(np.linspace(0.5, side - 0.5, NODES) for side in grid.shape[::-1]))
        return x, y

    @classmethod
    def of(cls, grid: Window, longitudes: Floats, latitudes: Floats) -> Globe:
        """Given those of the lattice, in degrees. Heights are taken to be above the ellipsoid."""
        longitude, latitude = np.radians(longitudes), np.radians(latitudes)
        ups = np.array(
            [
                np.cos(latitude) * np.cos(longitude),
                np.cos(latitude) * np.sin(longitude),
                np.sin(latitude),
            ]
        )
        places = ups * _RADIUS / np.sqrt(1 - _ECCENTRICITY_SQUARED * ups[2] ** 2)
        places[2] *= 1 - _ECCENTRICITY_SQUARED
        middle = NODES // 2
        origin, up, turn = (
            places[:, middle, middle],
            ups[:, middle, middle],
            longitude[middle, middle],
        )
        east = np.array([-np.sin(turn), np.cos(turn), 0])
        axes = np.array([east, np.cross(up, east), up])
        transform = np.column_stack([np.vstack([axes, origin]), [0.0, 0, 0, 1]]).ravel().tolist()
        return cls(
            grid,
            np.tensordot(axes, places - origin[:, None, None], 1),
            np.tensordot(axes, ups, 1),
            transform,
        )

    @classmethod
    def nowhere(cls, grid: Window, across: float, down: float) -> Globe:
        x, y = cls.lattice(grid)
        places = np.array([(x - x.mean()) * across, (y.mean() - y) * down, 0 * x])
        return cls(grid, places, np.array([0 * x, 0 * x, 0 * x + 1]))

    def at(self, cols: Ints, rows: Ints, metres_high: Floats) -> Floats:
        """For the cells of these columns and rows."""
        places, ups = (self._between(values, cols, rows) for values in (self.places, self.ups))
        return places + ups * metres_high

    def _between(self, values: Floats, cols: Ints, rows: Ints) -> Floats:
        for axis, cells, count in ((2, cols, self.grid.width), (1, rows, self.grid.height)):
            position = cells / (count - 1) * (NODES - 1)
            first = np.minimum(position.astype(np.int64), NODES - 2)
            share = (position - first).reshape(-1, *[1] * (2 - axis))
            values = values.take(first, axis) + np.diff(values, axis=axis).take(first, axis) * share
        return values
