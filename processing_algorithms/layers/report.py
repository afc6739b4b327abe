"""The vector outputs of `editdem`: each feature with what it did, and the walls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from qgis.core import QgsFeature, QgsField, QgsFields, QgsGeometry, QgsProcessingUtils
from qgis.PyQt.QtCore import QMetaType

from ..engine.arrays import Ints
from ..engine.editing.figures import Figures
from ..engine.editing.walls import Walls
from .statuses import OK, Finding


def report_fields(own: QgsFields) -> QgsFields:
    added = QgsFields()
    for name in Figures._fields:
        added.append(QgsField(name, QMetaType.Type.Double))
    added.append(QgsField("status", QMetaType.Type.QString, len=40))
    return QgsProcessingUtils.combineFields(own, added)


def report_rows(
    features: Iterable[QgsFeature],
    figures: Mapping[int, Figures],
    findings: Mapping[int, Sequence[Finding]],
) -> Iterator[QgsFeature]:
    for feature in features:
        id_ = feature.id()
        status = findings[id_][0].status if id_ in findings else OK
        feature.setAttributes([*feature.attributes(), *figures.get(id_, Figures()), status])
        yield feature


def wall_fields() -> QgsFields:
    fields, kinds = QgsFields(), QMetaType.Type
    fields.append(QgsField("feature", kinds.LongLong))
    fields.append(QgsField("holds", kinds.QString, len=4))
    fields.append(QgsField("length", kinds.Double))
    fields.append(QgsField("height", kinds.Double))
    return fields


def wall_rows(walls: Walls, ids: Ints) -> Iterator[QgsFeature]:
    """Given the id of each of the plan's rows."""
    columns = ids[walls.row], walls.line, walls.length, walls.height, walls.holds_fill
    for id_, line, length, height, holds_fill in zip(*(c.tolist() for c in columns), strict=True):
        feature, geometry = QgsFeature(), QgsGeometry()
        geometry.fromWkb(line.wkb)
        feature.setGeometry(geometry)
        feature.setAttributes([id_, "fill" if holds_fill else "cut", length, height])
        yield feature
