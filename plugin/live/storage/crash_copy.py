"""A copy of unsaved edits, against a crash."""

from __future__ import annotations

import os
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsVectorLayerFeatureSource,
)
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from ....processing_algorithms.engine.folders import HeldFolder
from ....processing_algorithms.engine.translation import tr
from ..design.edit_layers import own_layers, write_table
from ..design.edit_set import EditSet
from .folders import held_folder, profile_folder, unused_name

_COPY_NAME = "unsaved.gpkg"
_DELAY = 300  # in milliseconds


def recovered_files() -> list[Path]:
    """The copies that crashes left, moved to where they stay."""
    files = []
    for folder in HeldFolder.abandoned(profile_folder("unsaved")):
        with suppress(OSError):  # it is tried again at the next start
            if (folder.path / _COPY_NAME).exists():
                profile_folder("files").mkdir(exist_ok=True)
                file = unused_name(profile_folder("files"), tr("Recovered edits"), ".gpkg")
                os.replace(folder.path / _COPY_NAME, file)
                files.append(file)
            folder.remove()
    return files


class CrashCopy(QObject):
    """While the layers have unsaved changes, keeps all their features in a file of its own.

    Saving the layers themselves after each change would empty their undo stacks.
    """

    failed = pyqtSignal(str)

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
        layers = [*dict.fromkeys([*self._edit_set.layers, *own_layers()])]
        if not self._writing.done():
            self._timer.start()
        elif not any(layer.isModified() for layer in layers):
            self.discard()
        else:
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
            self._writing = self._thread.submit(self._write, tables)
            self._writing.add_done_callback(self._report)

    def _write(self, tables: list[tuple[Any, ...]]) -> None:
        self._folder = self._folder or held_folder(profile_folder("unsaved"))
        draft = self._folder.path / "draft.gpkg"
        draft.unlink(missing_ok=True)
        for number, (source, name, fields, kind, crs) in enumerate(tables, 1):
            # The number comes first, as a table's name may not start with punctuation.
            write_table(draft, f"{number} {name}", fields, kind, crs, source.getFeatures())
        os.replace(draft, self._folder.path / _COPY_NAME)

    def _report(self, writing: Future[Any]) -> None:
        if error := writing.exception():
            self.failed.emit(
                tr("Save your edits: they cannot be kept safe from a crash. {reason}").format(
                    reason=error
                )
            )
