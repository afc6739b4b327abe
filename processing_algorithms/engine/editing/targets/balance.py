"""The level at which an edit, taken alone, cuts as much as it fills."""

from __future__ import annotations

import numpy as np

from ...arrays import Floats, Ints
from ...grid import Window
from ..applying import DETAILED_COST, parts, targets_inside
from ..earthworks import Earthworks
from ..geometry import patches
from ..geometry.spans import Spans
from ..site import Survey
from ..transitions import daylight
from ..transitions.blends import blend
from ..transitions.slopes import Slopes

_TOLERANCE = 1e-4  # of the earth moved
_MOST_STEPS = 40


def balance(works: Earthworks, survey: Survey) -> None:
    """Newton's method from the edits' present levels, bisecting where it would overshoot.

    Net volume grows with the level at the rate of the area that follows it. For a blend that rate
    is constant, so one step is exact. Under slopes the volume jumps where the toe spills into a
    hollow. If it jumps past zero, the hollow gets only the share of its earth that balances.
    """
    # The nearest trials below and above the balance: their levels, net volumes and earth moved.
    bracket = np.zeros((2, 3, len(works)))
    low, high = bracket[:, 0]
    low[:], high[:] = -np.inf, np.inf
    pending, is_jump = np.arange(len(works)), np.zeros(len(works), bool)
    for _ in range(_MOST_STEPS):
        trial = works.take(pending)
        trial.may_cut[:] = trial.may_fill[:] = True
        net, moved, area = _volumes(trial, survey)
        bracket[(net > 0).astype(int), :, pending] = np.column_stack([trial.level, net, moved])
        with np.errstate(invalid="ignore", divide="ignore"):
            guess, slack = trial.level - net / area, _TOLERANCE * moved
            is_bracketed = (guess > low[pending]) & (guess < high[pending])
            guess = np.where(is_bracketed, guess, (low[pending] + high[pending]) / 2)
            is_off = np.abs(net) > slack
            is_jump[pending] = is_off & ((high - low)[pending] * area < slack)
        is_moving = is_off & ~is_jump[pending] & np.isfinite(guess)
        works.level[pending[is_moving]] = guess[is_moving]
        pending = pending[is_moving & trial.has_slopes]
        if not len(pending):
            break

    rows = np.flatnonzero(is_jump)
    spilling = bracket[:, 2, rows].argmax(axis=0)
    works.level[rows], with_spill, _ = bracket[spilling, :, rows].T
    works.unspilled_level[rows], without, _ = bracket[1 - spilling, :, rows].T
    works.spill_share[rows] = without / (without - with_spill)


def _volumes(works: Earthworks, survey: Survey) -> Floats:
    """Each edit's net volume, the earth it moves, and the area that follows its level."""
    works.id = np.arange(len(works))
    works.reach = works.boxes(works.extent)
    daylight.trace_slopes(works, survey)
    scale = survey.ground.scale

    def measure(near: Earthworks, window: Window, ground: Floats) -> Floats:
        def sums(edit: Ints, rise: Floats, follows: Floats, x: Floats, y: Floats) -> Floats:
            """Each row of `rise` is one cell or one patch, at (x, y)."""
            area, is_void = scale.at(x, y).area, np.isnan(rise)
            rise, follows = np.where(is_void, 0, rise), np.where(is_void, 0, follows)
            totals = (v.sum(axis=1, dtype=float) * area for v in (rise, np.abs(rise), follows))
            return np.array([np.bincount(edit, total, len(near)) for total in totals], float)

        def outside(keys: Ints, rise: Floats, follows: Floats) -> Floats:
            is_outside = patches.unpack(~footprints.bits(keys))
            x, y = patches.boxes_of(keys)[:, :2].T + patches.SIDE / 2
            return sums(patches.edit_of(keys), rise * is_outside, follows * is_outside, x, y)

        footprints = Spans.of(near, window, scale)
        cells, targets = targets_inside(near, footprints, ground)
        rise = (targets - ground.take(cells))[:, None]
        edit = np.repeat(footprints.edit, footprints.lengths)
        total = sums(edit, rise, np.ones_like(rise), *footprints.centres())
        pulls = blend(near, footprints, ground, scale)
        follows = pulls.weight / (1 + pulls.weight)
        total += outside(pulls.keys, pulls.rise * follows, follows)
        if near.has_slopes.any():
            slopes = Slopes(near, window, ground, scale)
            rise = slopes.fill - slopes.cut
            total += outside(slopes.keys, rise, rise != 0)
        return total

    def inspect(rows: Ints, window: Window) -> list[tuple[Ints, Floats]]:
        ground = survey.ground.read(window)
        return [
            (near.id, measure(near, part, np.ascontiguousarray(ground[part.within(window)])))
            for near, part in parts(works.take(rows), window, DETAILED_COST)
        ]

    volumes = np.zeros((3, len(works)))
    for _, found in survey.visit(works.reach, inspect):
        for rows, part in found:
            volumes[:, rows] += part
    return volumes
