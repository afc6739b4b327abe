"""What became of each feature, in the words of the report and in those of a message."""

from __future__ import annotations

import numpy as np

from ..engine.editing.earthworks import Earthworks, Status
from ..engine.jobs.edit import surface_fault
from ..engine.translation import tr

OK = "ok"
SWITCHED_OFF = "switched_off"
NO_GEOMETRY = "no_geometry"
INVALID = "invalid_geometry"
OFF_DEM = "off_dem"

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
    "no_ground": tr("Left out, as its target comes from the ground and there is only nodata."),
    "misses_surface": surface_fault(),
    "slope_runs_off_dem": tr("Its side slope runs off the DEM before it meets the ground."),
    "slope_runs_into_nodata": tr("Its side slope runs into nodata before it meets the ground."),
    "slope_runs_off_dem_and_into_nodata": tr("Its side slope runs off the DEM and into nodata."),
}


def statuses_of(works: Earthworks) -> dict[int, str]:
    """By id, of the edits that are not simply ok."""
    return {
        int(works.id[row]): _OF_FLAGS[Status(int(works.status[row]))]
        for row in np.flatnonzero(works.status)
    }
