"""Settings that make no sense, alone or for their shape."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
import shapely

from ..arrays import Bools
from ..setting import Setting
from ..translation import tr
from .edits import Edits

_COLLECTION = shapely.GeometryType.GEOMETRYCOLLECTION


def setting_faults(
    edits: Edits, is_own: Mapping[Setting, Bools], *, has_surface: bool
) -> dict[int, str]:
    """By id. A value that is not an edit's own is the run's, and need only suit some edit."""
    return {
        int(edits.id[row]): message.replace("{target}", edits.target[row])
        for message, fails in (*_misfits(edits, is_own), *_checks(edits, has_surface).items())
        for row in np.flatnonzero(fails)
    }


def _misfits(edits: Edits, is_own: Mapping[Setting, Bools]) -> Iterator[tuple[str, Bools]]:
    is_working = edits.whose_target(lambda target: not target.keeps)
    for setting, fails in edits.misfits().items():
        message = tr("{setting} ({field}) is only for {what}. Leave it blank.").format(
            setting=setting.name, field=setting.field_name, what=setting.serves
        )
        yield message, fails & is_working & (is_own[setting] | fails.all())


def _checks(edits: Edits, has_surface: bool) -> dict[str, Bools]:
    dimension, suited = shapely.get_dimensions(edits.geometry), edits.without_misfits()
    has_points = np.zeros(len(edits), bool)
    for row in np.flatnonzero(shapely.get_type_id(edits.geometry) == _COLLECTION):
        has_points[row] = shapely.get_dimensions(shapely.get_parts(edits.geometry[row])).min() == 0
    return {
        tr("A bench needs both a BENCH_HEIGHT and a BENCH_WIDTH above 0."): (
            (suited.bench_height > 0) != (suited.bench_width > 0)
        ),
        tr("The target “{target}” needs a height. Give it one, as HEIGHT or in ts_height."): (
            np.isnan(edits.height) & edits.whose_target(lambda target: target.needs_height)
        ),
        tr("The target “{target}” needs a raster to copy. Choose one as the SURFACE."): (
            edits.whose_target(lambda target: target.needs_surface and not has_surface)
        ),
        tr("The target “{target}” only cuts, so its OPERATION cannot be “fill”."): (
            edits.whose_target(lambda target: target.only_cuts) & (edits.operation == "fill")
        ),
        tr("The target “{target}” is only for lines."): (
            edits.whose_target(lambda target: target.dimension == 1)
            & ((dimension != 1) | has_points)
        ),
        tr(
            "The target “{target}” is only for polygons. For a closed line, set CLOSED_LINES to "
            "“areas”."
        ): edits.whose_target(lambda target: target.dimension == 2) & (dimension != 2),
    }
