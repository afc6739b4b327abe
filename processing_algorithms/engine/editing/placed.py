"""Edits placed on a grid: all that is known of them before any ground is read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import shapely

from ..arrays import Bools, Floats, Ints, Table, Texts
from ..grid import Metric
from ..ground import Ground
from .edits import Edits
from .geometry.footprints import Footprints, in_cells, metric_of
from .settings import DEFAULT_WIDTH_IN_CELLS, Choices
from .site import Site
from .targets.registry import TARGETS, Target
from .transitions.registry import TRANSITIONS


@dataclass(frozen=True)
class Profiles(Table):
    """How each edit's edge joins the ground."""

    kind: Ints  # its place among the transitions
    width: Floats  # of its blend; 0 if it has none
    has_slopes: Bools
    cut_run: Floats  # length per unit of height
    fill_run: Floats
    may_cut: Bools
    may_fill: Bools


@dataclass(frozen=True)
class Placed(Table):
    edits: Edits
    target: Ints  # its place among the targets
    may_join: Bools
    footprints: Footprints
    profiles: Profiles
    cell: Floats  # the metric by which lengths are given in cells, as three columns

    @classmethod
    def of(cls, edits: Edits, site: Site) -> Placed:
        ground, target = site.ground, _places(edits.target, [*TARGETS])
        shapes = in_cells(edits.geometry, ground)
        metric = metric_of(shapely.bounds(shapes).reshape(-1, 4), ground.scale)
        footprints = Footprints.of(shapes, edits.footprint_width, width_of(edits, metric), ground)
        copying = np.flatnonzero(edits.whose_target(lambda target: target.needs_surface))
        if len(copying) and site.surface is not None:
            footprints[copying] = site.surface.covered(footprints[copying], ground, site.work)
        profiles = _profiles(edits, target, footprints.dimension, metric, ground)
        return cls(
            edits, target, edits.overlap == "join", footprints, profiles, np.column_stack(metric)
        )

    @property
    def metric(self) -> Metric:
        return Metric(*self.cell.T)

    @property
    def is_tilted(self) -> Bools:
        return (self.edits.grade != 0) & self.whose_target(lambda target: target.is_tiltable)

    def whose_target(self, test: Callable[[Target], bool]) -> Bools:
        return np.array([*map(test, TARGETS.values())], bool)[self.target]

    def measured_by(self, metric: Metric, ground: Ground) -> Placed:
        profiles = _profiles(self.edits, self.target, self.footprints.dimension, metric, ground)
        return replace(self, profiles=profiles, cell=np.column_stack(metric))


def width_of(edits: Edits, metric: Metric) -> Floats:
    return np.where(np.isnan(edits.width), DEFAULT_WIDTH_IN_CELLS * metric.long_side, edits.width)


def _profiles(
    edits: Edits, target: Ints, dimension: Ints, metric: Metric, ground: Ground
) -> Profiles:
    kind = _places(edits.transition, [*TRANSITIONS])
    choices = [
        [Choices(t, name, "both", False, False) for name in TRANSITIONS] for t in TARGETS.values()
    ]
    has_slopes, has_blend = np.array(
        [[(c.has_slopes, c.has_blend) for c in row] for row in choices], bool
    )[target, kind].T
    meets_ground = np.array([each.meets_ground for each in TARGETS.values()], bool)[target]
    needs_none = meets_ground & np.isnan(edits.width) & (dimension != 1)
    return Profiles(
        kind=kind,
        width=np.where(has_blend & ~needs_none, width_of(edits, metric), 0),
        has_slopes=has_slopes,
        cut_run=edits.cut_slope * ground.z_factor,
        fill_run=edits.fill_slope * ground.z_factor,
        may_cut=edits.operation != "fill",
        may_fill=edits.operation != "cut",
    )


def _places(values: Texts, options: list[str]) -> Ints:
    order = np.argsort(options)
    return order[np.searchsorted(np.array(options, str)[order], values)]
