"""The scratch layers that hold a preview's daylight lines and walls."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from qgis.core import QgsFeature, QgsGeometry, QgsLineSymbol, QgsVectorLayer

from ....processing_algorithms.engine.translation import tr
from ..layer_group import DAYLIGHT, WALLS

_STYLES = {
    DAYLIGHT: (tr("Daylight lines"), {"color": "#1b5e20", "width": "0.25", "line_style": "dash"}),
    WALLS: (tr("Walls"), {"color": "#7b1fa2", "width": "0.9", "capstyle": "flat"}),
}


def new_line_layer(role: str) -> QgsVectorLayer:
    name, style = _STYLES[role]
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    options.skipCrsValidation = True
    layer = QgsVectorLayer("MultiLineStringZ?index=yes", name, "memory", options)
    layer.setCustomProperty("skipMemoryLayersCheck", 1)  # or QGIS would warn of losing it
    layer.renderer().setSymbol(QgsLineSymbol.createSimple(style))
    layer.setReadOnly(True)
    return layer


class Lines:
    """A layer's features, each under a key."""

    def __init__(self, layer: QgsVectorLayer) -> None:
        self._layer, self._ids = layer, dict[Any, int]()
        layer.dataProvider().truncate()

    def replace(self, shapes: Mapping[Any, Any]) -> None:
        """With shapely's shapes. None removes one."""
        provider = self._layer.dataProvider()
        gone = [self._ids.pop(key) for key in shapes if key in self._ids]
        keys = [key for key, shape in shapes.items() if shape is not None and not shape.is_empty]
        if gone or keys:
            provider.deleteFeatures(gone)
            _, added = provider.addFeatures([*_features(shapes[key] for key in keys)])
            self._ids.update(zip(keys, (feature.id() for feature in added), strict=True))
            self._layer.updateExtents()
            self._layer.triggerRepaint()


def _features(shapes: Iterable[Any]) -> Iterable[QgsFeature]:
    for shape in shapes:
        feature, geometry = QgsFeature(), QgsGeometry()
        geometry.fromWkb(shape.wkb)
        feature.setGeometry(geometry)
        yield feature
