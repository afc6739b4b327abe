"""Folders of files that are needed only while this QGIS runs, and those that a crash left."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QLockFile, QStandardPaths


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


class HeldFolder:
    """A new folder, locked so that other running copies of QGIS leave it alone."""

    def __init__(self, parent: Path) -> None:
        parent.mkdir(parents=True, exist_ok=True)
        self.path = Path(tempfile.mkdtemp(dir=parent))
        self._lock = _lock_of(self.path)
        self._lock.tryLock(0)

    def remove(self) -> None:
        self._lock.unlock()
        shutil.rmtree(self.path, ignore_errors=True)


def abandoned(parent: Path) -> Iterator[Path]:
    """The folders whose QGIS is no longer running."""
    for folder in sorted(parent.glob("*")):
        if (lock := _lock_of(folder)).tryLock(0):
            lock.unlock()
            yield folder


def _lock_of(folder: Path) -> QLockFile:
    lock = QLockFile(str(folder / "lock"))
    lock.setStaleLockTime(0)  # age does not make it stale; only the death of its process does
    return lock
