"""Applying one pass: footprints take their targets, and transitions share the ground between."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, owners, runs
from ..grid import GroundScale, Window
from ..work import Work
from .earthworks import Earthworks
from .geometry import patches
from .geometry.spans import Spans
from .transitions.blends import Pulls, blend
from .transitions.slopes import Slopes

_CELLS_AT_ONCE = 3_000_000  # summed over the edits' reaches; more than this is split
# How many cells one counts for if its own height or its shares must be worked out.
DETAILED_COST = 5


@dataclass(frozen=True)
class Shares:
    """Who made a change: for some cells of a window, an edit and its share of the cell."""

    edit: Ints
    cells: Ints
    share: Floats


Witness = Callable[[Earthworks, Window, Floats, Shares], None]  # also gets the change in height


def apply_pass(
    works: Earthworks,
    window: Window,
    heights: Floats,
    scale: GroundScale,
    work: Work,
    witness: Witness | None = None,
) -> None:
    """Changes `heights`, which covers a window of whole blocks."""
    for near, part in parts(works, window, DETAILED_COST if witness else 1):
        work.check()
        ground = np.ascontiguousarray(heights[part.within(window)])
        before = ground.copy() if witness else ground
        footprints = Spans.of(near, part, scale)
        cells, targets = targets_inside(near, footprints, ground)
        pulls = _apply_transitions(near, footprints, ground, scale)
        # Of equal indices the last is written last, which lets the later edit win a sliver.
        ground.reshape(-1)[cells] = targets
        if witness:
            witness(near, part, ground - before, _shares(footprints, pulls))
        if not np.may_share_memory(ground, heights):
            heights[part.within(window)] = ground


def parts(
    works: Earthworks, window: Window, least_cost: int = 1
) -> Iterator[tuple[Earthworks, Window]]:
    """Parts of a window, with their edits, small enough to hold all their patches in memory."""
    near = works.take(window.meets(works.reach))
    if not len(near):
        return
    boxes = np.clip(near.reach, window[:2] * 2, window[2:] * 2)
    costs = np.where(near.is_tilted | near.has_surface, DETAILED_COST, least_cost)
    load = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1) @ costs
    if load <= _CELLS_AT_ONCE or window.cells == patches.CELLS:
        yield near, window
        return
    side = 1 << (max(window.shape) - 1).bit_length() - 1
    for part in window.tiles(side, side):
        yield from parts(near, part, least_cost)


def targets_inside(works: Earthworks, footprints: Spans, ground: Floats) -> tuple[Ints, Floats]:
    """The footprints' cells, and the height that each takes."""
    cells, window = footprints.cells(), footprints.window
    targets = np.repeat(works.level.astype(ground.dtype)[footprints.edit], footprints.lengths)
    varies = works.is_tilted | works.has_surface
    if not (varies | works.follows_ground | ~works.may_cut | ~works.may_fill).any():
        return cells, targets

    edit, heights = np.repeat(footprints.edit, footprints.lengths), ground.take(cells)
    varying = np.flatnonzero(varies[edit])
    row, col = np.divmod(cells[varying], window.width)
    relief = works.relief(edit[varying], col + (window.left + 0.5), row + (window.top + 0.5))
    targets[varying] = works.level[edit[varying]] + relief
    np.add(targets, heights, out=targets, where=works.follows_ground[edit])
    np.copyto(targets, heights, where=np.isnan(targets))
    np.minimum(targets, heights, out=targets, where=~works.may_fill[edit])
    np.maximum(targets, heights, out=targets, where=~works.may_cut[edit])
    return cells, targets


class _Blocks:
    """Combines the values of the patches that share a block, in the order of their edits."""

    def __init__(self, keys: Ints) -> None:
        blocks = patches.block_of(keys)
        self._order = np.argsort(blocks, kind="stable")
        self._starts, self._counts = runs(blocks[self._order])
        self.keys = blocks[self._order[self._starts]]
        self.of_patch = np.empty_like(self._order)
        self.of_patch[self._order] = owners(self._counts)

    def fold(self, combine: np.ufunc, values: Floats) -> Floats:
        result = values.take(self._order[self._starts], axis=0)
        shared = np.flatnonzero(self._counts > 1)
        for rank in range(1, self._counts.max(initial=0)):
            shared = shared[self._counts[shared] > rank]
            more = values.take(self._order[self._starts[shared] + rank], axis=0)
            result[shared] = combine(result.take(shared, axis=0), more, out=more)
        return result


def _apply_transitions(
    works: Earthworks, footprints: Spans, ground: Floats, scale: GroundScale
) -> Pulls:
    """h = (h1 + Σ k h2) / (1 + Σ k), where h1 already has the side slopes' highest fill and
    deepest cut. A slope's h2 is the nearest height to that which keeps within its limits."""
    window = footprints.window
    pulls = blend(works, footprints, ground, scale)
    sloped: Floats | None = None
    if works.has_slopes.any():
        slopes = Slopes(works, window, ground, scale)
        blocks = _Blocks(np.concatenate([pulls.keys, slopes.keys]))
        nothing = np.zeros_like(pulls.rise)
        sloped = blocks.fold(np.maximum, np.concatenate([nothing, slopes.fill]))
        sloped -= blocks.fold(np.maximum, np.concatenate([nothing, slopes.cut]))
        held = slopes.pulls(sloped[blocks.of_patch[len(nothing) :]])
        held.weight = held.weight.astype(np.float32)
        pulls = Pulls.stacked([pulls, held])
        pulls.rise -= sloped[blocks.of_patch]
    else:
        blocks = _Blocks(pulls.keys)

    pulls.rise *= pulls.weight
    rise, weight = blocks.fold(np.add, pulls.rise), blocks.fold(np.add, pulls.weight)
    weight += 1
    rise /= weight
    if sloped is not None:
        rise += sloped
    heights = patches.gather(ground, window, blocks.keys)
    # Subtracting +0 keeps every bit of a cell that nothing reaches, even the sign of -0.
    heights -= np.subtract(0, rise, out=rise)
    patches.scatter(ground, window, blocks.keys, heights)
    return pulls


def _shares(footprints: Spans, pulls: Pulls) -> Shares:
    """A footprint's cell is its edit's alone. Others are shared in proportion to the weights."""
    window = footprints.window
    owner = np.full(window.cells, -1, np.int32)
    owner[footprints.cells()] = np.repeat(footprints.edit, footprints.lengths)
    inside = np.flatnonzero(owner >= 0)

    blocks = _Blocks(pulls.keys)
    total = blocks.fold(np.add, pulls.weight)[blocks.of_patch]
    cells = patches.gather(np.arange(window.cells), window, pulls.keys)
    outside = (pulls.weight > 0) & (owner[cells] < 0)
    return Shares(
        edit=np.concatenate([owner[inside], patches.edit_of(pulls.keys).repeat(outside.sum(1))]),
        cells=np.concatenate([inside, cells[outside]]),
        share=np.concatenate([np.ones(len(inside)), pulls.weight[outside] / total[outside]]),
    )
