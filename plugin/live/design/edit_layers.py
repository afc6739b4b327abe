"""New layers of edits: their file, their attribute form and their style."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsDefaultValue,
    QgsEditorWidgetSetup,
    QgsExpression,
    QgsFeature,
    QgsField,
    QgsFields,
    QgsProject,
    QgsProviderRegistry,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType

from ....processing_algorithms.engine.editing.settings import (
    ORDER,
    SETTINGS,
    SWITCH_FIELD,
    TARGET,
)
from ....processing_algorithms.engine.errors import TerrainError
from ....processing_algorithms.engine.translation import tr
from ....processing_algorithms.layers.loading import path_of
from .edit_style import style_edits

if TYPE_CHECKING:
    from ....processing_algorithms.layers.rasters import DemSummary

OWN_PROPERTY = "terrain_smith/own"
FIRST_TARGET = "mean"  # needs nothing typed
# They have Z so that drawn vertices can start on the ground, ready for the target vertex_z.
_TABLES = {
    Qgis.GeometryType.Polygon: ("areas", Qgis.WkbType.MultiPolygonZ, tr("Area edits")),
    Qgis.GeometryType.Line: ("lines", Qgis.WkbType.MultiLineStringZ, tr("Line edits")),
    Qgis.GeometryType.Point: ("points", Qgis.WkbType.PointZ, tr("Point edits")),
}


def edit_fields() -> QgsFields:
    fields, kinds = QgsFields(), QMetaType.Type
    for setting in SETTINGS:
        fields.append(
            QgsField(setting.field_name, kinds.QString if setting.options else kinds.Double)
        )
    fields.append(QgsField(ORDER.field_name, kinds.Int))
    fields.append(QgsField(SWITCH_FIELD, kinds.Bool))
    return fields


def write_table(
    path: Path,
    table: str,
    fields: QgsFields,
    kind: Qgis.WkbType,
    crs: QgsCoordinateReferenceSystem,
    features: Sequence[QgsFeature] = (),
) -> None:
    """A new table in a GeoPackage, which may hold others."""
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.layerName = "GPKG", table
    if path.exists():
        options.actionOnExistingFile = (
            QgsVectorFileWriter.ActionOnExistingFile.CreateOrOverwriteLayer
        )
    writer = QgsVectorFileWriter.create(
        str(path), fields, kind, crs, QgsCoordinateTransformContext(), options
    )
    if writer.hasError() != QgsVectorFileWriter.WriterError.NoError or not (
        writer.addFeatures(features) and writer.flushBuffer()
    ):
        raise TerrainError(
            tr("“{path}” cannot be written: {reason}").format(
                path=path, reason=writer.errorMessage()
            )
        )


def new_edit_layer(
    path: Path, shape: Qgis.GeometryType, crs: QgsCoordinateReferenceSystem, dem: DemSummary
) -> QgsVectorLayer:
    stem, kind, name = _TABLES[shape]
    registry = QgsProviderRegistry.instance()
    taken = (
        {found.name() for found in registry.querySublayers(str(path))} if path.exists() else set()
    )
    table = next(t for n in count(1) if (t := stem + f"_{n}" * (n > 1)) not in taken)
    write_table(path, table, _named(edit_fields()), kind, crs)
    options = QgsVectorLayer.LayerOptions(QgsProject.instance().transformContext())
    options.skipCrsValidation = True
    layer = QgsVectorLayer(
        registry.encodeUri("ogr", {"path": str(path), "layerName": table}), name, "ogr", options
    )
    layer.setCrs(crs)
    layer.setCustomProperty(OWN_PROPERTY, True)
    _set_form(layer)
    style_edits(layer, dem)
    return layer


def with_companions(layer: QgsVectorLayer) -> list[QgsVectorLayer]:
    """The layer and, if it is one of ours, those of the other shapes that share its file."""
    by_shape = {layer.geometryType(): layer}
    for other in QgsProject.instance().mapLayers().values():
        is_ours = all(each.customProperty(OWN_PROPERTY) for each in (layer, other))
        if is_ours and path_of(other) == path_of(layer):
            by_shape.setdefault(other.geometryType(), other)
    return [*by_shape.values()]


def _named(fields: QgsFields) -> QgsFields:
    named = QgsFields()
    named.append(QgsField("name", QMetaType.Type.QString))
    named.extend(fields)
    return named


def _set_form(layer: QgsVectorLayer) -> None:
    def configure(name: str, alias: str, widget: str, default: str = "", **config: object) -> None:
        index = layer.fields().indexOf(name)
        layer.setFieldAlias(index, alias)
        layer.setEditorWidgetSetup(index, QgsEditorWidgetSetup(widget, config))
        layer.setDefaultValueDefinition(index, QgsDefaultValue(default))

    configure("fid", "", "Hidden")
    configure("name", tr("Name"), "TextEdit")
    for setting in SETTINGS:
        if setting.options:
            default = QgsExpression.quotedValue(
                FIRST_TARGET if setting is TARGET else setting.default
            )
            items = [{label: option} for option, label in setting.options.items()]
            configure(setting.field_name, setting.label, "ValueMap", default, map=items)
        else:
            configure(setting.field_name, setting.label, "TextEdit")
    configure(ORDER.field_name, ORDER.label, "TextEdit")
    configure(SWITCH_FIELD, tr("On"), "CheckBox", "true")
