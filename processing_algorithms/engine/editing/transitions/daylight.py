"""Finding the daylight line: how far each edit's side slopes run before they meet the ground.

A slope covers the cells that break its limit and are joined to the footprint through others that
do. At the border of that region the ground is on the limit, so there is no step, and a hill beyond
it is left alone. The search grows outward for as long as the region runs into unseen patches.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from ...arrays import (
    Bits,
    Bools,
    Floats,
    Ints,
    Table,
    distinct,
    groups,
    locate,
    objects,
    owners,
    runs,
    split,
)
from ...grid import Window
from ..earthworks import COLLAR_IN_CELLS, Earthworks, Status
from ..geometry import patches
from ..geometry.edges import Frames, edges_near
from ..geometry.nearest import Band, Nearest
from ..geometry.patches import SIDE
from ..geometry.spans import Spans
from ..site import Survey
from .slopes import Daylight, limits

_FIRST_COLUMN, _FIRST_ROW = np.uint64(0x0101010101010101), np.uint64(0xFF)
_LAST_COLUMN, _LAST_ROW = _FIRST_COLUMN << np.uint64(7), _FIRST_ROW << np.uint64(56)
_ONE, _SEVEN, _EIGHT, _FIFTY_SIX = (np.uint64(shift) for shift in (1, 7, 8, 56))
# Toward each neighbouring block: the step, this block's border, and how it lands on theirs.
_SIDES = (
    ((-1, 0), _FIRST_COLUMN, np.left_shift, _SEVEN),
    ((1, 0), _LAST_COLUMN, np.right_shift, _SEVEN),
    ((0, -1), _FIRST_ROW, np.left_shift, _FIFTY_SIX),
    ((0, 1), _LAST_ROW, np.right_shift, _FIFTY_SIX),
)
_LONGEST_STRIDE = 64  # in blocks
_PATCHES_AT_ONCE = 1 << 15


@dataclass
class _Seen(Table):
    """Patches looked at so far. Pairs of columns are for fill and for cut."""

    keys: Ints
    breaking: Bits  # cells outside the footprint that break the limit
    joined: Bits  # those of them that are known to be joined to the footprint
    voids: Bits
    is_in_collar: Bools
    farthest: Floats  # of its cells from the rim
    to_go: Floats  # how much further the slope would run on level ground


def trace_slopes(works: Earthworks, survey: Survey) -> None:
    """Sets the daylight, extent, reach and status of those edits that have side slopes."""
    rows = np.flatnonzero(works.has_slopes & works.is_applied)
    if len(rows):
        sloping = works.take(rows)
        _trace(sloping, survey)
        _mark_spills(sloping.take(sloping.spill_share < 1), survey)
        works.put(rows, sloping)


def _mark_spills(works: Earthworks, survey: Survey) -> None:
    """Marks in each edit's daylight what its slopes would not cover from the unspilled level."""
    if not len(works):
        return
    daylights, works.level = works.daylight, works.unspilled_level
    _trace(works, survey)
    for whole, inner in zip(daylights, works.daylight, strict=True):
        place = locate(inner.keys, whole.keys)
        whole.spilled = whole.filled | whole.cut
        whole.spilled[place >= 0] &= ~(inner.filled | inner.cut)[place[place >= 0]]


def _trace(works: Earthworks, survey: Survey) -> None:
    grid = survey.ground.grid.window
    gap = _gap(works, survey)
    patch_diagonal = SIDE * works.cell_diagonal
    works.extent = gap + works.collar + 2 * patch_diagonal
    seen = _look(works, _collars(works, gap + works.collar, survey), gap, survey)
    fresh = np.arange(len(seen))
    least_stride = 1
    while len(seen):
        open_ends = _flood(seen, fresh, grid)
        if not len(open_ends):
            break
        edit = patches.edit_of(seen.keys[open_ends])
        stride = 1.25 * seen.to_go[open_ends] / (SIDE * works.cell_side[edit])
        stride = np.ceil(stride).clip(least_stride, _LONGEST_STRIDE).astype(int)
        farthest = seen.farthest[open_ends] + (2 * stride + 1) * patch_diagonal[edit]
        np.maximum.at(works.extent, edit, farthest)
        open_keys = seen.keys[open_ends]
        wanted = _surroundings(open_keys, stride, grid)
        seen = _Seen.stacked(
            [seen, _look(works, wanted[locate(seen.keys, wanted) < 0], gap, survey)]
        )
        seen = seen.take(np.argsort(seen.keys, kind="stable"))
        fresh = locate(seen.keys, open_keys)
        least_stride = min(2 * least_stride, _LONGEST_STRIDE)
    _record(works, seen, grid)


def _gap(works: Earthworks, survey: Survey) -> Floats:
    """How far each footprint is from the grid, where its slopes are first seen."""
    grid = survey.ground.grid.window
    gap = np.zeros(len(works))
    is_astride = ((works.bounds[:, :2] < 0) | (works.bounds[:, 2:] > grid[2:])).any(axis=1)
    cells = shapely.distance(works.footprint[is_astride], shapely.box(*grid))
    gap[is_astride] = cells * works.collar[is_astride] / COLLAR_IN_CELLS
    return gap


def _collars(works: Earthworks, width: Floats, survey: Survey) -> Ints:
    """The patches within a distance of the footprints."""
    scale, boxes, reach = survey.ground.scale, works.boxes(width), width + works.rim_radius

    def inspect(rows: Ints, window: Window) -> Ints:
        near = works.take(rows)
        edges, edit = edges_near(near.rim, window, reach[rows] / near.cell_side)
        band = Band(Spans.of(near, window, scale), reach[rows], near.rim_radius == 0)
        keys = Nearest.within(Frames.of(edges, scale), edit, boxes[rows], band).keys
        return patches.with_edit(patches.block_of(keys), rows[patches.edit_of(keys)])

    return distinct(
        np.concatenate([np.empty(0, int), *(k for _, k in survey.visit(boxes, inspect))])
    )


def _look(works: Earthworks, keys: Ints, gap: Floats, survey: Survey) -> _Seen:
    """Measures these ascending patches against the ground."""
    scale = survey.ground.scale

    def measure(keys: Ints, window: Window, ground: Floats) -> _Seen:
        starts, counts = runs(patches.edit_of(keys))
        rows, edit = patches.edit_of(keys[starts]), owners(counts)
        near, local = works.take(rows), patches.with_edit(patches.block_of(keys), edit)
        distance, floor, ceiling = limits(near, local, window, ground, scale)
        outside = ~Spans.of(near, window, scale).bits(local)
        breaking = np.column_stack(
            [
                patches.pack(floor > 0) & outside * near.may_fill[edit],
                patches.pack(ceiling < 0) & outside * near.may_cut[edit],
            ]
        )
        beside = patches.pack(distance <= (gap[rows] + near.cell_diagonal)[edit, None])
        return _Seen(
            keys=keys,
            breaking=breaking,
            joined=breaking & beside[:, None],
            voids=patches.pack(np.isnan(floor)) & outside,
            is_in_collar=patches.pack(distance < near.collar[edit, None]) & outside != 0,
            farthest=distance.max(axis=1),
            to_go=np.fmax(
                np.fmax.reduce(floor, axis=1) * near.fill_run[edit],
                np.fmin.reduce(ceiling, axis=1) * -near.cut_run[edit],
            ),
        )

    def inspect(members: Ints, window: Window) -> _Seen:
        ground, batches = survey.ground.read(window), []
        for start in range(0, len(members), _PATCHES_AT_ONCE):
            survey.work.check()
            batches.append(measure(keys[members[start : start + _PATCHES_AT_ONCE]], window, ground))
        return _Seen.stacked(batches)

    pairs, flags = np.empty((0, 2), np.uint64), np.empty(0, bool)
    nothing = _Seen(keys[:0], pairs, pairs, pairs[:, 0], flags, *np.empty((2, 0)))
    seen = _Seen.stacked([nothing, *(s for _, s in survey.visit(patches.boxes_of(keys), inspect))])
    return seen.take(np.argsort(seen.keys))


def _spread(bits: Bits) -> Bits:
    """The cells of a block with their four neighbours."""
    sideways = (bits & ~_LAST_COLUMN) << _ONE | (bits & ~_FIRST_COLUMN) >> _ONE
    return bits | sideways | bits << _EIGHT | bits >> _EIGHT


def _beside(keys: Ints, step: tuple[int, int], grid: Window) -> tuple[Ints, Bools]:
    """The keys of the neighbouring patches, and which of those are on the grid."""
    col, row = patches.place_of(keys)
    col, row, blocks = col + step[0], row + step[1], grid.coarsened(SIDE)
    is_on_grid = (col >= 0) & (row >= 0) & (col < blocks.right) & (row < blocks.bottom)
    return np.where(is_on_grid, patches.keys_of(patches.edit_of(keys), col, row), -1), is_on_grid


def _flood(seen: _Seen, active: Ints, grid: Window) -> Ints:
    """Joins what can be joined. Returns the patches from which a slope runs into unseen ones."""
    open_ends = [np.empty(0, int)]
    active = active[seen.joined[active].any(axis=1)]
    while len(active):
        joined, breaking = seen.joined[active], seen.breaking[active]
        while not np.array_equal(grown := _spread(joined) & breaking, joined):
            joined = grown
        seen.joined[active] = joined
        reached = []
        for step, border, shift, places in _SIDES:
            arriving = shift(joined & border, places)
            leaves = np.flatnonzero(arriving[:, 0] | arriving[:, 1])
            keys, is_on_grid = _beside(seen.keys[active[leaves]], step, grid)
            neighbour = locate(seen.keys, keys)
            open_ends.append(active[leaves[is_on_grid & (neighbour < 0)]])
            leaves, neighbour = leaves[neighbour >= 0], neighbour[neighbour >= 0]
            new = arriving[leaves] & seen.breaking[neighbour] & ~seen.joined[neighbour]
            seen.joined[neighbour] |= new
            reached.append(neighbour[new[:, 0] | new[:, 1] != 0])
        active = distinct(np.concatenate(reached))
    return distinct(np.concatenate(open_ends))


def _surroundings(keys: Ints, stride: Ints, grid: Window) -> Ints:
    """The patches within about `stride` blocks of each of these, found through coarser squares."""
    blocks, found = grid.coarsened(SIDE), []
    for level, members in groups(np.maximum(np.frexp(stride)[1] - 2, 0)):
        col, row = patches.place_of(keys[members])
        edit, by = patches.edit_of(keys[members]), stride[members]
        low = (np.maximum(np.array([col, row]) - by, 0)) >> level
        squares = distinct(patches.keys_in(edit, *low, *((np.array([col, row]) + by >> level) + 1)))
        low = np.array(patches.place_of(squares)) << level
        high = np.minimum(low + (1 << level), [[blocks.right], [blocks.bottom]])
        found.append(patches.keys_in(patches.edit_of(squares), *low, *high))
    return distinct(np.concatenate(found))


def _record(works: Earthworks, seen: _Seen, grid: Window) -> None:
    covered = seen.joined[:, 0] | seen.joined[:, 1]
    for flag, is_flagged in _cut_short(seen, covered, grid).items():
        works.status[patches.edit_of(seen.keys[is_flagged])] |= int(flag)

    seen = seen.take((covered != 0) | seen.is_in_collar)
    edit, boxes = patches.edit_of(seen.keys), patches.boxes_of(seen.keys)
    counts = np.bincount(edit, minlength=len(works))
    filled, cut = seen.joined.T.copy()
    columns = patches.block_of(seen.keys), filled, cut, np.zeros_like(cut)
    works.daylight = objects(map(Daylight, *(split(column, counts) for column in columns)))
    works.extent = np.zeros(len(works))
    np.maximum.at(works.extent, edit, seen.farthest)
    works.reach = works.boxes(np.zeros(len(works)))
    starts, _ = runs(edit)
    for sides, outermost in ((slice(0, 2), np.minimum), (slice(2, 4), np.maximum)):
        of_patches = outermost.reduceat(boxes[:, sides], starts)
        works.reach[edit[starts], sides] = outermost(works.reach[edit[starts], sides], of_patches)


def _cut_short(seen: _Seen, covered: Bits, grid: Window) -> dict[Status, Bools]:
    """Which patches have slopes that stop for lack of ground, and why."""
    touched = _spread(covered)
    runs_off = np.zeros(len(seen), bool)
    for step, border, shift, places in _SIDES:
        leaves = np.flatnonzero(covered & border)
        keys, is_on_grid = _beside(seen.keys[leaves], step, grid)
        runs_off[leaves[~is_on_grid]] = True
        leaves = leaves[is_on_grid]
        touched[locate(seen.keys, keys[is_on_grid])] |= shift(covered[leaves] & border, places)
    # The last blocks of a grid can hold cells beyond it, which read as voids.
    stopped = np.flatnonzero(touched & seen.voids)
    x, y = patches.centres_of(seen.keys[stopped])
    beyond = patches.pack((x > grid.right) | (y > grid.bottom))
    stopping = (touched & seen.voids)[stopped]
    runs_off[stopped[stopping & beyond != 0]] = True
    meets_nodata = np.zeros(len(seen), bool)
    meets_nodata[stopped[stopping & ~beyond != 0]] = True
    return {Status.SLOPE_LEAVES_DEM: runs_off, Status.SLOPE_MEETS_NODATA: meets_nodata}
