"""What became of each feature, in the words of the report and in those of a message."""

from __future__ import annotations

import numpy as np

from ..engine.editing.outcomes import Outcomes
from ..engine.editing.plan import Plan
from ..engine.editing.solved import Status
from ..engine.grid import Window
from ..engine.jobs.edit import surface_fault
from ..engine.translation import tr

OK = "ok"
SWITCHED_OFF = "switched_off"
NO_GEOMETRY = "no_geometry"
INVALID = "invalid_geometry"
OFF_DEM = "off_dem"
NO_CHANGE = "no_change"
TOO_STEEP = "steeper_than_asked"

_OF_FLAGS = {
    Status.OFF_THE_DEM: OFF_DEM,
    Status.NO_GROUND: "no_ground",
    Status.MISSES_SURFACE: "misses_surface",
    Status.SLOPE_LEAVES_DEM: "slope_runs_off_dem",
    Status.SLOPE_MEETS_NODATA: "slope_runs_into_nodata",
    Status.SLOPE_LEAVES_DEM | Status.SLOPE_MEETS_NODATA: "slope_runs_off_dem_and_into_nodata",
}
EXPLANATIONS = {
    NO_GEOMETRY: tr("Left out, as it has no geometry."),
    INVALID: tr("Left out, as its geometry is invalid."),
    OFF_DEM: tr("It does not reach the DEM."),
    NO_CHANGE: tr(
        "It changes no cell: it holds no cell’s centre, or the ground is as it asks already."
    ),
    TOO_STEEP: tr("Its side slopes are steeper than was asked, as another edge is too near."),
    "no_ground": tr("Left out, as its target comes from the ground and there is only nodata."),
    "misses_surface": surface_fault(),
    "slope_runs_off_dem": tr("Its side slope runs off the DEM before it meets the ground."),
    "slope_runs_into_nodata": tr("Its side slope runs into nodata before it meets the ground."),
    "slope_runs_off_dem_and_into_nodata": tr("Its side slope runs off the DEM and into nodata."),
}


def statuses_of(plan: Plan, outcomes: Outcomes, area: Window | None = None) -> dict[int, str]:
    """By id, of the features that are not simply ok. The outcomes may be of a work area only."""
    pieces, grid = plan.pieces, plan.ground.grid.window
    flags, ids = pieces.transitions.status, pieces.id
    is_idle = ~outcomes.has_changed & pieces.is_applied
    if area is not None and area != grid:
        is_idle &= ((pieces.reach[:, :2] >= area[:2]) & (pieces.reach[:, 2:] <= area[2:])).all(
            axis=1
        )
    return {
        **dict.fromkeys(ids[is_idle].tolist(), NO_CHANGE),
        **dict.fromkeys(ids[outcomes.bank > 0].tolist(), TOO_STEEP),
        **{int(ids[row]): _OF_FLAGS[Status(int(flags[row]))] for row in np.flatnonzero(flags)},
    }
