"""The algorithm `builddem`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterRasterDestination,
)

from .algorithm import Algorithm, Job, Results
from .engine.setting import Setting
from .engine.translation import tr
from .engine.units import HEIGHT_UNITS, Z_UNIT
from .layers.styles import style_as_relief
from .parameters import (
    PIXEL_SIZE,
    Arguments,
    creation_options_parameter,
    parameter_for,
    per_feature,
    shapes_parameter,
)

if TYPE_CHECKING:
    from .engine.work import Work

_HEIGHT = Setting(
    "HEIGHT", tr("Height"), tr("Each feature’s, from a field. Not set, it is the vertices’ Z.")
)
_Z_UNIT = replace(
    Z_UNIT,
    help=tr("The unit of the heights. Otherwise it is the CRS’s, or that of lengths."),
    options={**Z_UNIT.options, "auto": tr("As the survey declares")},
)


class BuildDem(Algorithm):
    def name(self) -> str:
        return "builddem"

    def displayName(self) -> str:
        return tr("Build DEM from survey")

    def groupId(self) -> str:
        return "survey"

    def tags(self) -> list[str]:
        return tr(
            "survey,tin,triangulate,interpolate,points,contours,breaklines,faces,spot heights,dem"
        ).split(",")

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        for parameter in (
            shapes_parameter("INPUT", tr("Spot heights, contours or 3D faces")),
            per_feature(_HEIGHT, "INPUT"),
            shapes_parameter("BREAKLINES", tr("Breaklines"), is_optional=True),
            shapes_parameter("BOUNDARY", tr("Boundary"), is_optional=True),
            *map(parameter_for, (PIXEL_SIZE, _Z_UNIT)),
            creation_options_parameter(),
            QgsProcessingParameterRasterDestination("OUTPUT", tr("Surveyed DEM")),
        ):
            self.addParameter(parameter)

    def shortDescription(self) -> str:
        return tr("Makes a DEM from spot heights, contours or 3D faces.")

    def shortHelpString(self) -> str:
        return tr(
            "<p>Joins a survey into triangles, and gives each cell the height at its centre. "
            "Heights come from Z, or from a field that you choose with the button beside "
            "<b>Height</b>.</p>"
            "<p>No triangle crosses a <b>breakline</b>, and the DEM stays inside the "
            "<b>boundary</b>.</p>"
            "<p>Repeated points are fine. If heights conflict at one spot, the message names the "
            "features.</p>"
        )

    def job(self, arguments: Arguments) -> Job:
        from .engine.jobs.build import Building
        from .engine.rasters.crs import height_unit
        from .engine.rasters.staging import Staging
        from .layers.surveys import grid_around, read_breaklines, read_survey

        points = arguments.required_shapes("INPUT", _HEIGHT)
        lines, limits = arguments.shapes("BREAKLINES"), arguments.shapes("BOUNDARY")
        around, cell = grid_around(points), arguments.above_zero(PIXEL_SIZE)
        unit = HEIGHT_UNITS.get(arguments.value(Z_UNIT)) or height_unit(around.crs)
        output = self.destination(arguments, "OUTPUT", style_as_relief)

        def run(work: Work, _: QgsProcessingContext, feedback: QgsProcessingFeedback) -> Results:
            survey = read_survey(points, around, feedback.pushWarning, work.part(0, 0.3))
            breaklines = read_breaklines(lines, around, work.quiet())
            boundary = limits.polygons(around, work.quiet()).shapes if limits else None
            building = Building(output, cell, around.crs, unit, boundary)
            with Staging(*(each.files for each in (points, lines, limits) if each)) as staging:
                grid = building.from_survey(
                    survey, breaklines, staging, feedback.pushWarning, work.part(0.3, 1)
                )
                staging.publish()
            feedback.pushInfo(str(grid))
            return {"OUTPUT": output.path}

        return run
