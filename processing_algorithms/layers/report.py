"""The report of `editdem`: each feature as it was given, with what it did."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsDataSourceUri,
    QgsFeature,
    QgsFeatureSink,
    QgsField,
    QgsFields,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType

from ..engine.editing.volumes import Figures
from ..engine.errors import TerrainError
from ..engine.rasters.staging import Staging, cannot_write
from ..engine.translation import tr
from ..engine.work import Work
from .statuses import OK

_NOTHING_DONE = Figures(None, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


class ReportOutput:
    """A file is staged like the rasters. A scratch layer or a table is written in place."""

    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        values: Mapping[str, Any],
        context: QgsProcessingContext,
        target: str,
        edits: QgsVectorLayer | None,
    ) -> None:
        self._algorithm, self._values, self._file = algorithm, dict(values), ""
        if target.startswith("ogr:"):
            _check_is_not(edits, QgsDataSourceUri(target.removeprefix("ogr:")))
        elif Path(target).suffix and ":" not in target[2:] and "|" not in target:
            self._file = algorithm.parameterAsOutputLayer(self._values, "REPORT", context)

    @property
    def is_staged(self) -> bool:
        return bool(self._file)

    def reserve(self, staging: Staging) -> None:
        if self._file:
            self._values["REPORT"] = str(staging.place_for(self._file))

    def write(
        self,
        source: QgsProcessingFeatureSource,
        features: Iterable[QgsFeature],
        figures: Mapping[int, Figures],
        statuses: Mapping[int, str],
        context: QgsProcessingContext,
        work: Work,
    ) -> str:
        """Returns the name by which Processing knows the report."""
        added = QgsFields()
        for name in Figures._fields:
            added.append(QgsField(name, QMetaType.Type.Double))
        added.append(QgsField("status", QMetaType.Type.QString, len=40))
        fields = QgsProcessingUtils.combineFields(source.fields(), added)
        flags = QgsFeatureSink.SinkFlag.RegeneratePrimaryKey
        sink, name = self._algorithm.parameterAsSink(
            self._values, "REPORT", context, fields, source.wkbType(), source.sourceCrs(), flags
        )
        for feature in features:
            work.check()
            found = figures.get(feature.id(), _NOTHING_DONE)
            feature.setAttributes([*feature.attributes(), *found, statuses.get(feature.id(), OK)])
            if not sink.addFeature(feature, QgsFeatureSink.Flag.FastInsert):
                raise TerrainError(f"{cannot_write(Path(self._file or name))} {sink.lastError()}")
        sink.finalize()
        return self._file or str(name)


def _check_is_not(edits: QgsVectorLayer | None, table: QgsDataSourceUri) -> None:
    if edits is None:
        return
    own = QgsProviderRegistry.instance().decodeUri(edits.providerType(), edits.source())
    is_same_file = Path(own.get("path", "")).resolve() == Path(table.database()).resolve()
    if is_same_file and (own.get("layerName") or table.table()).lower() == table.table().lower():
        raise TerrainError(tr("The report would overwrite the edits. Give it another name."))
