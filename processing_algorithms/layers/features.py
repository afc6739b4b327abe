"""Reading a vector layer whole, or saying why it cannot be."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager

from qgis.core import (
    Qgis,
    QgsFeature,
    QgsFeatureRequest,
    QgsFeatureSource,
    QgsProviderRegistry,
    QgsVectorLayer,
)

from ..engine.rasters.calls import gdal_failures
from ..engine.rasters.source import cut_off, several_layers
from .loading import path_of


@contextmanager
def all_features(
    source: QgsFeatureSource, path: str, *, has_attributes: bool = True
) -> Iterator[Iterator[QgsFeature]]:
    """QGIS takes damage for the end of a layer, and has only four readers for each file."""
    count = 0

    def counted() -> Iterator[QgsFeature]:
        nonlocal count
        for feature in features:
            count += 1
            yield feature

    request = QgsFeatureRequest() if has_attributes else QgsFeatureRequest().setNoAttributes()
    with gdal_failures() as failures, closing(source.getFeatures(request)) as features:
        yield counted()
    # Other formats count deleted features too, or only guess.
    if failures or (path.lower().endswith(".fgb") and count < source.featureCount()):
        raise cut_off(source.sourceName(), *failures[:1])


def check_whole(layer: QgsVectorLayer) -> None:
    with all_features(layer, path_of(layer)) as features:
        for _ in features:
            pass


def check_is_only_layer(layer: QgsVectorLayer | None) -> None:
    """Given just a path, QGIS opens the file's first layer. One in the project was chosen."""
    if layer is None or layer.project() is not None or layer.providerType() != "ogr":
        return
    registry = QgsProviderRegistry.instance()
    parts = registry.decodeUri("ogr", layer.source())
    is_named = parts.get("layerName") or isinstance(parts.get("layerId"), int)
    if is_named or layer.dataProvider().subLayerCount() < 2:
        return
    found = registry.providerMetadata("ogr").querySublayers(
        layer.source(), Qgis.SublayerQueryFlag.CountFeatures
    )
    drawn = [
        each for each in found if each.featureCount() and each.wkbType() != Qgis.WkbType.NoGeometry
    ]
    if any(each.layerNumber() != found[0].layerNumber() for each in drawn):
        raise several_layers(layer.name(), [each.name() for each in drawn], "|layername=")
