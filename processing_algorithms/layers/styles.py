"""How DEMs and differences look on the map."""

from __future__ import annotations

import math
from collections.abc import Sequence

from qgis.core import (
    Qgis,
    QgsColorRampShader,
    QgsGradientColorRamp,
    QgsGradientStop,
    QgsHillshadeRenderer,
    QgsRasterLayer,
    QgsRasterShader,
    QgsSingleBandPseudoColorRenderer,
    QgsUnitTypes,
)
from qgis.PyQt.QtGui import QColor, QPainter

from ..engine.translation import tr
from .blocks import heights_of

ROLE_PROPERTY = "terrain_smith/role"  # set on layers that only help to show another

HEIGHT_COLOURS = (
    (0.0, "#78af77"),
    (0.2, "#aace89"),
    (0.42, "#eeeaad"),
    (0.62, "#eac28d"),
    (0.82, "#cead97"),
    (1.0, "#fffdfa"),
)
CUT_COLOUR, FILL_COLOUR = "#d7301f", "#1f66c1"
SMALL_DEM = 2048**2  # cells; a larger one is too slow to read whole for each picture
_SAMPLE_SIDE = 500


def height_range(layer: QgsRasterLayer, band: int = 1) -> tuple[float, float]:
    """From a sample, and never empty. Asking QGIS for statistics would write beside the file."""
    width, height = (min(cells, _SAMPLE_SIDE) for cells in (layer.width(), layer.height()))
    block = layer.dataProvider().block(band, layer.extent(), width, height)
    heights = heights_of(block)
    heights = heights[heights > -math.inf]  # which NaN is not
    low, high = (float(heights.min()), float(heights.max())) if len(heights) else (0.0, 0.0)
    return low, high if high > low else low + 1


def colour_by_value(
    layer: QgsRasterLayer, stops: Sequence[tuple[float, QColor]], band: int = 1
) -> None:
    (low, first), (high, last) = stops[0], stops[-1]
    inner = [QgsGradientStop((value - low) / (high - low), colour) for value, colour in stops[1:-1]]
    ramp = QgsColorRampShader(low, high, QgsGradientColorRamp(first, last, False, inner))
    ramp.setColorRampItemList(
        [QgsColorRampShader.ColorRampItem(value, colour, f"{value:.4g}") for value, colour in stops]
    )
    shader = QgsRasterShader(low, high)
    shader.setRasterShaderFunction(ramp)
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), band, shader)
    renderer.setClassificationMin(low)
    renderer.setClassificationMax(high)
    layer.setRenderer(renderer)


def colour_by_height(layer: QgsRasterLayer, limits: tuple[float, float], band: int = 1) -> None:
    low, high = limits
    colour_by_value(layer, [(low + at * (high - low), QColor(c)) for at, c in HEIGHT_COLOURS], band)
    resample_smoothly(layer)
    layer.elevationProperties().setEnabled(True)
    layer.elevationProperties().setBandNumber(band)


def colour_by_depth(layer: QgsRasterLayer, depth: float) -> None:
    """Red for cut and blue for fill, clear where nothing changed."""

    def tint(name: str, opacity: float) -> QColor:
        colour = QColor(name)
        colour.setAlphaF(opacity)
        return colour

    steps = ((1e-4, 0.0), (0.01, 0.25), (1, 0.85))
    cut = [(-part * depth, tint(CUT_COLOUR, opacity)) for part, opacity in reversed(steps)]
    colour_by_value(
        layer, cut + [(part * depth, tint(FILL_COLOUR, opacity)) for part, opacity in steps]
    )


def shade(layer: QgsRasterLayer, band: int = 1, z_factor: float = 1) -> None:
    """Makes a layer a hillshade that darkens what is under it."""
    renderer = QgsHillshadeRenderer(layer.dataProvider(), band, 315, 45)
    metres = QgsUnitTypes.fromUnitToUnitFactor(layer.crs().mapUnits(), Qgis.DistanceUnit.Meters)
    renderer.setZFactor(z_factor / metres if layer.crs().isGeographic() else z_factor)
    layer.setRenderer(renderer)
    layer.setOpacity(0.7)  # a brightness filter would more than double the time to draw it
    layer.setBlendMode(QPainter.CompositionMode.CompositionMode_Multiply)
    resample_smoothly(layer)


def darken_slopes(layer: QgsRasterLayer, band: int, z_factor: float) -> None:
    """Makes a layer turn steep ground under it to rock: a hillshade lit from straight above."""
    shade(layer, band, z_factor)
    layer.renderer().setAltitude(0)  # QGIS counts it from the zenith, whatever its dialog says
    layer.setOpacity(0.6)


def open_unstyled(source: str, name: str, provider: str = "gdal") -> QgsRasterLayer:
    options = QgsRasterLayer.LayerOptions(loadDefaultStyle=False)
    options.skipCrsValidation = True
    return QgsRasterLayer(source, name, provider, options)


def private_copy(layer: QgsRasterLayer, band: int) -> QgsRasterLayer:
    """A layer of the same heights, which can be styled without touching the user's."""
    copy = open_unstyled(layer.source(), layer.name(), layer.providerType())
    copy.setCrs(layer.crs())
    theirs, ours = layer.dataProvider(), copy.dataProvider()
    ours.setUserNoDataValue(band, theirs.userNoDataValues(band))
    ours.setUseSourceNoDataValue(band, theirs.useSourceNoDataValue(band))
    return copy


def style_as_relief(layer: QgsRasterLayer) -> None:
    """Colours a DEM by height. No one renderer also shades, so a hillshade layer goes above it."""
    colour_by_height(layer, height_range(layer))
    layer.triggerRepaint()
    project = layer.project()
    node = project and project.layerTreeRoot().findLayer(layer)
    if node is None:
        return
    shading = open_unstyled(layer.source(), tr("{name} (shading)").format(name=layer.name()))
    shading.setCrs(layer.crs())
    shade(shading)
    shading.setCustomProperty(ROLE_PROPERTY, "shading")
    project.addMapLayer(shading, False)
    node.parent().insertLayer(node.parent().children().index(node), shading).setExpanded(False)


def style_as_difference(layer: QgsRasterLayer) -> None:
    colour_by_depth(layer, max(map(abs, height_range(layer))))
    layer.triggerRepaint()


def resample_smoothly(
    layer: QgsRasterLayer,
    zoomed_in: Qgis.RasterResamplingMethod = Qgis.RasterResamplingMethod.Cubic,
) -> None:
    provider = layer.dataProvider()
    provider.setZoomedInResamplingMethod(zoomed_in)
    if layer.width() * layer.height() <= SMALL_DEM or provider.hasPyramids():
        provider.setZoomedOutResamplingMethod(Qgis.RasterResamplingMethod.Bilinear)
        # Past this ratio QGIS takes a short cut that mixes nodata values into the heights.
        provider.setMaxOversampling(1e6)
    layer.setResamplingStage(Qgis.RasterResamplingStage.Provider)
