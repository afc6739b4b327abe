"""What the plugin keeps in a project."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from qgis.core import QgsProject

from ....processing_algorithms.engine.errors import TerrainError
from ....processing_algorithms.engine.translation import tr

FORMAT_VERSION = 1
_SCOPE, _KEY = "TerrainSmith", "workspace"


@dataclass
class Stored:
    """Layers are given by id."""

    dem: str = ""
    band: int = 1
    z_unit: str = "auto"
    surface: str = ""
    edit_layers: list[str] = field(default_factory=list)
    work_centre: list[float] = field(default_factory=list)  # in the DEM's CRS
    shows_changes: bool = False
    view: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, project: QgsProject) -> Stored:
        try:
            values = json.loads(project.readEntry(_SCOPE, _KEY)[0] or "{}")
        except ValueError:
            raise TerrainError(
                tr("This project’s Terrain Smith settings are damaged. Choose the edits again.")
            ) from None
        if values.get("version", FORMAT_VERSION) > FORMAT_VERSION:
            raise TerrainError(
                tr("This project is from a newer Terrain Smith. Update the plugin to edit it.")
            )
        return cls(**{f.name: values[f.name] for f in fields(cls) if f.name in values})

    def write(self, project: QgsProject) -> None:
        project.writeEntry(_SCOPE, _KEY, json.dumps({"version": FORMAT_VERSION, **asdict(self)}))
