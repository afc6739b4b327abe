"""The algorithm `importlandxml`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterCrs,
    QgsProcessingParameterFile,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterString,
)

from .algorithm import Algorithm, Job, Results
from .engine.translation import tr
from .layers.styles import style_as_relief
from .parameters import PIXEL_SIZE, Arguments, creation_options_parameter, parameter_for

if TYPE_CHECKING:
    from .engine.work import Work


class ImportLandXml(Algorithm):
    def name(self) -> str:
        return "importlandxml"

    def displayName(self) -> str:
        return tr("Import LandXML surface")

    def groupId(self) -> str:
        return "survey"

    def tags(self) -> list[str]:
        return tr("landxml,inframodel,civil 3d,tin,surface,survey,import,dem").split(",")

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        surface = QgsProcessingParameterString("SURFACE_NAME", tr("Surface"), optional=True)
        surface.setHelp(tr("Needed if the file has several. Without it, the message lists them."))
        crs = QgsProcessingParameterCrs("TARGET_CRS", tr("CRS"), optional=True)
        crs.setHelp(
            tr("The surface is moved into it or, if the file names none, taken to be in it.")
        )
        for parameter in (
            QgsProcessingParameterFile(
                "INPUT", tr("LandXML file"), fileFilter=tr("LandXML (*.xml *.XML);;All files (*)")
            ),
            surface,
            parameter_for(PIXEL_SIZE),
            crs,
            creation_options_parameter(),
            QgsProcessingParameterRasterDestination("OUTPUT", tr("Imported DEM")),
        ):
            self.addParameter(parameter)

    def shortDescription(self) -> str:
        return tr("Makes a DEM from a surface in a LandXML file.")

    def shortHelpString(self) -> str:
        return tr(
            "<p>Makes a DEM from a TIN surface, as Civil 3D and survey programs export it. Each "
            "cell gets the height at its centre, and invisible faces are left out.</p>"
            "<p>The units and the CRS are the file’s.</p>"
        )

    def job(self, arguments: Arguments) -> Job:
        from .engine.jobs.build import Building
        from .engine.rasters.staging import Staging
        from .layers.landxml import read_landxml
        from .layers.rasters import wkt_of

        path = self.parameterAsFile(arguments.values, "INPUT", arguments.context)
        name, cell = str(arguments.raw("SURFACE_NAME") or ""), arguments.above_zero(PIXEL_SIZE)
        target = wkt_of(arguments.target_crs())
        output = self.destination(arguments, "OUTPUT", style_as_relief)

        def run(work: Work, _: QgsProcessingContext, feedback: QgsProcessingFeedback) -> Results:
            file = read_landxml(path, name, work.part(0, 0.7))
            faces, own = file.faces(), wkt_of(file.crs)
            if not (own or target):
                feedback.pushWarning(tr("The file names no CRS that QGIS knows. Give TARGET_CRS."))
            units = file.length_unit, file.height_unit
            building = Building(
                output, cell, target or own, file.height_unit if file.height_unit.metres else None
            )
            with Staging(lambda: [path]) as staging:
                grid = building.from_faces(
                    building.placed(faces, own, units[0]), staging, work.part(0.7, 1)
                )
                staging.publish()
            plan, sloping = faces.areas(units[1].per(units[0]))
            text = tr(
                "{count:,} faces cover {plan:,.3f} {unit}² in plan, {sloping:,.3f} on the slope."
            )
            feedback.pushInfo(
                text.format(count=len(faces), plan=plan, sloping=sloping, unit=units[0].symbol)
            )
            feedback.pushInfo(str(grid))
            return {"OUTPUT": output.path}

        return run
