"""Writing what the preview shows, for the whole DEM."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterRasterDestination,
)

from ...processing_algorithms.algorithm import Algorithm, Job, Results
from ...processing_algorithms.engine.editing.plan import Plan
from ...processing_algorithms.engine.jobs.edit import edit_dem
from ...processing_algorithms.engine.rasters.staging import Staging
from ...processing_algorithms.engine.translation import tr
from ...processing_algorithms.engine.work import Work
from ...processing_algorithms.layers.rasters import RasterSnapshot
from ...processing_algorithms.layers.styles import style_as_relief
from ...processing_algorithms.parameters import Arguments


class Export(Algorithm):
    """The job of `editdem`, on the very edits that the preview was made from."""

    def __init__(
        self,
        rasters: tuple[RasterSnapshot, RasterSnapshot | None],
        plan: Plan,
        edit_files: Sequence[str],
    ) -> None:
        super().__init__()
        self._given = rasters, plan, edit_files

    def createInstance(self) -> Export:
        return Export(*self._given)

    def name(self) -> str:
        return "export"

    def displayName(self) -> str:
        return tr("Export the edited DEM")

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        self.addParameter(QgsProcessingParameterRasterDestination("OUTPUT"))

    def job(self, arguments: Arguments) -> Job:
        (source, other), plan, edit_files = self._given
        edits, earthworks = plan.applied_edits, plan.earthworks
        output = self.destination(arguments, "OUTPUT", style_as_relief)
        source.check_can_be_written_as(output)

        def run(work: Work, *_: QgsProcessingContext | QgsProcessingFeedback) -> Results:
            with (
                source.opened(work) as dem,
                other.opened(work) if other else nullcontext() as surface,
            ):
                rasters = (raster.files for raster in (dem, surface) if raster)
                with Staging(*rasters, lambda: edit_files) as staging:
                    edit_dem(
                        dem, edits, output, staging, work, surface=surface, earthworks=earthworks
                    )
                    work.check()
                    staging.publish()
            return {"OUTPUT": output.path}

        return run
