"""Outputs on their way into the project, and layers whose files an output replaces."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from qgis.core import (
    QgsLayerTree,
    QgsLayerTreeGroup,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProject,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt import sip

Finisher = Callable[[QgsRasterLayer], None]


class _Styler(QgsProcessingLayerPostProcessorInterface):
    alive: ClassVar[list[_Styler]] = []  # QGIS owns them, but not their Python halves

    def __init__(self, style: Finisher) -> None:
        super().__init__()
        self._style = style
        _Styler.alive = [*(other for other in _Styler.alive if not sip.isdeleted(other)), self]

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        if isinstance(layer, QgsRasterLayer):
            self._style(layer)


def style_when_loaded(path: str, context: QgsProcessingContext, style: Finisher) -> None:
    if context.willLoadLayerOnCompletion(path):
        context.layerToLoadOnCompletionDetails(path).setPostProcessor(_Styler(style))


def below_vectors(group: QgsLayerTreeGroup) -> int:
    """The place for a raster that is to show, but not to hide the vector layers on top."""
    for place, node in enumerate(group.children()):
        if not (QgsLayerTree.isLayer(node) and isinstance(node.layer(), QgsVectorLayer)):
            return place
    return len(group.children())


def path_of(layer: QgsMapLayer) -> str:
    """Empty if the layer is not a file."""
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    return str(parts.get("path") or "")


def files_of(layer: QgsMapLayer | None) -> list[str]:
    if layer is None or not (path := path_of(layer)):
        return []
    metadata = QgsProviderRegistry.instance().providerMetadata(layer.providerType())
    return [path, *(metadata.sidecarFilesForUri(path) if layer.providerType() == "ogr" else [])]


class LoadedRasters:
    """The project's layers that show files about to be replaced."""

    def __init__(self) -> None:
        self._ids: list[str] = []

    def watch(self, path: str, project: QgsProject | None) -> None:
        for layer in project.mapLayers().values() if project else ():
            if (
                isinstance(layer, QgsRasterLayer)
                and Path(path_of(layer)).resolve() == Path(path).resolve()
            ):
                # Closing the old file later would write its statistics beside the new one.
                layer.dataProvider().reloadData()
                self._ids.append(layer.id())

    def refresh(self, project: QgsProject | None) -> None:
        for layer in filter(None, map(project.mapLayer, self._ids) if project else ()):
            crs, is_own = layer.crs(), layer.crs() != layer.dataProvider().crs()
            layer.dataProvider().reloadData()
            # Only a new provider forgets the old statistics and size.
            layer.setDataSource(layer.source(), layer.name(), layer.providerType())
            if is_own:
                layer.setCrs(crs)
            layer.triggerRepaint()
