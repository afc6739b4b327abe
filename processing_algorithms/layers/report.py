"""The report of `editdem`: each feature as it was given, with what it did."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from qgis.core import QgsFeature, QgsField, QgsFields, QgsProcessingUtils
from qgis.PyQt.QtCore import QMetaType

from ..engine.editing.figures import Figures
from .statuses import OK

_NOTHING_DONE = Figures(None, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, None)


def report_fields(own: QgsFields) -> QgsFields:
    added = QgsFields()
    for name in Figures._fields:
        added.append(QgsField(name, QMetaType.Type.Double))
    added.append(QgsField("status", QMetaType.Type.QString, len=40))
    return QgsProcessingUtils.combineFields(own, added)


def report_rows(
    features: Iterable[QgsFeature], figures: Mapping[int, Figures], statuses: Mapping[int, str]
) -> Iterator[QgsFeature]:
    for feature in features:
        found = figures.get(feature.id(), _NOTHING_DONE)
        feature.setAttributes([*feature.attributes(), *found, statuses.get(feature.id(), OK)])
        yield feature
