"""What the plugin keeps in a project."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from qgis.core import QgsProject

from ....processing_algorithms.engine.editing.settings import SITE_SETTINGS
from ....processing_algorithms.engine.errors import TerrainError
from ....processing_algorithms.engine.translation import tr
from ..design.edit import STACKS_PROPERTY
from ..design.edit_layers import is_own

FORMAT_VERSION = 1
_SCOPE, _KEY = "TerrainSmith", "workspace"


@dataclass(frozen=True)
class Stored:
    """Layers are given by id."""

    dem: str = ""
    band: int = 1
    z_unit: str = "auto"
    surface: str = ""
    edit_layers: list[str] = field(default_factory=list)
    edits_z_unit: str = "auto"
    closed_lines: str = "lines"
    topsoil: float = 0.0
    fill_factor: float = 1.0
    balance: str = "each"
    joins: bool = True  # absent where the project was designed before edits could join
    work_centre: list[float] = field(default_factory=list)  # in the DEM's CRS
    shows_changes: bool = False
    view: dict[str, Any] = field(default_factory=dict)


class ProjectSettings:
    def __init__(self, project: QgsProject) -> None:
        self._project = project
        self.forget()

    def forget(self) -> None:
        self.stored = Stored()
        self._is_newer = False  # if so, they must not be rewritten

    def read(self) -> bool:
        """Keeps all that is sound. Returns whether everything was."""
        self.forget()
        try:
            values = json.loads(self._project.readEntry(_SCOPE, _KEY)[0] or "{}")
            self._is_newer = values.get("version", FORMAT_VERSION) > FORMAT_VERSION
        except (ValueError, AttributeError, TypeError):
            return False
        if self._is_newer:
            raise TerrainError(
                tr("This project is from a newer Terrain Smith. Update the plugin to edit it.")
            )
        known = {name: values[name] for name in vars(self.stored) if name in values}
        sound = {name: value for name, value in known.items() if _is_sound(name, value)}
        self.stored = Stored(**sound)
        if values and "joins" not in values:
            self._keep_stacked()
        return sound == known

    def _keep_stacked(self) -> None:
        for id_, layer in self._project.mapLayers().items():
            if id_ in self.stored.edit_layers or is_own(layer):
                layer.setCustomProperty(STACKS_PROPERTY, True)

    def remember(self, **values: Any) -> None:
        self.stored = replace(self.stored, **values)
        # A project in which the plugin was never used gets nothing from it.
        is_used = self.stored.edit_layers or self.stored.view or "edit_layers" in values
        if is_used and not self._is_newer:
            text = json.dumps({"version": FORMAT_VERSION, **asdict(self.stored)})
            self._project.writeEntry(_SCOPE, _KEY, text)


def _is_sound(name: str, value: Any) -> bool:
    if type(value) is not type(getattr(Stored(), name)):
        return False
    if setting := next((each for each in SITE_SETTINGS if each.column == name), None):
        with suppress(TerrainError):
            return bool(setting.parse(value) == value)
        return False
    if name == "work_centre":
        return len(value) in (0, 2) and all(isinstance(item, int | float) for item in value)
    return not isinstance(value, list) or all(isinstance(item, str) for item in value)
