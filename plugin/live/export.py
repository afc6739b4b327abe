"""The run of `editdem` that makes what the preview shows."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsCoordinateTransform, QgsFeature, QgsProcessingUtils, QgsProject

from ...processing_algorithms.engine.editing.settings import SETTINGS
from ...processing_algorithms.engine.errors import TerrainError
from ...processing_algorithms.engine.translation import tr
from ...processing_algorithms.layers.loading import files_of
from .design.edit_layers import edit_fields, write_table
from .workspace import Workspace


def export_parameters(workspace: Workspace, output: str) -> dict[str, Any]:
    """The session must be current."""
    session, edit_set = workspace.start(), workspace.edit_set
    if any(
        Path(f).resolve() == Path(output).resolve()
        for layer in edit_set.layers
        for f in files_of(layer)
    ):
        raise TerrainError(tr("That file holds the edits. Give the output another name."))
    applied = session.latest.applied if session.latest else frozenset()
    # One table of any shapes, in order, since the algorithm takes one layer.
    path, fields = Path(QgsProcessingUtils.generateTempFilename("edits.gpkg")), edit_fields()
    crs = edit_set.layers[0].crs() if edit_set.layers else QgsProject.instance().crs()
    features = []
    for key in (key for key in edit_set.sequence() if key in applied):
        edit, feature = edit_set.edits[key], QgsFeature(fields)
        geometry = edit.feature.geometry()
        geometry.transform(QgsCoordinateTransform(edit.layer.crs(), crs, workspace.project))
        feature.setGeometry(geometry)
        feature.setAttributes([*map(edit.value, SETTINGS), None, None])
        features.append(feature)
    write_table(path, "edits", fields, Qgis.WkbType.Unknown, crs, features)
    return {
        "INPUT": workspace.dem,
        "BAND": workspace.stored.band,
        "Z_UNIT": workspace.stored.z_unit,
        "SURFACE": workspace.surface,
        "EDITS": str(path),
        "OUTPUT": output,
    }
