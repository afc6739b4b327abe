"""Keeping edits safe: a copy of unsaved ones against a crash, and their file with the project."""

from __future__ import annotations

import os
import shutil
import sqlite3
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProject,
    QgsProviderRegistry,
    QgsVectorLayerFeatureSource,
)
from qgis.PyQt.QtCore import QObject, QTimer

from ...processing_algorithms.engine.translation import tr
from ...processing_algorithms.layers.loading import path_of
from ...processing_algorithms.resources import ROOT
from .edit_layers import table_writer
from .edit_set import EditSet
from .folders import HeldFolder, abandoned, profile_folder, unused_name

_COPY_NAME = "unsaved.gpkg"
_DELAY = 300  # in milliseconds


def folder_for_new_files(project: QgsProject) -> Path:
    """The project's folder, or the user's profile until the project has one that can be written."""
    home = project.absolutePath()
    # The plugin's own folder, where the sample project is, does not survive an update.
    is_usable = (
        home and os.access(home, os.W_OK) and ROOT.resolve() not in Path(home).resolve().parents
    )
    folder = Path(home) if is_usable else profile_folder("files")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def bring_to_project(project: QgsProject) -> bool:
    """Points layers that are in the profile at copies beside the project. Returns whether any were.

    The originals stay, as another project may have been saved with them.
    """
    interim, copies = profile_folder("files"), dict[Path, Path]()
    # Looked up one by one, since moving a DEM replaces the layers of its preview.
    for layer in filter(None, map(project.mapLayer, [*project.mapLayers()])):
        old = Path(path_of(layer))
        if old.parent != interim or layer.isModified() or not layer.isValid():
            continue
        if (home := folder_for_new_files(project)) == interim:
            break
        if old not in copies:
            copies[old] = unused_name(home, old.stem, old.suffix)
            _copy_file(old, copies[old])
        registry, provider = QgsProviderRegistry.instance(), layer.providerType()
        parts = {**registry.decodeUri(provider, layer.source()), "path": str(copies[old])}
        crs, was_editable = layer.crs(), layer.isEditable() and layer.rollBack()
        layer.setDataSource(registry.encodeUri(provider, parts), layer.name(), provider)
        layer.setCrs(crs)
        if was_editable:
            layer.startEditing()
    return bool(copies)


def _copy_file(old: Path, new: Path) -> None:
    if old.suffix != ".gpkg":
        shutil.copyfile(old, new)
        return
    # Unlike copying the file, this includes what is still in SQLite's journal.
    with closing(sqlite3.connect(old)) as source, closing(sqlite3.connect(new)) as copy:
        source.backup(copy)


def recovered_files() -> list[Path]:
    """The copies that crashes left, moved to where they stay."""
    files = []
    for folder in abandoned(profile_folder("unsaved")):
        if (folder / _COPY_NAME).exists():
            profile_folder("files").mkdir(exist_ok=True)
            files.append(unused_name(profile_folder("files"), tr("Recovered edits"), ".gpkg"))
            os.replace(folder / _COPY_NAME, files[-1])
        shutil.rmtree(folder, ignore_errors=True)
    return files


class CrashCopy(QObject):
    """While the layers have unsaved changes, keeps all their features in a file of its own.

    Saving the layers themselves after each change would empty their undo stacks.
    """

    def __init__(self, edit_set: EditSet) -> None:
        super().__init__(edit_set)
        self._edit_set, self._thread = edit_set, ThreadPoolExecutor(1)
        self._folder: HeldFolder | None = None
        self._timer = QTimer(self, singleShot=True, interval=_DELAY, timeout=self._copy)
        self._writing: Future[Any] = self._thread.submit(int)
        edit_set.changed.connect(lambda _: self._timer.start())
        edit_set.saved.connect(self._timer.start)

    def discard(self) -> None:
        self._timer.stop()
        self._writing.exception()  # waits
        if self._folder is not None:
            self._folder.remove()
            self._folder = None

    def _copy(self) -> None:
        layers = self._edit_set.layers
        if not self._writing.done():
            self._timer.start()
        elif not any(layer.isModified() for layer in layers):
            self.discard()
        else:
            self._folder = self._folder or HeldFolder(profile_folder("unsaved"))
            tables = [
                (
                    QgsVectorLayerFeatureSource(layer),
                    layer.name(),
                    layer.fields(),
                    layer.wkbType(),
                    layer.crs(),
                )
                for layer in layers
            ]
            self._writing = self._thread.submit(_write, self._folder.path, tables)


def _write(folder: Path, tables: list[tuple[Any, ...]]) -> None:
    draft = folder / "draft.gpkg"
    draft.unlink(missing_ok=True)
    for number, (source, name, fields, kind, crs) in enumerate(tables, 1):
        features = sorted(source.getFeatures(), key=lambda f: (f.id() < 0, abs(f.id())))
        if (key := fields.indexOf("fid")) >= 0:  # unsaved features have none yet
            for place, feature in enumerate(features, 1):
                feature[key] = place
        table_writer(draft, f"{name} {number}", fields, kind, crs).addFeatures(features)
    os.replace(draft, folder / _COPY_NAME)
