"""The outline of the cells for which something holds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import shapely

from ..arrays import Bools
from ..grid import Window
from ..ground import Ground
from ..work import Work

_TILE_SIDE = 512


def outline_of(holds: Callable[[Window], Bools], window: Window, work: Work) -> Any:
    """A polygon of many parts, in cell coordinates."""

    def outline_in(tile: Window) -> Any:
        if (is_in := holds(tile)).all():
            return shapely.box(*tile)
        row, col = np.nonzero(np.diff(is_in, prepend=False, append=False))
        top, col = row[::2] + tile.top, col + tile.left
        return shapely.union_all(shapely.box(col[::2], top, col[1::2], top + 1))

    parts = work.map(outline_in, window.tiles(_TILE_SIDE, _TILE_SIDE) if window.cells else [])
    return work.quiet().apart(lambda _: shapely.simplify(shapely.union_all(parts), 0))


def data_outline(ground: Ground, window: Window, work: Work) -> Any:
    return outline_of(lambda tile: ~np.isnan(ground.read(tile)), window, work)


def between_centres(ground: Ground, window: Window, work: Work) -> Any:
    """The squares whose four corners are centres with data, with the centres at whole numbers."""

    def are_known(tile: Window) -> Bools:
        has_data = ~np.isnan(
            ground.read(tile._replace(right=tile.right + 1, bottom=tile.bottom + 1))
        )
        pairs = has_data[1:] & has_data[:-1]
        return pairs[:, 1:] & pairs[:, :-1]

    return outline_of(
        are_known, window._replace(right=window.right - 1, bottom=window.bottom - 1), work
    )
