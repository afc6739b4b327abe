"""A plan: edits worked out against a DEM, from which any window of the result can be computed."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints, groups
from ..grid import Window
from ..ground import Ground
from ..work import Work
from .applying import Witness, apply_pass
from .earthworks import Earthworks
from .edits import Edits
from .geometry import patches
from .site import Surface, Survey, windows_around
from .solving import ground_used, resolve
from .stacking.passes import assign_passes, meeting
from .targets.smoothing import Smoothing

_DEEP_STACK = 3  # passes; ground under more than this is kept for the passes above
_KEPT_WINDOWS, _KEPT_SIDE = 8, 256


@dataclass(frozen=True)
class Plan:
    """Immutable. However it was arrived at, the same edits give the same heights."""

    ground: Ground
    works: Earthworks  # in the order in which they apply
    seed: int = 0
    surface: Surface | None = None

    @classmethod
    def empty(cls, ground: Ground, seed: int = 0, surface: Surface | None = None) -> Plan:
        return cls(ground, Earthworks.placed(Edits.of([]), ground), seed, surface)

    def revised(self, edits: Edits, removed: Sequence[int], work: Work) -> tuple[Plan, Floats]:
        """The plan with these edits added or replaced and those ids gone.

        Also returns boxes outside which no height has changed. Only what they reach is reworked.
        """
        is_gone = np.isin(self.works.id, np.append(edits.id, np.array(removed, int)))
        gone = self.works.take(is_gone)
        works = Earthworks.stacked([self.works, Earthworks.placed(edits, self.ground)])
        order = works.sequence()
        order = order[~np.append(is_gone, np.zeros(len(edits), bool))[order]]
        works, is_stale = works.take(order), order >= len(self.works)

        is_suspect = is_stale.copy()
        if not is_stale.all():
            touched = np.vstack([gone.bounds, works.bounds[is_stale]])
            is_suspect[meeting(touched, works.bounds)[1]] = True
        is_stale |= assign_passes(works, np.flatnonzero(is_suspect), work)

        plan = replace(self, works=works)
        changed = _Rework(plan, is_stale, work).run(gone.reach[gone.is_applied])
        return plan, changed

    @property
    def applied_edits(self) -> Edits:
        rows = self.works.is_applied
        return Edits(**{name: vars(self.works)[name][rows] for name in Edits.__dataclass_fields__})

    def before_and_after(
        self, window: Window, work: Work, witness: Witness | None = None
    ) -> tuple[Floats, Floats]:
        """The source's heights and the edited ones: the same array if no edit is near.

        They are NaN at nodata. A witness may also see cells around the window.
        """
        outer, passes = self.passes_over(window)
        source = self.ground.read(outer)
        before = source[window.within(outer)]
        if not passes:
            return before, before
        after = source.copy()
        self.apply(passes, outer, after, work, witness)
        return before, after[window.within(outer)]

    def reached_windows(self, side: int) -> list[Window]:
        """Windows of at most this size that hold every cell that may have changed."""
        grid, reach = self.ground.grid.window, self.works.reach[self.works.is_applied]
        if len(reach):
            whole = Window.around(reach).aligned(patches.SIDE).clipped(grid)
            if max(whole.shape) <= side:
                return [whole]
        return [w.clipped(grid) for _, w in windows_around(self.works.reach, grid, (side, side))]

    def passes_over(self, window: Window, below: float = np.inf) -> tuple[Window, list[Ints]]:
        """The rows of each pass that bears on a window, and the ground that they need."""
        works, outer = self.works, window.aligned(patches.SIDE)
        is_eligible, last = works.pass_index < below, below
        is_smoothing = works.target == "smooth"
        while True:
            is_near = is_eligible & outer.meets(works.reach)
            smoothing = np.flatnonzero(is_near & is_smoothing & (works.pass_index < last))
            if not len(smoothing):
                break
            last = works.pass_index[smoothing].max()
            halo = max(
                self._smoothing(r).halo for r in smoothing[works.pass_index[smoothing] == last]
            )
            wider = outer.padded(halo).clipped(self.ground.grid.window).aligned(patches.SIDE)
            outer = Window.around(np.array([outer, wider]))
        rows = np.flatnonzero(is_near)
        return outer, [rows[members] for _, members in groups(works.pass_index[rows])]

    def apply(
        self,
        passes: Sequence[Ints],
        window: Window,
        heights: Floats,
        work: Work,
        witness: Witness | None = None,
    ) -> None:
        on_grid = window.clipped(self.ground.grid.window.aligned(patches.SIDE))
        for rows in passes:
            works = self.works.take(rows)
            for row in np.flatnonzero(works.target == "smooth"):
                work.check()
                smoothing = self._smoothing(rows[row])
                area = Window.around(works.reach[[row]]).padded(smoothing.halo).clipped(window)
                works.surface[row] = smoothing.over(heights[area.within(window)], area)
            apply_pass(
                works, on_grid, heights[on_grid.within(window)], self.ground.scale, work, witness
            )
            # A level also lands on cells past the grid's border, which must stay empty.
            heights[max(self.ground.grid.height - window.top, 0) :] = np.nan
            heights[:, max(self.ground.grid.width - window.left, 0) :] = np.nan

    def _smoothing(self, row: int) -> Smoothing:
        metric = self.works.metric(row, self.ground.scale)
        return Smoothing.of(self.works.width[row], metric, self.ground.grid.window)


class _Kept(NamedTuple):
    """The ground that a pass worked on."""

    pass_index: int
    area: Window
    heights: Floats


@dataclass
class _Rework:
    """Resolves a new plan's stale edits pass by pass, and those that stand on what they change."""

    plan: Plan
    is_stale: Bools
    work: Work
    _kept: deque[_Kept] = field(default_factory=lambda: deque(maxlen=_KEPT_WINDOWS))
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def run(self, vacated: Floats) -> Floats:
        plan, works = self.plan, self.plan.works
        changed = [vacated, works.reach[self.is_stale & ~np.isnan(works.reach[:, 0])]]
        self._spread(np.vstack(changed), above=0)
        pass_index = -1
        while (is_pending := self.is_stale & (works.pass_index > pass_index)).any():
            pass_index = int(works.pass_index[is_pending].min())
            rows = np.flatnonzero(is_pending & (works.pass_index == pass_index))
            ground = replace(plan.ground, read=partial(self._read, pass_index))
            some = works.take(rows)
            before = some.reach[~np.isnan(some.reach[:, 0])]
            resolve(some, Survey(ground, self.work.quiet(), plan.seed, plan.surface))
            works.put(rows, some)
            changed.append(np.vstack([before, some.reach[some.is_applied]]))
            self._spread(changed[-1], above=pass_index)
            self.work.report(1 - (is_pending.sum() - len(rows)) / self.is_stale.sum())
        return np.vstack(changed)

    def _spread(self, boxes: Floats, above: int) -> None:
        """Marks the edits of higher passes that are made from ground in these boxes."""
        works = self.plan.works
        rows = np.flatnonzero((works.pass_index > above) & ~self.is_stale)
        if len(rows) and len(boxes):
            self.is_stale[rows[meeting(boxes, ground_used(works, rows))[1]]] = True

    def _read(self, pass_index: int, window: Window) -> Floats:
        """The ground that a pass works on."""
        plan = self.plan
        outer, passes = plan.passes_over(window, pass_index)
        if len(passes) > _DEEP_STACK:
            return self._read_deep(pass_index, window, outer)
        heights = plan.ground.read(outer)
        plan.apply(passes, outer, heights, self.work)
        return np.ascontiguousarray(heights[window.within(outer)])

    def _read_deep(self, pass_index: int, window: Window, needed: Window) -> Floats:
        """Starts from kept ground, or each edit of a stack would recompute all those under it."""
        plan, area, base = self.plan, window.aligned(_KEPT_SIDE), self._kept_around(needed)
        if base is not None:  # carry all of it up for the next edit, unless that is much more work
            area = base.area if base.area.cells <= 4 * area.cells else window
        outer, passes = plan.passes_over(area, pass_index)
        if base is None or not base.area.holds(outer):
            base = _Kept(0, outer, plan.ground.read(outer))
        heights = base.heights[outer.within(base.area)].copy()
        passes = [rows for rows in passes if plan.works.pass_index[rows[0]] >= base.pass_index]
        plan.apply(passes, outer, heights, self.work)
        with self._lock:
            self._kept.append(_Kept(pass_index, area, heights[area.within(outer)]))
        return heights[window.within(outer)].copy()

    def _kept_around(self, window: Window) -> _Kept | None:
        with self._lock:
            return next((kept for kept in reversed(self._kept) if kept.area.holds(window)), None)
