"""Declaring parameters, and reading their values without QGIS's silent fallbacks."""

from __future__ import annotations

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from qgis.core import (
    Qgis,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameterBand,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
    QgsProperty,
    QgsRasterLayer,
    QgsVariantUtils,
    QgsVectorLayer,
)

from .engine.errors import TerrainError
from .engine.limits import MAX_SEED
from .engine.setting import Setting
from .engine.translation import tr
from .engine.units import HEIGHT_UNITS, Z_UNIT

if TYPE_CHECKING:
    from .layers.rasters import RasterSnapshot
    from .layers.vector_output import VectorOutput

LABELLED_OPTIONS = "terrainsmith_options"  # the widget that the desktop registers
SEED = Setting(
    "SEED",
    tr("Seed"),
    tr("The same seed gives the same terrain. Not set, one is picked and reported."),
    minimum=0,
    maximum=MAX_SEED,
    is_whole=True,
)


def parameter_for(setting: Setting) -> QgsProcessingParameterDefinition:
    if setting.options:
        parameter = QgsProcessingParameterEnum(
            setting.name,
            setting.label,
            list(setting.options),
            defaultValue=setting.default,
            usesStaticStrings=True,
        )
        wrapper = {"widget_type": LABELLED_OPTIONS}
        parameter.setMetadata({"widget_wrapper": wrapper, "labels": dict(setting.options)})
    else:
        kinds = Qgis.ProcessingNumberParameterType
        parameter = QgsProcessingParameterNumber(
            setting.name,
            f"{setting.label} ({setting.symbol.replace(':', 'n :')})"
            if setting.symbol
            else setting.label,
            kinds.Integer if setting.is_whole else kinds.Double,
            setting.default,
            optional=setting.default is None,
            minValue=setting.minimum,
            maxValue=setting.maximum,
        )
    parameter.setHelp(setting.help)
    return advanced(parameter) if setting.is_advanced else parameter


def advanced(parameter: QgsProcessingParameterDefinition) -> QgsProcessingParameterDefinition:
    parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Advanced)
    return parameter


def dem_parameters() -> list[QgsProcessingParameterDefinition]:
    return [
        QgsProcessingParameterRasterLayer("INPUT", tr("DEM")),
        advanced(QgsProcessingParameterBand("BAND", tr("Band"), 1, "INPUT")),
    ]


def creation_options_parameter() -> QgsProcessingParameterDefinition:
    parameter = QgsProcessingParameterString(
        "CREATION_OPTIONS", tr("Creation options"), optional=True
    )
    parameter.setMetadata({"widget_wrapper": {"widget_type": "rasteroptions"}})
    parameter.setHelp(tr("For the GDAL format, like COMPRESS=DEFLATE|PREDICTOR=3."))
    return advanced(parameter)


@dataclass(frozen=True)
class Arguments:
    """The values that an algorithm was given."""

    algorithm: QgsProcessingAlgorithm
    values: Mapping[str, Any]
    context: QgsProcessingContext

    def raw(self, name: str) -> Any:
        value = self.values.get(name)
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            value = value.sink
        if isinstance(value, QgsProperty):
            value = value.value(self.context.expressionContext())[0]
        return None if QgsVariantUtils.isNull(value) else value

    def value(self, setting: Setting) -> Any:
        return setting.resolve(self.raw(setting.name))

    def seed(self) -> int:
        seed = self.value(SEED)
        return secrets.randbelow(MAX_SEED) if seed is None else int(seed)

    def dem(self) -> RasterSnapshot:
        from .layers.rasters import RasterSnapshot

        band = int(self.algorithm.parameterAsInt(self.values, "BAND", self.context))
        return RasterSnapshot(self.raster("INPUT"), band, HEIGHT_UNITS.get(self.value(Z_UNIT)))

    def other_raster(self, name: str) -> RasterSnapshot | None:
        from .layers.rasters import RasterSnapshot

        return RasterSnapshot(self.raster(name)) if self.raw(name) else None

    def table(self, name: str) -> VectorOutput | None:
        """A vector output, if it is wanted."""
        from .layers.vector_output import VectorOutput

        if not (target := self.raw(name)):
            return None
        return VectorOutput(self.algorithm, self.values, name, str(target), self.context)

    def raster(self, name: str) -> QgsRasterLayer:
        layer = self.algorithm.parameterAsRasterLayer(self.values, name, self.context)
        if layer is None or not layer.isValid():
            raise TerrainError(self.algorithm.invalidRasterError(self.values, name))
        return layer

    def layer_of_source(self, name: str) -> QgsVectorLayer | None:
        source = self.values[name]
        if isinstance(source, QgsProcessingFeatureSourceDefinition):
            source = source.source
        return self.algorithm.parameterAsVectorLayer({name: source}, name, self.context)

    def creation_options(self) -> tuple[str, ...]:
        # QGIS's widget separates them with bars, and people with spaces.
        options = re.split(r"\||\s+(?=\w+=)", str(self.raw("CREATION_OPTIONS") or ""))
        options = [option.strip() for option in options if option.strip()]
        for option in options:
            if "=" not in option:
                raise TerrainError(
                    tr("CREATION_OPTIONS: write “{option}” as NAME=VALUE.").format(option=option)
                )
        return tuple(options)
