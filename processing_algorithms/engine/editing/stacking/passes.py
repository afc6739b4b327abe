"""Which pass each edit is in: the one after those of the earlier edits that it overlaps."""

from __future__ import annotations

import numpy as np
import shapely

from ...arrays import Bools, Floats, Ints, Objects, distinct, runs
from ...work import Work
from ..earthworks import Earthworks

_SLIVER_AREA = 1 + 1e-9  # in cells; footprints that share no more than this are neighbours
_FEW_BOXES = 32


def meeting(some: Floats, others: Floats) -> tuple[Ints, Ints]:
    """The pairs of indices of boxes that meet."""
    if len(some) > _FEW_BOXES:
        mine, theirs = shapely.STRtree(shapely.box(*others.T)).query(shapely.box(*some.T))
    else:
        left, top, right, bottom = some.T[:, :, None]
        across = (left <= others[:, 2]) & (right >= others[:, 0])
        mine, theirs = np.nonzero(across & (top <= others[:, 3]) & (bottom >= others[:, 1]))
    return mine, theirs


def assign_passes(works: Earthworks, suspects: Ints, work: Work) -> Bools:
    """Updates the passes of these ascending rows and of all that depend on them.

    Returns which rows are in another pass than before.
    """
    before = works.pass_index.copy()
    while len(suspects):
        previous = works.pass_index[suspects]
        suspect, other = meeting(works.bounds[suspects], works.bounds)
        is_earlier = other < suspects[suspect]
        works.pass_index[suspects] = 0
        _stack(works, suspects[suspect[is_earlier]], other[is_earlier], work)
        is_affected = (works.pass_index[suspects] != previous)[suspect] & (
            other > suspects[suspect]
        )
        suspects = np.setdiff1d(distinct(other[is_affected]), suspects, assume_unique=True)
    return works.pass_index != before


def _stack(works: Earthworks, later: Ints, earlier: Ints, work: Work) -> None:
    """Puts each later edit above the highest of its earlier candidates that it overlaps."""
    order = np.lexsort((-earlier, later))
    later, earlier = later[order], earlier[order]
    starts, counts = runs(later)
    # Overlaps are dear, and a deep stack has very many. Most edits need only the first of theirs.
    known = np.full(len(later), -1)
    first = np.flatnonzero(np.arange(len(later)) - np.repeat(starts, counts) < 2)
    known[first] = _overlap(works.footprint[later[first]], works.footprint[earlier[first]])
    pass_index, overlaps, below = works.pass_index.tolist(), known.tolist(), earlier.tolist()
    for row, start, count in zip(later[starts].tolist(), starts, counts, strict=True):
        work.check()
        for pair in sorted(range(start, start + count), key=lambda pair: -pass_index[below[pair]]):
            if overlaps[pair] < 0:
                overlaps[pair] = _overlap(works.footprint[[row]], works.footprint[[below[pair]]])[0]
            if overlaps[pair]:
                pass_index[row] = pass_index[below[pair]] + 1
                break
    works.pass_index[:] = pass_index


def _overlap(some: Objects, others: Objects) -> Bools:
    result = shapely.intersects(some, others)
    result[result] = shapely.area(shapely.intersection(some[result], others[result])) > _SLIVER_AREA
    return result
