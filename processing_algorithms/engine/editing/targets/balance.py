"""The target `balance`: the level at which an edit, taken alone, cuts as much as it fills."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...arrays import Floats, Ints
from ...grid import Window
from ..applying import DETAILED_COST, Grading, parts
from ..formation import Formation
from ..geometry import patches
from ..placed import Placed
from ..site import Site
from ..solved import Solved
from ..solving import with_transitions
from .statistics import mean_levels

_TOLERANCE = 1e-4  # of the earth moved
_MOST_STEPS = 40


def balance(edits: Placed, site: Site) -> Formation:
    """Newton's method from the mean, bisecting where it would overshoot.

    Net volume grows with the level at the rate of the area that follows it. For a blend that rate
    is constant, so one step is exact. Under slopes the volume jumps where the toe spills into a
    hollow. If it jumps past zero, the hollow gets only the share of its earth that balances.
    """
    formation = Formation.flat(edits, mean_levels(edits.footprints, site), site.ground)
    level, always = formation.level, np.ones(len(edits), bool)
    edits = replace(edits, profiles=replace(edits.profiles, may_cut=always, may_fill=always))
    # The nearest trials below and above the balance: their levels, net volumes and earth moved.
    bracket = np.zeros((2, 3, len(edits)))
    low, high = bracket[:, 0]
    low[:], high[:] = -np.inf, np.inf
    pending, is_jump = np.flatnonzero(~np.isnan(level)), ~always
    for _ in range(_MOST_STEPS):
        if not len(pending):
            break
        trial = with_transitions(Solved.alone(edits[pending], formation[pending]), site)
        net, moved, area = _volumes(trial, site)
        bracket[(net > 0).astype(np.int64), :, pending] = np.column_stack(
            [level[pending], net, moved]
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            guess, slack = level[pending] - net / area, _TOLERANCE * moved
            is_bracketed = (guess > low[pending]) & (guess < high[pending])
            guess = np.where(is_bracketed, guess, (low[pending] + high[pending]) / 2)
            is_off = np.abs(net) > slack
            is_jump[pending] = is_off & ((high - low)[pending] * area < slack)
        is_moving = is_off & ~is_jump[pending] & np.isfinite(guess)
        level[pending[is_moving]] = guess[is_moving]
        pending = pending[is_moving & trial.profiles.has_slopes]

    rows = np.flatnonzero(is_jump)
    spilling = bracket[:, 2, rows].argmax(axis=0)
    level[rows], with_spill, _ = bracket[spilling, :, rows].T
    formation.unspilled_level[rows], without, _ = bracket[1 - spilling, :, rows].T
    formation.spill_share[rows] = without / (without - with_spill)
    return formation


def _volumes(edits: Solved, site: Site) -> Floats:
    """Each edit's net volume, the earth it moves, and the area that follows its level."""
    scale = site.ground.scale

    def measure(near: Solved, window: Window, ground: Floats) -> Floats:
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

        grading = Grading.of(near, ground, window, scale)
        footprints, blends = grading.footprints, grading.blends
        rise = (grading.targets - ground.take(grading.cells))[:, None]
        edit = np.repeat(footprints.edit, footprints.lengths)
        total = sums(edit, rise, np.ones_like(rise), *footprints.centres())
        follows = blends.weight / (1 + blends.weight)
        total += outside(blends.keys, blends.rise * follows, follows)
        if (slopes := grading.slopes) is not None:
            rise = slopes.fill - slopes.cut
            total += outside(slopes.keys, rise, np.abs(np.sign(rise)))
        return total

    def inspect(rows: Ints, window: Window) -> list[tuple[Ints, Floats]]:
        ground = site.ground.read(window)
        return [
            (
                near.stacking.row,
                measure(near, part, np.ascontiguousarray(ground[part.within(window)])),
            )
            for near, part in parts(edits[rows], window, DETAILED_COST)
        ]

    volumes = np.zeros((3, len(edits)))
    for _, found in site.visit(edits.reach, inspect):
        for rows, part in found:
            volumes[:, rows] += part
    return volumes
