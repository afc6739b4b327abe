"""The stage and storage tables of some ponds."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Ints, Objects, lengths, objects, owners
from ..editing.geometry.footprints import in_cells
from ..ground import Ground
from ..round_numbers import rounded
from ..water.storage import Pond
from ..work import Work

_USUAL_STAGES = 20


def stage_tables(
    ground: Ground, polygons: Objects, interval: float | None, work: Work
) -> tuple[Ints, Floats, Floats, Floats]:
    """For each row: the place of its polygon, and the level, the area and the volume."""
    tables = []
    for done, polygon in enumerate(in_cells(polygons, ground)):
        table = np.empty((0, 3))
        if pond := Pond.within(polygon, ground, work.quiet()):
            levels = pond.stages(interval or rounded((pond.spill - pond.floor) / _USUAL_STAGES))
            table = np.column_stack([levels * ground.sign, *pond.at(levels)])
        tables.append(table)
        work.report((done + 1) / len(polygons))
    level, area, volume = np.vstack(tables).T
    return owners(lengths(objects(tables))), level, area, volume
