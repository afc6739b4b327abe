"""Where the plugin keeps its own files."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QStandardPaths

from ....processing_algorithms.engine.folders import HeldFolder


def profile_folder(name: str) -> Path:
    return Path(QgsApplication.qgisSettingsDirPath(), "terrain_smith", name)


def previews_folder() -> Path:
    """Not the temporary folder, whose layers QGIS asks about at exit."""
    cache = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.CacheLocation)
    return Path(cache, "terrain_smith")


def unused_name(folder: Path, stem: str, suffix: str) -> Path:
    """Any text serves as the stem."""
    stem = "".join(c if c.isalnum() or c in " -_" else "_" for c in stem).strip()[:80]
    path, number = folder / f"{stem}{suffix}", 1
    while path.exists():
        number += 1
        path = folder / f"{stem} {number}{suffix}"
    return path


def held_folder(parent: Path) -> HeldFolder:
    parent.mkdir(parents=True, exist_ok=True)
    return HeldFolder.new(parent)
