"""The Processing provider."""

from __future__ import annotations

from qgis.core import QgsProcessingModelAlgorithm, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from . import resources
from .build_dem import BuildDem
from .drainage import Drainage
from .edit_dem import EditDem
from .engine.translation import tr
from .erode_dem import ErodeDem
from .export_heightmap import ExportHeightmap
from .export_mesh import ExportMesh
from .export_scene import ExportScene
from .fill_voids import FillVoids
from .fractal_dem import FractalDem
from .import_landxml import ImportLandXml
from .measure_roughness import MeasureRoughness
from .measure_volumes import MeasureVolumes
from .refine_dem import RefineDem
from .requirements import installation_advice
from .stage_storage import StageStorage

_ALGORITHMS = (
    *(BuildDem, ImportLandXml, FillVoids),
    *(EditDem, Drainage),
    *(MeasureVolumes, StageStorage, MeasureRoughness),
    *(FractalDem, ErodeDem, RefineDem),
    *(ExportMesh, ExportHeightmap, ExportScene),
)


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "terrainsmith"

    def name(self) -> str:
        return "Terrain Smith"

    def icon(self) -> QIcon:
        return resources.icon("terrain_smith")

    def svgIconPath(self) -> str:
        return resources.icon_path("terrain_smith")

    def warningMessage(self) -> str:
        return installation_advice()

    def loadAlgorithms(self) -> None:
        for algorithm in _ALGORITHMS:
            self.addAlgorithm(algorithm())
        for path in sorted(resources.MODELS.glob("*.model3")):
            model = QgsProcessingModelAlgorithm()
            model.fromFile(str(path))
            model.setGroup(tr("Example models"))
            self.addAlgorithm(model)
